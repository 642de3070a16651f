"""One file for all that was set aside from any input."""

from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from channel.formats.advice import IN_A_HOME
from channel.formats.readings import REJECTS

_WITH_CONF = "the TOML file that you give with --conf, and run again"


class RejectsFile:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.rows = 0
        self.refusals: list[tuple[str, str]] = []
        file.write(b"input,line,text,reason\n")

    def add(self, label: str, rows: pa.Table) -> None:
        """Add rows of `line`, `text` and `reason`."""
        self._write(label, rows)
        self.rows += len(rows)

    def refuse(self, label: str, reason: str) -> None:
        self._write(label, pa.Table.from_pylist([{"reason": reason}], REJECTS))
        self.refusals.append((label, reason.replace(IN_A_HOME, _WITH_CONF)))

    def mark(self) -> tuple[int, int]:
        return self._file.tell(), self.rows

    def undo(self, mark: tuple[int, int]) -> None:
        """Forget the rows added since `mark`."""
        position, self.rows = mark
        self._file.seek(position)
        self._file.truncate()

    def _write(self, label: str, rows: pa.Table) -> None:
        columns = {
            "input": _inert(pa.repeat(label, len(rows))),
            "line": rows["line"],
            "text": _inert(rows["text"]),
            "reason": _inert(pc.replace_substring(rows["reason"], IN_A_HOME, _WITH_CONF)),
        }
        options = pyarrow.csv.WriteOptions(include_header=False)
        pyarrow.csv.write_csv(pa.table(columns), self._file, options)


def _inert(cells: pa.StringArray) -> pa.StringArray:
    """A spreadsheet would run a cell that begins like a formula."""
    return pc.replace_substring_regex(cells, r"^([=+\-@\t\r])", r"'\1")
