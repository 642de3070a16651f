"""Statistics of samples by period, for resources and for groups.

A *summary* holds count, sum, min and max, and as needed `increase`, a `sketch` and a set of
`members`. Summaries merge without loss, so every longer period is made from shorter ones.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from channel.arrays import Floats, Ints
from channel.metrics import members, runs, sketches
from channel.metrics.calendar import Calendar
from channel.metrics.frame import Frame
from channel.metrics.merging import merge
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
    days = _days(samples.at(starts, hour, **_totals(samples, starts)), calendar)
    starts = runs.offsets_of(days["count"])[:-1]
    ordered = runs.sorted_within(samples["value"], starts)
    exact = {f"p{p}": ordered[starts + _rank(days["count"], p) - 1] for p in PERCENTILES}
    exact |= {"min": ordered[starts], "max": ordered[starts + days["count"] - 1]}
    return days.plus(**exact, sketch=sketches.of_sorted(sketches.bins_of(ordered), starts))


def daily_of_pieces(pieces: Frame, calendar: Calendar) -> Frame:
    """Each series' days, from `pieces`. The percentiles come from the sketches."""
    hours = rolled_up(pieces, calendar.hour(pieces.time))
    return published(_days(hours, calendar))


def pieces(samples: Frame, calendar: Calendar, profiles: Profiles) -> Frame:
    """Each series' hours with their sketches, cut again wherever its resource's profile changes."""
    cut, starts = _cut(samples, calendar, profiles)
    sketch = sketches.of_scattered(
        sketches.bins_of(samples["value"]), cut["count"], np.arange(len(starts))
    )
    return cut.plus(sketch=sketch)


def group_hourly(samples: Frame, calendar: Calendar, profiles: Profiles) -> list[Frame]:
    """For each group rule, a summary by hour of its members' samples."""
    cut, starts = _cut(samples, calendar, profiles)
    bins = sketches.bins_of(samples["value"])

    def sketch(chosen: Ints, owner: Ints) -> pa.Array:
        counts = cut["count"][chosen]
        own = bins if len(chosen) == len(cut) else bins[runs.rows_of(starts[chosen], counts)]
        return sketches.of_scattered(own, counts, owner)

    return _by_group(cut, sketch, calendar, profiles)


def group_hourly_of_pieces(pieces: Frame, calendar: Calendar, profiles: Profiles) -> list[Frame]:
    def sketch(chosen: Ints, owner: Ints) -> pa.Array:
        order, firsts = runs.grouped(owner)
        return sketches.merged(pieces["sketch"].take(chosen[order]), firsts)

    return _by_group(pieces, sketch, calendar, profiles)


def _days(hours: Frame, calendar: Calendar) -> Frame:
    hours = hours.plus(busy_mean=hours["sum"] / hours["count"], busy_hour=hours.time)
    return rolled_up(hours, calendar.date(hours.time))


def _cut(samples: Frame, calendar: Calendar, profiles: Profiles) -> tuple[Frame, Ints]:
    """Statistics for each hour and version of each series, and the first row of each."""
    hours = hourly(samples, calendar)
    starts = runs.offsets_of(hours["count"])[:-1]
    if not profiles.dated:
        return hours, starts
    version = profiles.version(samples.resource, samples.time)
    starts = np.union1d(starts, runs.starts_of(version))
    time = np.maximum(calendar.hour(samples.time[starts]), profiles.start[version[starts]])
    return samples.at(starts, time, **_statistics(samples, starts)), starts


def _by_group(
    pieces: Frame, sketch: Callable[[Ints, Ints], pa.Array], calendar: Calendar, profiles: Profiles
) -> list[Frame]:
    """`sketch` is given some of the pieces, and for each the number of the sketch it goes to."""
    version = profiles.version(pieces.resource, pieces.time)
    pieces = pieces.only("count", "sum", "min", "max").timed(calendar.hour(pieces.time))
    name_hashes = hashes(pieces.resources)
    summaries = []
    for groups, group_of in profiles.groups():
        group = group_of.take(version).astype(np.int32)
        chosen = np.flatnonzero(group >= 0)
        if not len(chosen):
            continue
        own = replace(pieces, resources=groups, resource=group).where(group >= 0)
        ordered = own.plus(piece=np.arange(len(own))).sorted()
        firsts = np.flatnonzero(ordered.new_instants())
        owner = np.empty(len(own), np.int64)
        owner[ordered["piece"]] = np.repeat(
            np.arange(len(firsts)), runs.lengths_of(firsts, len(own))
        )
        who = members.of(owner, pieces.resource.take(chosen), name_hashes)
        summary = _combined(ordered, firsts, ordered.time)
        summaries.append(summary.plus(sketch=sketch(chosen, owner), members=who))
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
    lowest, highest = runs.extremes(samples["value"], starts)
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
    if len(starts) == len(summary):
        return summary.timed(period)
    columns = {
        name: _COMBINE[name](column, starts)
        for name, column in summary.columns.items()
        if name in _COMBINE
    }
    if "busy_hour" in summary.columns:
        columns["busy_mean"], rows = runs.first_highest(summary["busy_mean"], starts, _TIE)
        columns["busy_hour"] = summary["busy_hour"].take(rows)
    return summary.at(starts, period.take(starts), **columns)
