"""The calendar's periods against zoneinfo, at every quarter of an hour around a change."""

from datetime import UTC, date, datetime, timedelta
from itertools import groupby
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from channel.metrics import calendar

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
QUARTER = timedelta(minutes=15)
DAYS = [
    ("UTC", "2024-02-29"),
    ("UTC", "1970-01-01"),
    ("Europe/Berlin", "2024-03-31"),
    ("Europe/Berlin", "2024-10-27"),
    ("America/New_York", "1969-10-26"),
    ("America/Santiago", "2024-09-08"),  # no midnight
    ("America/Santiago", "2024-04-07"),  # the last hour twice
    ("America/Havana", "2024-11-03"),  # midnight twice
    ("America/St_Johns", "2024-11-03"),
    ("Australia/Adelaide", "2024-04-07"),
    ("Australia/Lord_Howe", "2024-04-07"),  # clocks move by half an hour
    ("Australia/Lord_Howe", "2024-10-06"),
    ("Asia/Kolkata", "2024-12-31"),
    ("Asia/Kathmandu", "1986-01-01"),
    ("Pacific/Apia", "2011-12-30"),  # a date that never was
    ("Antarctica/Troll", "2024-10-27"),  # clocks move by two hours
]


def micros(instants):
    return np.array([(instant - EPOCH) // timedelta.resolution for instant in instants])


def as_dates(dates):
    return micros(datetime(d.year, d.month, d.day, tzinfo=UTC) for d in dates)


def spans(instants, key):
    """For each instant, the start and end of the run of instants that share its key."""
    runs = [list(run) for _, run in groupby(instants, key)]
    starts = micros(run[0] for run in runs for _ in run)
    return starts, micros(run[-1] + QUARTER for run in runs for _ in run)


@pytest.mark.parametrize("within", [timedelta(), QUARTER - timedelta.resolution], ids=str)
@pytest.mark.parametrize(("name", "day"), DAYS)
def test_hours_and_days(name, day, within):
    zone, ours = ZoneInfo(name), calendar.Calendar(name)
    middle = datetime.fromisoformat(day).replace(tzinfo=UTC)
    instants = [middle + n * QUARTER for n in range(-400, 400)]
    whole = slice(110, -110)  # clear of the days that the ends cut short
    times = micros(instant + within for instant in instants)[whole]
    clocks = [(instant + within).astimezone(zone) for instant in instants][whole]

    def clock_hour(instant):
        local = instant.astimezone(zone)
        return local.date(), local.hour, local.utcoffset()

    hours = spans(instants, clock_hour)
    days = spans(instants, lambda instant: instant.astimezone(zone).date())
    expected = {
        ours.clock: micros(clock.replace(tzinfo=UTC) for clock in clocks),
        ours.date: as_dates(clocks),
        ours.hour: hours[0][whole],
        ours.hour_end: hours[1][whole],
        ours.day: days[0][whole],
        ours.day_end: days[1][whole],
    }
    for method, values in expected.items():
        np.testing.assert_array_equal(method(times), values, method.__name__)
        alone = [method(times[n : n + 1])[0] for n in range(0, len(times), 7)]
        np.testing.assert_array_equal(alone, values[::7], method.__name__)


@pytest.mark.parametrize(
    ("length", "key"),
    [
        ("day", lambda day: day),
        ("week", lambda day: day.isocalendar()[:2]),
        ("month", lambda day: (day.year, day.month)),
    ],
)
def test_periods_of_dates(length, key):
    dates = [date(1967, 12, 1) + timedelta(days=n) for n in range(1200)]
    runs = [list(run) for _, run in groupby(dates, key)][1:-1]
    given = as_dates(day for run in runs for day in run)

    firsts = as_dates(run[0] for run in runs for _ in run)
    ends = as_dates(run[-1] + timedelta(days=1) for run in runs for _ in run)
    np.testing.assert_array_equal(calendar.period(given, length), firsts)
    np.testing.assert_array_equal(calendar.period_end(given, length), ends)
