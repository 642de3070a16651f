"""The files that wait, cut into runs that each make one task."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from channel import tuning
from channel.formats.raw_file import Glimpse, RawFile
from channel.intake.arrivals import Arrival
from channel.metrics.calendar import Calendar
from channel.plan.model import Plan

# For a file that gives no glimpse.
_BYTES_PER_READING = 48


class Share(NamedTuple):
    files: Sequence[Arrival]
    ends_an_hour: bool  # as far as can be seen, so that later files add nothing to its hours


def cut(found: Sequence[Arrival], plan: Plan, threads: int) -> Iterator[Share]:
    """About a batch each. Cuts fall between hours where they can, so that each hour is summarised
    once. The CME takes batches in turn, so threads that ended together would wait for each other:
    the first share is halved, to put them out of step."""
    sizes = np.cumsum([0, *(arrival.status.st_size for arrival in found)])
    start = 0
    while start < len(found):
        seen = _glimpse(found[start], plan)
        room = tuning.BATCH_ROWS * (seen.bytes_per_reading if seen else _BYTES_PER_READING)
        room /= 2 if threads > 1 and not start else 1
        fitting = int(sizes.searchsorted(sizes[start] + room, "right"))
        stop = min(max(fitting - 1, start + 1), start + tuning.BATCH_FILES)
        better = _hour_start(found, (start + stop - 1) // 2, stop, plan)
        yield Share(found[start : better or stop], bool(better))
        start = better or stop


def _hour_start(found: Sequence[Arrival], low: int, high: int, plan: Plan) -> int | None:
    """The first file of the hour that the one at `high` is in, if that comes after `low`."""
    if high == len(found):
        return high
    if (hour := _hour_of(found[high], plan)) is None:
        return None
    first = bisect_left(found, True, low, high, key=lambda file: _hour_of(file, plan) == hour)
    return first if first > low else None


def _hour_of(arrival: Arrival, plan: Plan) -> int | None:
    seen = _glimpse(arrival, plan)
    return int(Calendar(plan.timezone).hour(np.array([seen.first_time]))[0]) if seen else None


def _glimpse(arrival: Arrival, plan: Plan) -> Glimpse | None:
    return RawFile(arrival.path, plan.source_rule(arrival.name), plan.timezone).glimpse()
