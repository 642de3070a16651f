"""Wall-clock times as instants, through the hour that is skipped and the hour that repeats."""

from collections.abc import Iterable
from datetime import datetime, timedelta, tzinfo

import numpy as np
import pyarrow as pa

from channel.arrays import Flags, Ints
from channel.formats.buffers import distinct, take
from channel.units import DAY, MINUTE

_EPOCH = datetime(1970, 1, 1)
# Rows count as sorted if this many steps go one way for each that goes the other.
_SORTED = 10


def to_instants(wall: Ints, zone: tzinfo) -> tuple[Ints, Ints]:
    """Each time's first and second instant.

    They are equal for most times. The second is later in the repeated hour, and earlier for a
    time that the clocks skip.
    """
    days, index = np.unique(wall // DAY, return_inverse=True)
    at_start, at_end = _offsets(days * DAY, zone, 0), _offsets((days + 1) * DAY, zone, 1)
    first = wall - at_start[index]
    second = first.copy()
    changing = np.flatnonzero((at_start != at_end)[index])
    if len(changing):
        minutes, index = np.unique(wall[changing] // MINUTE, return_inverse=True)
        for fold, instants in enumerate((first, second)):
            instants[changing] = wall[changing] - _offsets(minutes * MINUTE, zone, fold)[index]
    return first, second


def _offsets(walls: Ints, zone: tzinfo, fold: int) -> Ints:
    moments = ((_EPOCH + timedelta(microseconds=w)).replace(fold=fold) for w in walls.tolist())
    offsets = [zone.utcoffset(moment) or timedelta() for moment in moments]
    return np.array([offset // timedelta(microseconds=1) for offset in offsets], np.int64)


class RepeatedHour:
    """Tells the two passes through the repeated hour apart, by the order of a whole file's rows.

    Where rows are in order of time, a series' clock steps back once in that hour, between the
    passes. A series whose clock does not step back exactly once is left unsettled.
    """

    def __init__(self, stretches: Iterable[tuple[pa.StringArray, Ints, Flags, Ints]]) -> None:
        """Each stretch gives its rows' series, wall time, whether that repeats, and line."""
        names, walls, lines = [], [], []
        forward = backward = 0
        for series, wall, repeats, line in stretches:
            codes = distinct(series)[1]
            order = np.argsort(codes, kind="stable")
            telling = (np.diff(codes[order]) == 0) & ~(repeats[order][1:] & repeats[order][:-1])
            steps = np.diff(wall[order])[telling]
            forward, backward = forward + int((steps > 0).sum()), backward + int((steps < 0).sum())
            names.append(take(series, np.flatnonzero(repeats)))
            walls.append(wall[repeats])
            lines.append(line[repeats])
        self._lines = np.concatenate(lines)
        self._passes = np.full(len(self._lines), -1)
        codes, wall = distinct(pa.concat_arrays(names))[1], np.concatenate(walls)
        if forward >= _SORTED * backward:
            self._passes = _passes(codes, wall)
        elif backward >= _SORTED * forward:
            self._passes = _passes(codes[::-1], wall[::-1])[::-1]

    def passes(self, lines: Ints) -> Ints:
        """For rows in the repeated hour: 0 in the first pass, 1 in the second, else -1."""
        return self._passes[np.searchsorted(self._lines, lines)]


def _passes(series: Ints, wall: Ints) -> Ints:
    order = np.lexsort((wall // DAY, series))
    series, wall = series[order], wall[order]
    begins = np.r_[True, (np.diff(series) != 0) | (np.diff(wall // DAY) != 0)]
    steps_back = np.r_[False, np.diff(wall) <= 0] & ~begins
    starts, group, so_far = np.flatnonzero(begins), np.cumsum(begins) - 1, np.cumsum(steps_back)
    settled = np.add.reduceat(steps_back, starts, dtype=np.int64) == 1
    passes = np.empty(len(order), np.int64)
    passes[order] = np.where(settled[group], so_far - so_far[starts][group], -1)
    return passes
