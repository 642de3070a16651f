"""Keep track of the rows that are set aside, and why."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from channel.arrays import Flags, Ints
from channel.formats.buffers import as_text, join, take, text_array, tidy
from channel.formats.table import Rows, rejects


class Sieve:
    """The rows of a stretch that are still good, and the reasons for those that are not."""

    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self._found: list[tuple[Ints, pa.StringArray]] = []
        self.good: Flags | None = None  # None: all

    def drop(self, bad: Flags) -> Ints:
        """Take rows out, and give the places of those that were still in."""
        if self.good is None:
            self.good = np.ones(len(self._rows), bool)
        places = np.flatnonzero(bad & self.good)
        self.good[places] = False
        return places

    def reject(self, bad: Flags | None, reason: str, cells: pa.Array | None = None) -> None:
        if bad is not None and bad.any():
            self.explain(self.drop(bad), reason, cells)

    def explain(self, places: Ints, reason: str, cells: pa.Array | None = None) -> None:
        """Record a reason. With cells, each row's own goes in front of it."""
        if not len(places):
            return
        if cells is None:
            reasons = take(text_array([reason]), np.zeros(len(places), np.int32))
        else:
            shown = pc.utf8_slice_codeunits(tidy(as_text(take(cells, places))), 0, 80)
            reasons = join("'", shown, f"' {reason}")
        self._found.append((places, reasons))

    def rejects(self) -> pa.Table | None:
        tables = [self._rows.malformed] if self._rows.malformed else []
        if self._found:
            lines = self._rows.lines[np.concatenate([places for places, _ in self._found])]
            reasons = pa.concat_arrays([reasons for _, reasons in self._found])
            tables.append(rejects(lines, self._rows.texts(lines), reasons))
        if not tables:
            return None
        table = pa.concat_tables(tables)
        return table.take(pc.sort_indices(table["line"]))
