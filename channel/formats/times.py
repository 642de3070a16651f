"""A column of times: timestamps, ISO 8601, epoch numbers, or the spellings in `dates`."""

import re
from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from channel.arrays import Array, Flags, Ints, to_numpy
from channel.formats.buffers import (
    as_text,
    cast_pieces,
    common_width,
    distinct,
    matching,
    take,
    text_parts,
    tidy,
    to_flags,
)
from channel.formats.date_order import STRAYS, find_order
from channel.formats.dates import ORDERS, Dates, Times
from channel.units import SECOND

# Each unit's count in a second.
EPOCH_UNITS = {"epoch_s": 1, "epoch_ms": 10**3, "epoch_us": 10**6, "epoch_ns": 10**9}
# A number shows its own unit between 1990 and 2100. The span leaves out 202603021000 and
# 20260302100000, which are dates.
_EPOCH_SECONDS = (631_152_000, 4_102_444_800)
_LATEST = 253_402_000_000 * SECOND  # late in the year 9999
# An exponent counts only with the digits to give the second: a spreadsheet's 1.77E+09 does not.
_FRACTIONAL = r"^(\d{1,19}[.,]\d+|\d\.\d{9,}[eE]\+?\d\d?)$"
_POLL = 8  # rows enough to tell that times come in runs
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:[\d:.]+(Z|[-+][\d:]+)?)?$")


class TimeReader:
    """Reads one file's times. The order of day and month is decided once, from all of them."""

    def __init__(
        self, time_format: str | None, whole_file: Callable[[], Iterable[pa.Array]]
    ) -> None:
        self._unit = EPOCH_UNITS.get("epoch_s" if time_format == "%s" else time_format or "")
        self._order = time_format if time_format in ORDERS else None
        self._format = None if self._unit or self._order else time_format
        self._whole_file = whole_file
        self.description = time_format or ""

    def read(self, column: pa.Array) -> tuple[Times, Ints]:
        """The column's distinct times, and each row's index among them."""
        if pa.types.is_timestamp(column.type):
            self.description = str(column.type)
            times, index = _from_timestamps(column), np.arange(len(column))
        else:
            if pa.types.is_floating(column.type):
                column = column.cast(pa.decimal128(38, 6), safe=False)
            cells, index = _distinct(as_text(column))
            times = self._from_text(cells)
        valid = times.valid & _below(times.micros, _LATEST)
        return Times(times.micros, times.local, valid), index

    def _from_text(self, cells: pa.StringArray) -> Times:
        size = len(cells)
        times = Times(np.zeros(size, np.int64), np.zeros(size, bool), np.zeros(size, bool))
        if size and (kind := self._arrow_type(cells[size // 2].as_py())):
            self.description = self.description or ("epoch" if kind == pa.int64() else "ISO 8601")
            for piece, cast in cast_pieces(cells, kind):
                if cast is not None and kind == pa.int64():
                    _put(times, piece, self._from_epoch(to_numpy(cast, np.int64)))
                elif cast is not None:
                    _put(times, piece, _from_timestamps(cast))
            times.valid[:] &= _are_usual(cells, kind)
        if not times.valid.all():
            rest = np.flatnonzero(~times.valid)
            _put(times, rest, self._from_any_spelling(tidy(take(cells, rest))))
        return times

    def _arrow_type(self, cell: str) -> pa.DataType | None:
        """The type as which Arrow itself reads cells like this one."""
        if self._format:
            return None
        if cell.isdigit():
            return pa.int64()
        iso = None if self._unit else _ISO.match(cell)
        return pa.timestamp("us", "UTC" if iso[1] else None) if iso else None

    def _from_any_spelling(self, cells: pa.StringArray) -> Times:
        dates = Dates(cells, self._format)
        if self._order is None and dates.unordered.any():
            self._order = find_order(self._whole_file())
            self.description = self._order or self.description
        times = dates.read(self._order or "day-first")
        if self._order == STRAYS:
            times.valid[dates.unordered] = False
        if self._unit:
            times.valid[:] = False
        if not self._format:
            whole = np.flatnonzero(matching(cells, r"^0*[0-8]?\d{1,18}$") & ~times.valid)
            counts = to_numpy(take(cells, whole).cast(pa.int64()), np.int64)
            _put(times, whole, self._from_epoch(counts))
            broken = np.flatnonzero(matching(cells, _FRACTIONAL) & ~times.valid)
            pointed = pc.replace_substring(take(cells, broken), ",", ".")
            _put(times, broken, self._from_epoch(to_numpy(pointed.cast(pa.float64()), np.float64)))
        self.description = self.description or "date and time"
        return times

    def _from_epoch(self, counts: Array) -> Times:
        micros, valid = np.zeros(len(counts), np.int64), np.zeros(len(counts), bool)
        earliest, latest = (0, _LATEST // SECOND) if self._unit else _EPOCH_SECONDS
        for unit in [self._unit] if self._unit else EPOCH_UNITS.values():
            fits = (counts >= earliest * unit) & (counts < latest * unit)
            if counts.dtype.kind == "f":
                micros[fits] = np.rint(counts[fits] * (SECOND / unit))
            else:
                micros[fits] = counts[fits] * max(SECOND // unit, 1) // max(unit // SECOND, 1)
            valid |= fits
        return Times(micros, np.zeros(len(counts), bool), valid)


def _are_usual(cells: pa.StringArray, kind: pa.DataType) -> Flags:
    """Arrow also reads hexadecimal, and takes `10-15` for an hour and an offset. It must not be
    trusted with those, or they would load only among neighbours that it can read."""
    offsets, data = text_parts(cells)
    usual: Flags
    if kind == pa.int64():
        usual = data.take(offsets[:-1] + 1, mode="clip") <= ord("9")
    else:
        usual = data.take(offsets[:-1] + len("2026-03-02T10"), mode="clip") == ord(":")
    return usual


def _below(counts: Ints, limit: int) -> Flags:
    """Whether each count is from 0 up to the limit. Taken as unsigned, a negative one is huge."""
    return counts.view(np.uint64) < limit


def _put(times: Times, where: slice | Ints, part: Times) -> None:
    times.micros[where] = part.micros
    times.local[where] = part.local
    times.valid[where] = part.valid


def _distinct(cells: pa.StringArray) -> tuple[pa.StringArray, Ints]:
    """As `distinct`, but with no hashing for polls, whose rows come in runs of one time. A time
    may then be listed again for a later run."""
    size = len(cells)
    if size == 1 or (size and cells.slice(1).equals(cells.slice(0, size - 1))):
        return cells.slice(0, 1), np.zeros(size, np.int32)
    in_runs = size > _POLL and cells.slice(1, _POLL).equals(cells.slice(0, _POLL))
    if in_runs and (width := common_width(cells)):
        data, is_edge = text_parts(cells)[1], np.zeros(size + 1, bool)
        is_edge[::size] = True
        is_edge[1:][(data[width:] != data[:-width]).nonzero()[0] // width] = True
        (edges,) = is_edge.nonzero()
        return take(cells, edges[:-1]), np.arange(len(edges) - 1).repeat(edges[1:] - edges[:-1])
    return distinct(cells)


def _from_timestamps(column: pa.TimestampArray) -> Times:
    counts, unit = to_numpy(column, np.int64), EPOCH_UNITS[f"epoch_{column.type.unit}"]
    valid = _below(counts, min(_LATEST // SECOND * unit, 2**63))
    if column.null_count:
        valid &= to_flags(column.is_valid())
    micros = counts // (unit // SECOND) if unit > SECOND else counts * (SECOND // unit)
    return Times(micros, np.full(len(counts), column.type.tz is None), valid)
