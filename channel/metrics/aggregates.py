"""Statistics of samples by period, for resources and for groups.

A *summary* holds count, sum, min and max, and as needed `increase`, a `sketch` and a set of
`members`. Summaries merge without loss, so every longer period is made from shorter ones.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from channel.arrays import Floats, Ints
from channel.metrics import members, runs, sketches
from channel.metrics.calendar import Calendar
from channel.metrics.frame import Frame, merge
from channel.metrics.names import hashes
from channel.plan.profiles import Profiles

PERCENTILES = (50, 95, 99)

# Means that differ only by rounding are a tie, which the earlier hour wins.
_TIE = 1e-13


def hourly(samples: Frame, calendar: Calendar) -> Frame:

    def work() -> Frame:
        starts, hour = samples.periods(calendar.hour)
        return samples.at(starts, hour, **_statistics(samples, starts))

    return samples.once(calendar, "value", work)


def daily(samples: Frame, calendar: Calendar) -> Frame:
    """Each series' days, with exact percentiles, and a sketch for the longer periods."""
    starts, hour = samples.periods(calendar.hour)
    hours = samples.at(starts, hour, **_totals(samples, starts))
    hours = hours.plus(busy_mean=hours["sum"] / hours["count"], busy_hour=hour)
    days = rolled_up(hours, calendar.date(hours.time))
    starts = runs.offsets_of(days["count"])[:-1]
    ordered = runs.sorted_within(samples["value"], starts)
    exact = {f"p{p}": ordered[starts + _rank(days["count"], p) - 1] for p in PERCENTILES}
    exact |= {"min": ordered[starts], "max": ordered[starts + days["count"] - 1]}
    return days.plus(**exact, sketch=sketches.of_sorted(sketches.bins_of(ordered), starts))


def group_hourly(samples: Frame, calendar: Calendar, profiles: Profiles) -> list[Frame]:
    """For each group rule, a summary by hour of its members' samples."""
    pieces = hourly(samples, calendar)
    starts = runs.offsets_of(pieces["count"])[:-1]
    whose = profiles.version(samples.resource, samples.time)
    if profiles.dated:
        starts = np.union1d(starts, runs.starts_of(whose))
        pieces = samples.at(
            starts, calendar.hour(samples.time[starts]), **_statistics(samples, starts)
        )
    pieces = pieces.only("count", "sum", "min", "max")
    bins = sketches.bins_of(samples["value"])
    name_hashes = hashes(samples.resources)
    summaries = []
    for groups, group_of in profiles.groups():
        group = group_of.take(whose.take(starts)).astype(np.int32)
        inside = group >= 0
        if not inside.any():
            continue
        own = replace(pieces, resources=groups, resource=group).plus(member=pieces.resource)
        own = own.where(inside)
        own_bins = bins if inside.all() else bins[runs.rows_of(starts[inside], own["count"])]
        ordered = own.plus(piece=np.arange(len(own))).sorted()
        firsts = runs.starts_of(ordered.resource, ordered.metric, ordered.time)
        owner = np.empty(len(own), np.int64)
        owner[ordered["piece"]] = np.repeat(
            np.arange(len(firsts)), runs.lengths_of(firsts, len(own))
        )
        summary = _combined(ordered, firsts, ordered.time).plus(
            sketch=sketches.of_scattered(own_bins, own["count"], owner),
            members=members.of(owner, own["member"], name_hashes),
        )
        summaries.append(summary)
    return summaries


def pooled(summaries: list[Frame]) -> Frame:
    """Summaries of different samples, made one row for each series and period."""
    together = merge(summaries)
    return rolled_up(together, together.time)


def rolled_up(summary: Frame, period: Ints) -> Frame:
    """A summary for longer periods, given the period of each row."""
    return _combined(summary, runs.starts_of(summary.resource, summary.metric, period), period)


def published(summary: Frame) -> Frame:
    """A summary with the columns that people read."""
    columns = {"mean": summary["sum"] / summary["count"]}
    if "sketch" in summary.columns and "p50" not in summary.columns:
        ranks = [_rank(summary["count"], p) for p in PERCENTILES]
        for p, value in zip(PERCENTILES, sketches.at_ranks(summary["sketch"], ranks), strict=True):
            columns[f"p{p}"] = np.clip(value, summary["min"], summary["max"])
    if "members" in summary.columns:
        columns["resources"] = members.sizes(summary["members"])
    return summary.plus(**columns)


def _rank(count: Ints, percent: int) -> Ints:
    """ceil(p * n), in whole numbers: 0.95 * 60 is not 57 in floating point."""
    return (count * percent + 99) // 100


def _sums(values: Floats, starts: Ints) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        return np.add.reduceat(values, starts)


def _statistics(samples: Frame, starts: Ints) -> dict[str, Any]:
    lowest = np.minimum.reduceat(samples["value"], starts)
    highest = np.maximum.reduceat(samples["value"], starts)
    return _totals(samples, starts) | {"min": lowest, "max": highest}


def _totals(samples: Frame, starts: Ints) -> dict[str, Any]:
    columns = {
        "count": runs.lengths_of(starts, len(samples)),
        "sum": _sums(samples["value"], starts),
    }
    if "increase" in samples.columns:
        columns["increase"] = _sums(samples["increase"], starts)
    return columns


_COMBINE: dict[str, Any] = {
    "count": np.add.reduceat,
    "sum": _sums,
    "min": np.minimum.reduceat,
    "max": np.maximum.reduceat,
    "increase": _sums,
    "sketch": sketches.merged,
    "members": members.merged,
}


def _combined(summary: Frame, starts: Ints, period: Ints) -> Frame:
    columns = {
        name: _COMBINE[name](column, starts)
        for name, column in summary.columns.items()
        if name in _COMBINE
    }
    if "busy_hour" in summary.columns:
        columns["busy_mean"], rows = runs.first_highest(summary["busy_mean"], starts, _TIE)
        columns["busy_hour"] = summary["busy_hour"].take(rows)
    return summary.at(starts, period.take(starts), **columns)
