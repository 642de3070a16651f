"""When a set runs, and what it then covers."""

from collections.abc import Iterator
from itertools import takewhile
from zoneinfo import ZoneInfo

import numpy as np
from cronsim import CronSim

from channel.metrics.calendar import Calendar, period
from channel.plan.durations import duration
from channel.plan.reports import CALENDAR_PERIODS
from channel.units import DAY, HOUR, MINUTE, from_datetime, to_datetime


def runs_after(schedule: str, zone: str, after: int) -> Iterator[int]:
    """A fixed time that the clock skips runs as it jumps, and one that it repeats runs once."""
    moments = CronSim(schedule, to_datetime(after).astimezone(ZoneInfo(zone)))
    return (due for due in map(from_datetime, moments) if due > after)


def latest_run(schedule: str, zone: str, after: int, until: int) -> int | None:
    """The last of the runs in (after, until]."""
    for reach in (HOUR, 2 * DAY, until - after):  # a long outage need not be walked through
        runs = runs_after(schedule, zone, max(after, until - reach))
        if latest := max(takewhile(lambda due: due <= until, runs), default=None):
            return latest
    return None


def covered(length: str, zone: str, due: int) -> tuple[int, int]:
    """The last whole calendar period before a run, or the stretch of time that ends with it."""
    if length not in CALENDAR_PERIODS:
        end = due // MINUTE * MINUTE
        return end - duration(length), end
    calendar = Calendar(zone)

    def start_of(instant: int) -> int:
        at = np.array([instant])
        if length == "hour":
            return int(calendar.hour(at)[0])
        return int(calendar.instant(period(calendar.date(at), length))[0])

    end = start_of(due)
    return start_of(end - 1), end
