"""When report sets run, and what they cover."""

import pytest

from channel.reporting.spans import instant
from channel.schedules.timing import covered, latest_run
from channel.units import HOUR, MINUTE, iso

ZONE = "Europe/Amsterdam"


@pytest.mark.parametrize(
    ("day", "schedule", "expected"),
    [
        ("2025-03-30", "30 2 * * *", ["01:00"]),
        ("2025-10-26", "30 2 * * *", ["00:30"]),
        ("2025-03-30", "30 * * * *", ["23:30", "00:30", "01:30", "02:30", "03:30"]),
        ("2025-10-26", "30 * * * *", ["22:30", "23:30", "00:30", "01:30", "02:30"]),
    ],
)
def test_a_clock_change_neither_skips_nor_doubles_a_run(day, schedule, expected):
    through, runs = instant(day, ZONE), []
    for moment in range(through, through + 5 * HOUR, 5 * MINUTE):
        if due := latest_run(schedule, ZONE, through, moment):
            through = due
            runs.append(iso(due)[11:16])

    assert runs == expected


@pytest.mark.parametrize(
    ("period", "start", "end"),
    [
        ("hour", "2025-03-31T05:00", "2025-03-31T06:00"),
        ("day", "2025-03-30", "2025-03-31"),
        ("week", "2025-03-24", "2025-03-31"),
        ("month", "2025-02-01", "2025-03-01"),
        ("90m", "2025-03-31T04:45", "2025-03-31T06:15"),
    ],
)
def test_the_period_covered(period, start, end):
    due = instant("2025-03-31T06:15", ZONE)

    assert covered(period, ZONE, due) == (instant(start, ZONE), instant(end, ZONE))
