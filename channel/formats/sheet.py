"""A workbook's sheet as a table. A row's number stands for its line."""

import csv
import io
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineSheet

from channel.arrays import Ints, to_arrow
from channel.errors import RefusedFileError
from channel.formats import vocabulary
from channel.formats.buffers import take, text_array
from channel.formats.heading import MAX_TITLE_LINES, find_heading
from channel.formats.table import Header, Rows
from channel.plan.model import Source

Cells = Sequence[Any]

# The cells that are Python objects at once.
_STRETCH_CELLS = 1 << 18
# Day numbers count as dates from about 1990 to 2100. No other spelling of a time lies between.
_DAY_NUMBERS = (31_412, 73_051)


class Sheet:
    point_is_decimal = False  # this concerns only numbers that are stored as text

    def __init__(self, cells: CalamineSheet, rule: Source, day_zero: datetime) -> None:
        self._cells = cells
        self._rule = rule
        self._day_zero = day_zero
        self.facts = {"format": "xlsx"}

    def holds_table(self) -> bool:
        """False for a sheet with no times, and for a cover sheet: dates, but no number."""
        try:
            _, above = self._heading()
        except RefusedFileError:
            return False
        below = islice(self._rows(), above, above + MAX_TITLE_LINES)
        return any(_is_number(cell) for row in below for cell in row)

    def __iter__(self) -> Iterator[Rows]:
        header, above = self._heading()
        self.facts["first row"] = f"row {above + 1}"
        names = header.names
        timed = {header.dated, *(vocabulary.find(names, n) for n in _DATE_AND_CLOCK)}
        rows, line = islice(self._rows(), above, None), above + 1
        while stretch := list(islice(rows, max(_STRETCH_CELLS // len(names), 1))):
            columns = [
                self._times(cells) if at in timed else _column(cells)
                for at, cells in enumerate(zip(*stretch, strict=True))
            ]
            lines = np.arange(line, line + len(stretch))
            yield Rows(header, columns, lines, partial(_texts, stretch, line))
            line += len(stretch)

    def _rows(self) -> Iterator[Cells]:
        """From row 1, and from the first column that is in use."""
        return self._cells.iter_rows() if self._cells.height else iter(())

    def _heading(self) -> tuple[Header, int]:
        """The header and the number of rows above the data, found as in delimited text."""
        top = list(islice(self._rows(), MAX_TITLE_LINES + 8))
        text = "".join(f"{_line(row)}\n" for row in top)
        block = f"sep=,\n{text}".encode(errors="replace")
        heading = find_heading(block, self._rule)
        names = (*heading.header.names, *[""] * len(top[0]))[: len(top[0])]
        return Header(names, heading.header.dated), block.count(b"\n", 0, heading.size) - 1

    def _times(self, cells: Cells) -> pa.StringArray:
        return _spelled(cells, self._time)

    def _time(self, cell: Any) -> str:
        stated = self._rule.time_format or ""
        if isinstance(cell, float) and not stated.startswith(("epoch", "%s")):
            if _DAY_NUMBERS[0] <= cell < _DAY_NUMBERS[1]:
                return str(self._day_zero + _days(cell)).removesuffix(" 00:00:00")
            if 0 <= cell < 1:
                return str(_days(cell))
        return _shown(cell)


_DATE_AND_CLOCK = (vocabulary.DATE, vocabulary.CLOCK)


def _days(count: float) -> timedelta:
    """To the millisecond, as a spreadsheet keeps times."""
    return timedelta(milliseconds=round(count * 86_400_000))


def _is_number(cell: Any) -> bool:
    if isinstance(cell, str):
        return cell.strip(" -+%").translate({ord(mark): None for mark in ".,' "}).isdigit()
    return isinstance(cell, int | float)


def _column(cells: Cells) -> pa.Array:
    """Numbers where every cell is one or is empty, else text."""
    kinds = set(map(type, cells))
    if kinds <= {float, int, bool}:
        return _numbers(np.array(cells, np.float64), None)
    if kinds <= {float, int, bool, str} and kinds != {str}:
        objects = np.array(cells, object)
        filled = objects != ""
        if str not in set(map(type, objects[filled])):
            return _numbers(np.where(filled, objects, 0).astype(np.float64), filled)
    return _spelled(cells, _among_text)


def _numbers(values: Any, filled: Any) -> pa.Array:
    """Whole numbers as integers, since they may be names."""
    is_whole = np.all((np.abs(values) < 2**53) & (values == np.rint(values)))
    array = to_arrow(values.astype(np.int64) if is_whole else values)
    validity = None if filled is None else pa.py_buffer(np.packbits(filled, bitorder="little"))
    return pa.Array.from_buffers(array.type, len(array), [validity, array.buffers()[1]])


def _spelled(cells: Cells, spell: Any) -> pa.StringArray:
    """The cells as text, with one call of `spell` for each distinct one."""
    places = dict(zip(dict.fromkeys(cells), range(len(cells)), strict=False))
    index = np.fromiter(map(places.__getitem__, cells), np.int32, len(cells))
    return take(text_array(map(spell, places)), index)


def _among_text(cell: Any) -> str:
    """A true number is spelled with no mark, as 15e-1, to fit whichever mark the text has."""
    if isinstance(cell, float) and np.isfinite(cell) and not cell.is_integer():
        sign, digits, exponent = Decimal(repr(cell)).as_tuple()
        return f"{'-' * sign}{''.join(map(str, digits))}e{exponent}"
    return _shown(cell)


def _shown(cell: Any) -> str:
    if isinstance(cell, bool) or (isinstance(cell, float) and cell.is_integer()):
        return str(int(cell))
    return str(cell)


def _line(row: Cells) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="").writerow(" ".join(_shown(c).splitlines()) for c in row)
    return text.getvalue()


def _texts(rows: list[Cells], first: int, lines: Ints) -> pa.StringArray:
    return text_array(_line(rows[line - first]) for line in lines.tolist())
