"""What a tabular format hands over: rows of cells, before any of them has a meaning."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
import pyarrow as pa

from channel.arrays import Ints, to_arrow, to_numpy
from channel.errors import RefusedFileError
from channel.formats.buffers import as_text, coded, is_coded
from channel.formats.readings import REJECTS

MAX_COLUMNS = 20_000
# The cells that are worked on at once, which bounds the readings in a chunk.
MAX_CELLS = 1 << 20


@dataclass(frozen=True)
class Header:
    names: tuple[str, ...]  # "" for a column with no name
    dated: int | None = None  # a column that holds times, going by its type or first cell

    def __post_init__(self) -> None:
        if len(self.names) > MAX_COLUMNS:
            raise RefusedFileError(
                f"The table has {len(self.names):,} columns and the limit is {MAX_COLUMNS:,}. "
                "Split it, or write it as timestamp,resource,metric,value."
            )


@dataclass(frozen=True)
class Rows:
    """A stretch of a table. Text columns are valid UTF-8, and may be coded as dictionaries.
    Other columns keep their type."""

    header: Header
    columns: list[pa.Array]
    lines: Ints  # rising
    texts: Callable[[Ints], pa.StringArray]  # the original text of some of `lines`
    malformed: pa.Table | None = None  # as REJECTS, by line: rows that do not fit the columns
    empty: int = 0  # rows that by their format hold no value, such as a restart mark

    def __len__(self) -> int:
        return len(self.lines)

    def cells(self, column: int) -> pa.Array:
        """A column, not coded. Only names are read coded, since the order of a dictionary depends
        on earlier files."""
        cells = self.columns[column]
        return as_text(cells) if is_coded(cells) else cells

    def part(self, start: int, stop: int) -> "Rows":
        """Some of the rows that fit the columns."""
        columns = [_alone(column.slice(start, stop - start)) for column in self.columns]
        return Rows(self.header, columns, self.lines[start:stop], self.texts)

    def pieces(self, size: int) -> Iterator["Rows"]:
        if len(self) <= size:
            yield self
            return
        remaining = self.malformed
        malformed_lines = (
            to_numpy(remaining["line"].combine_chunks(), np.int64) if remaining else self.lines[:0]
        )
        for start in range(0, len(self), size):
            part, malformed = self.part(start, start + size), remaining
            if remaining and start + size < len(self):
                above = int(np.searchsorted(malformed_lines, part.lines[-1]))
                malformed = remaining.slice(0, above)
                remaining, malformed_lines = remaining.slice(above), malformed_lines[above:]
            yield replace(part, malformed=malformed, empty=0 if start else self.empty)


def _alone(part: pa.Array) -> pa.Array:
    """Part of a column, without the other parts' cells in its dictionary."""
    return coded(part.dictionary, to_numpy(part.indices, np.int32)) if is_coded(part) else part


class Table(Protocol):
    """A file in a tabular format. It is read again when a question needs the whole of it."""

    facts: dict[str, str]  # how it is read, for people
    point_is_decimal: bool  # whether 1.234 is a fraction unless the file shows otherwise

    def __iter__(self) -> Iterator[Rows]: ...


def rejects(lines: Ints, texts: pa.StringArray, reasons: pa.StringArray) -> pa.Table:
    return pa.Table.from_arrays([to_arrow(lines.astype("int64")), texts, reasons], schema=REJECTS)
