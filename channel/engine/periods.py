"""Days, weeks and months, worked out afresh wherever samples changed."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from channel import parallel
from channel.arrays import Floats
from channel.metrics import aggregates
from channel.metrics.calendar import Calendar, period, period_end
from channel.metrics.frame import Frame
from channel.metrics.merging import merge
from channel.metrics.scope import Scope
from channel.plan.model import Plan
from channel.plan.profiles import profiles_of
from channel.store import plans, slices, tables, tiles
from channel.store.draft import Draft
from channel.store.samples import read_with_sites
from channel.store.tables import Table
from channel.store.tiles import Tile

_LONGER = ("week", "month")


class _Kind(NamedTuple):
    """Resources or groups: what their days are made from, and where they go."""

    sources: tuple[Table, ...]
    days_of: Callable[[Plan, list[Tile], Scope], list[Frame]]
    summaries: Table
    published: dict[str, Table]


def resource_periods(draft: Draft, plan: Plan, changed: Scope) -> None:
    sources = (*tables.SAMPLES, tables.SITE_HOURS)
    kind = _Kind(sources, _resource_days, tables.RESOURCE_DAYS, tables.RESOURCE_PERIODS)
    _replace(draft, plan, changed, kind)


def group_periods(draft: Draft, plan: Plan, changed: Scope) -> None:
    kind = _Kind((tables.GROUP_HOURS,), _group_days, tables.GROUP_DAYS, tables.GROUP_PERIODS)
    _replace(draft, plan, changed, kind)


def _resource_days(plan: Plan, found: list[Tile], part: Scope) -> list[Frame]:
    calendar = Calendar(plan.timezone)
    samples, sent = read_with_sites(found, part, calendar)
    if not len(sent):
        return [aggregates.published(aggregates.daily(frame, calendar)) for frame in samples]
    # A resource whose canister has moved may have both in one day.
    remote = np.bincount(sent.resource, minlength=len(part.resources)) > 0
    profiles, days, pieces = profiles_of(plan, part.resources), [], [sent]
    for frame in samples:
        if local := frame.of_series(~remote[frame.series.resource]):
            days.append(aggregates.published(aggregates.daily(local, calendar)))
        if moved := frame.of_series(remote[frame.series.resource]):
            pieces.append(aggregates.pieces(moved, calendar, profiles))
    return [*days, aggregates.daily_of_pieces(merge(pieces), calendar)]


def _group_days(plan: Plan, found: list[Tile], part: Scope) -> list[Frame]:
    hours, calendar = tiles.read(tables.GROUP_HOURS, found, part), Calendar(plan.timezone)
    return [aggregates.rolled_up(hours, calendar.date(hours.time))] if len(hours) else []


def _replace(draft: Draft, plan: Plan, changed: Scope, kind: _Kind) -> None:
    """Days from their sources, and then weeks and months from the days' summaries."""
    calendar, changed = Calendar(plan.timezone), changed.compact()
    work = _Work(draft, plan.number, kind)
    dates = {
        length: changed.mapped(
            lambda time, length=length: period(calendar.date(time), length),  # type: ignore[misc]
            lambda time, length=length: period_end(calendar.date(time), length),  # type: ignore[misc]
        )
        for length in kind.published
    }
    instants = changed.mapped(calendar.day, calendar.day_end)
    jobs = slices.of(draft.covering(kind.sources, instants), instants, calendar.day)
    new = parallel.collect(work.daily, jobs)
    draft.delete(kind.summaries, dates["day"])
    draft.replace(kind.published["day"], dates["day"], new)

    both = Scope.union(dates[length] for length in _LONGER)
    found = draft.covering([kind.summaries], both)
    sizes = [len(part.resources) for part in slices.by_resource(found, both)]
    parts = (
        (found, {length: dates[length].part(*ends) for length in _LONGER})
        for ends in pairwise(accumulate(sizes, initial=0))
    )
    new = parallel.collect(work.longer, parts)
    for length in _LONGER:
        table = kind.published[length]
        draft.replace(table, dates[length], [tile for tile in new if tile.table is table])


@dataclass(frozen=True)
class _Work:
    """This travels with each slice, so it holds nothing that grows with the resources."""

    draft: Draft
    plan_number: int
    kind: _Kind

    def daily(self, job: tuple[list[Tile], Scope]) -> list[Tile]:
        summary = merge([Frame.empty(), *self.kind.days_of(self._plan, *job)])
        if not len(summary):
            return []
        return self.draft.write(self.kind.summaries, summary) + self._publish(summary, "day")

    def longer(self, job: tuple[list[Tile], dict[str, Scope]]) -> list[Tile]:
        found, dates = job
        days, written = tiles.read(self.kind.summaries, found, Scope.union(dates.values())), []
        if not len(days):
            return []
        # The days that share both a week and a month are merged once, for the two.
        since = np.maximum(period(days.time, "week"), period(days.time, "month"))
        shared = aggregates.published(aggregates.rolled_up(days, since))
        for length, scope in dates.items():
            if own := scope.select(shared):
                summary = aggregates.rolled_up(own, period(own.time, length))
                written += self._publish(summary, length)
        return written

    @property
    def _plan(self) -> Plan:
        return plans.numbered(self.draft.home, self.plan_number)

    def _publish(self, summary: Frame, length: str) -> list[Tile]:
        rows = aggregates.published(summary)
        rows = rows.plus(coverage=_coverage(rows, length, self._plan))
        return self.draft.write(self.kind.published[length], rows)


def _coverage(rows: Frame, length: str, plan: Plan) -> Floats:
    """Samples over those expected in the whole period. NaN for a metric with no interval."""
    intervals = [plan.metric_rule(metric).interval or np.nan for metric in rows.metrics.to_pylist()]
    calendar = Calendar(plan.timezone)
    span = calendar.instant(period_end(rows.time, length)) - calendar.instant(rows.time)
    coverage: Floats = rows["count"] * np.array(intervals, float)[rows.metric] / span
    return coverage
