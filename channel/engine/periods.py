"""Days, weeks and months, worked out afresh wherever samples changed."""

from collections.abc import Callable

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
from channel.store import slices, tables, tiles
from channel.store.draft import Draft
from channel.store.samples import read_with_sites
from channel.store.tables import Table
from channel.store.tiles import Tile


def resource_periods(draft: Draft, plan: Plan, changed: Scope) -> None:
    calendar = Calendar(plan.timezone)

    def days(found: list[Tile], part: Scope) -> list[Frame]:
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

    _replace(
        draft,
        plan,
        changed,
        (*tables.SAMPLES, tables.SITE_HOURS),
        days,
        tables.RESOURCE_DAYS,
        tables.RESOURCE_PERIODS,
    )


def group_periods(draft: Draft, plan: Plan, changed: Scope) -> None:
    calendar = Calendar(plan.timezone)

    def days(found: list[Tile], part: Scope) -> list[Frame]:
        hours = tiles.read(tables.GROUP_HOURS, found, part)
        return [aggregates.rolled_up(hours, calendar.date(hours.time))] if len(hours) else []

    _replace(
        draft, plan, changed, (tables.GROUP_HOURS,), days, tables.GROUP_DAYS, tables.GROUP_PERIODS
    )


def _replace(
    draft: Draft,
    plan: Plan,
    changed: Scope,
    sources: tuple[Table, ...],
    days_of: Callable[[list[Tile], Scope], list[Frame]],
    summaries: Table,
    published: dict[str, Table],
) -> None:
    """Days from their sources, and then weeks and months from the days' summaries."""
    calendar = Calendar(plan.timezone)
    dates = {
        length: changed.mapped(
            lambda time, length=length: period(calendar.date(time), length),  # type: ignore[misc]
            lambda time, length=length: period_end(calendar.date(time), length),  # type: ignore[misc]
        )
        for length in published
    }

    def publish(summary: Frame, length: str) -> list[Tile]:
        rows = aggregates.published(summary)
        return draft.write(published[length], rows.plus(coverage=_coverage(rows, length, plan)))

    def daily(job: tuple[list[Tile], Scope]) -> list[Tile]:
        summary = merge([Frame.empty(), *days_of(*job)])
        return draft.write(summaries, summary) + publish(summary, "day") if len(summary) else []

    instants = changed.mapped(calendar.day, calendar.day_end)
    jobs = slices.of(draft.covering(sources, instants), instants, calendar.day)
    new = list(parallel.scatter(daily, jobs))
    draft.delete(summaries, dates["day"])
    draft.replace(published["day"], dates["day"], [tile for written in new for tile in written])

    both = Scope.union([dates["week"], dates["month"]])
    found = draft.covering([summaries], both)

    def longer(part: Scope) -> list[Tile]:
        days, written = tiles.read(summaries, found, part), []
        if not len(days):
            return []
        # The days that share both a week and a month are merged once, for the two.
        since = np.maximum(period(days.time, "week"), period(days.time, "month"))
        shared = aggregates.published(aggregates.rolled_up(days, since))
        for length in ("week", "month"):
            if own := dates[length].select(shared):
                written += publish(aggregates.rolled_up(own, period(own.time, length)), length)
        return written

    new = list(parallel.scatter(longer, slices.by_resource(found, both)))
    for length in ("week", "month"):
        table = published[length]
        draft.replace(
            table, dates[length], [t for written in new for t in written if t.table is table]
        )


def _coverage(rows: Frame, length: str, plan: Plan) -> Floats:
    """Samples over those expected in the whole period. NaN for a metric with no interval."""
    intervals = [plan.metric_rule(metric).interval or np.nan for metric in rows.metrics.to_pylist()]
    calendar = Calendar(plan.timezone)
    span = calendar.instant(period_end(rows.time, length)) - calendar.instant(rows.time)
    coverage: Floats = rows["count"] * np.array(intervals, float)[rows.metric] / span
    return coverage
