"""What has aged out of each table."""

import numpy as np

from channel.metrics.calendar import Calendar, period
from channel.metrics.ewma import TIERS
from channel.plan.model import Plan
from channel.store import tables
from channel.store.tables import Table
from channel.units import ALWAYS, DAY, now

# Baselines look back at most 60 days.
_MOMENTS_KEPT = 62 * DAY


def horizon(plan: Plan, newest: int) -> int:
    """The start of the oldest day whose readings the plan keeps."""
    keep = plan.keeps("readings")
    if keep is None or newest - keep < 0:
        return ALWAYS
    return int(Calendar(plan.timezone).day(np.array([newest - keep]))[0])


def first_open_day(plan: Plan, horizon: int) -> int:
    """The start of the first whole day after a horizon, which another zone may have set."""
    if horizon == ALWAYS:
        return ALWAYS
    return int(Calendar(plan.timezone).day_end(np.array([horizon - 1]))[0])


def cutoffs(plan: Plan, newest: int, horizon: int) -> dict[Table, int]:
    """For each table that has one, the time before which its rows go."""
    calendar = Calendar(plan.timezone)

    def start(instant: int, length: str) -> int:
        """The start of the period that holds an instant, as its table writes it."""
        time = np.array([instant])
        if length == "hour":
            return int(calendar.hour(time)[0])
        return int(period(calendar.date(time), length)[0]) if length else instant

    lengths = {tables.RESOURCE_HOURLY: "hour", tables.GROUP_HOURLY: "hour", tables.VIOLATIONS: ""}
    for periods in (tables.RESOURCE_PERIODS, tables.GROUP_PERIODS):
        lengths |= {table: length for length, table in periods.items()}
    found = {
        table: start(newest - keep, length)
        for table, length in lengths.items()
        if (keep := plan.keeps(table.name)) and newest - keep > 0
    }
    found |= {tables.EWMA[t.name]: newest - (plan.keeps(t.name) or t.keep) for t in TIERS}
    if keep := plan.keeps("files"):
        found[tables.FILES] = now() - keep
    if horizon > ALWAYS:
        found |= dict.fromkeys(
            (*tables.READINGS, *tables.DERIVED, tables.GROUP_HOURS, tables.SITE_HOURS), horizon
        )
        # A late reading just after the horizon still revises its whole week and month.
        days = min(start(horizon, "week"), start(horizon, "month")) - DAY
        found |= {tables.RESOURCE_DAYS: days, tables.GROUP_DAYS: days}
        found[tables.MOMENTS] = horizon - _MOMENTS_KEPT
    return found
