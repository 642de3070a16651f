"""Rows that are set aside, written as they are found so that any number of them fits."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv


class Rejects:
    def __init__(self, aside: Callable[[], Path]) -> None:
        self._aside = aside
        self.count = 0
        self.first = ""

    @cached_property
    def path(self) -> Path:
        return self._aside()

    def add(self, rows: pa.Table) -> None:
        """Add rows of `line`, `text` and `reason`."""
        if not len(rows):
            return
        if not self.count:
            self.first = f"line {rows['line'][0]}: {rows['reason'][0]}"
        # A spreadsheet would run a cell that begins like a formula.
        text = pc.replace_substring_regex(rows["text"], r"^([=+\-@\t\r])", r"'\1")
        reason = pc.replace_substring_regex(rows["reason"], r"^([=+\-@\t\r])", r"'\1")
        with self.path.open("ab") as file:
            if not self.count:
                file.write(b"line,text,reason\n")
            options = pyarrow.csv.WriteOptions(include_header=False)
            table = pa.table({"line": rows["line"], "text": text, "reason": reason})
            pyarrow.csv.write_csv(table, file, options)
        self.count += len(rows)
