"""Hours, days, weeks and months in a time zone, for arrays of instants.

A *date* is a local calendar day, written as the instant at which it begins in UTC.
"""

from bisect import bisect_left
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache, lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from channel.arrays import Ints
from channel.units import ALWAYS, DAY, HOUR, NEVER, SECOND

# Offsets are looked up in blocks of this many days, and within what `datetime` can hold.
_BLOCK = 256 * DAY
_FIRST_BLOCK, _LAST_BLOCK = -2_800, 11_000


class _Eras(NamedTuple):
    """Stretches of time with one offset from UTC."""

    start: Ints
    end: Ints
    offset: Ints


@dataclass(frozen=True)
class Calendar:
    zone: str

    def hour(self, time: Ints) -> Ints:
        """The start of each instant's clock hour. A change of offset starts a new hour."""
        start, _, offset = self._eras_of(time)
        if len(start) == 1 and not (offset[0] % HOUR or (start[0] % HOUR and start[0] > ALWAYS)):
            return time // HOUR * HOUR
        hour: Ints = time + offset
        hour //= HOUR
        hour *= HOUR
        hour -= offset
        np.maximum(hour, start, out=hour)
        return hour

    def hour_end(self, time: Ints) -> Ints:
        _, end, offset = self._eras_of(time)
        after: Ints = np.minimum(((time + offset) // HOUR + 1) * HOUR - offset, end)
        return after

    def clock(self, time: Ints) -> Ints:
        """What the wall clock shows, written as the instant at which UTC shows the same."""
        return time + self._eras_of(time).offset

    def date(self, time: Ints) -> Ints:
        """Dates never go back, even where the clock once went back across midnight."""
        eras = self._eras(time)
        if len(eras.start) == 1:
            return (time + eras.offset) // DAY * DAY
        era = np.searchsorted(eras.start, time, side="right") - 1
        reached = np.append(ALWAYS, eras.end[:-1] - 1 + eras.offset[:-1])
        clock: Ints = np.maximum(time + eras.offset[era], reached[era])
        return clock // DAY * DAY

    def instant(self, clock: Ints) -> Ints:
        """The first instant at which the wall clock shows this, or later: a date's start."""
        eras = self._eras(clock)
        era = np.searchsorted(eras.end + eras.offset, clock, side="right")
        instant: Ints = np.maximum(clock - eras.offset[era], eras.start[era])
        return instant

    def day(self, time: Ints) -> Ints:
        return self.instant(self.date(time))

    def day_end(self, time: Ints) -> Ints:
        return self.instant(self.date(time) + DAY)

    def _eras(self, time: Ints) -> _Eras:
        if self.zone == "UTC" or not len(time):
            return _eras_in("UTC", 0, 0)
        blocks = (int(time.min()) - 2 * DAY) // _BLOCK, (int(time.max()) + 2 * DAY) // _BLOCK
        return _eras_in(self.zone, *(min(max(b, _FIRST_BLOCK), _LAST_BLOCK) for b in blocks))

    def _eras_of(self, time: Ints) -> _Eras:
        """Each instant's era, as arrays that broadcast against the instants."""
        eras = self._eras(time)
        if len(eras.start) == 1:
            return eras
        era = np.searchsorted(eras.start, [time.min(), time.max()], side="right") - 1
        era = era[:1] if era[0] == era[1] else np.searchsorted(eras.start, time, side="right") - 1
        return _Eras(eras.start[era], eras.end[era], eras.offset[era])


def period_numbers(date: Ints, length: str) -> Ints:
    """Consecutive numbers for each "day", "week" (from Monday) or "month"."""
    if length == "month":
        return date.view("datetime64[us]").astype("datetime64[M]").view(np.int64)
    return date // DAY if length == "day" else (date // DAY + 3) // 7


def period_starts(number: Ints, length: str) -> Ints:
    """The first date of each numbered period."""
    if length == "month":
        return number.view("datetime64[M]").astype("datetime64[us]").view(np.int64)
    return number * DAY if length == "day" else (number * 7 - 3) * DAY


def period(date: Ints, length: str) -> Ints:
    return period_starts(period_numbers(date, length), length)


def period_end(date: Ints, length: str) -> Ints:
    return period_starts(period_numbers(date, length) + 1, length)


@lru_cache(maxsize=256)
def _eras_in(zone: str, first_block: int, last_block: int) -> _Eras:
    blocks = range(first_block, last_block + 1)
    changes = [change for block in blocks for change in _changes(zone, block)]
    offsets = [_offset(zone, instant) for instant in (first_block * _BLOCK, *changes)]
    return _Eras(np.array([ALWAYS, *changes]), np.array([*changes, NEVER]), np.array(offsets))


@cache
def _changes(zone: str, block: int) -> list[int]:
    """The instants in a block at which the offset changes, which it does at most once a day."""
    days = range(block * _BLOCK, (block + 1) * _BLOCK + 1, DAY)
    offsets = [_offset(zone, day) for day in days]
    found = []
    for day, before, after in zip(days, offsets, offsets[1:], strict=False):
        if before != after:
            seconds = range(day, day + DAY + 1, SECOND)
            changed = bisect_left(seconds, True, key=lambda t, old=before: _offset(zone, t) != old)  # type: ignore[misc]
            found.append(seconds[changed])
    return found


def _offset(zone: str, instant: int) -> int:
    offset = datetime.fromtimestamp(instant // SECOND, ZoneInfo(zone)).utcoffset()
    return (offset or timedelta()) // timedelta(microseconds=1)
