"""The files that wait, cut into runs that each make one task."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from channel import tuning
from channel.formats import RawFile
from channel.intake.arrivals import Arrival
from channel.metrics.calendar import Calendar
from channel.plan.model import Plan

# About the bytes of a reading in a raw file. It sizes a task to one batch.
_RAW_BYTES = 48


class Share(NamedTuple):
    files: Sequence[Arrival]
    ends_an_hour: bool  # as far as can be seen, so that later files add nothing to its hours


def cut(found: Sequence[Arrival], plan: Plan) -> Iterator[Share]:
    """Cuts fall between hours where they can, so that each hour is summarised once."""
    sizes = np.cumsum([0, *(arrival.status.st_size for arrival in found)])
    start = 0
    while start < len(found):
        fitting = int(sizes.searchsorted(sizes[start] + tuning.BATCH_ROWS * _RAW_BYTES, "right"))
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
    time = RawFile(arrival.path, plan.source_rule(arrival.name), plan.timezone).first_time()
    return None if time is None else int(Calendar(plan.timezone).hour(np.array([time]))[0])
