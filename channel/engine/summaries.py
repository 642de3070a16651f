"""Aggregates worked out afresh, from stored samples or shorter periods, wherever those changed."""

from collections.abc import Callable, Iterable
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa

from channel import parallel
from channel.arrays import Ints
from channel.metrics import aggregates, runs
from channel.metrics.calendar import Calendar
from channel.metrics.frame import Frame, merge
from channel.metrics.names import codes_in
from channel.metrics.scope import Scope
from channel.plan.model import Plan
from channel.plan.profiles import Profiles
from channel.store import slices, tables, tiles
from channel.store.compaction import keys_in
from channel.store.draft import Draft
from channel.store.samples import read_samples
from channel.store.tiles import Tile
from channel.units import DAY


def resource_hours(draft: Draft, plan: Plan, hours: Scope, label: dict[str, Any]) -> list[Tile]:
    """Tiles of `resource_hourly`, for the loader."""
    calendar = Calendar(plan.timezone)

    def summarised(found: list[Tile], part: Scope) -> list[Tile]:
        parts = [aggregates.hourly(samples, calendar) for samples in read_samples(found, part)]
        if not parts:
            return []
        rows = aggregates.published(merge(parts))
        return tiles.write(draft.commit, tables.RESOURCE_HOURLY, rows, draft.shard, label)

    return _gathered(
        summarised, slices.of(draft.covering(tables.SAMPLES, hours), hours, calendar.hour)
    )


def note_resources(draft: Draft, changed: Scope) -> None:
    """Add to the list of every resource seen, from which groups' members are found."""
    firsts = changed.where(runs.changes(changed.resource))
    unseen = codes_in(changed.resources, keys_in(draft.tiles([tables.RESOURCES]))) < 0
    draft.add(draft.write(tables.RESOURCES, firsts.where(unseen[firsts.resource]).to_frame()))


def groups_of(plan: Plan, changed: Scope) -> Scope:
    """Each group, over the time in which any of its members changed."""
    profiles = Profiles(plan, changed.resources)
    return Scope.union(
        _joined(changed, profiles.resource, groups, group_of)
        for groups, group_of in profiles.groups()
    )


def group_hours(draft: Draft, plan: Plan, hours: Scope) -> None:
    """Replace these groups' hours, from the samples of all their members."""
    if not len(hours):
        return
    calendar = Calendar(plan.timezone)
    everyone = keys_in(draft.tiles([tables.RESOURCES]))
    profiles = Profiles(plan, everyone)
    members = Scope.union(
        _joined(
            hours,
            runs.pick(codes_in(groups, hours.resources), group_of, -1),
            everyone,
            profiles.resource,
        )
        for groups, group_of in profiles.groups()
    )
    found = draft.covering(tables.SAMPLES, members)

    def partial(job: tuple[int, list[Tile], Scope]) -> tuple[int, list[Frame]]:
        window, near, part = job
        own = Profiles(plan, part.resources)
        return window, [
            hours.select(summary)
            for samples in read_samples(near, part)
            for summary in aggregates.group_hourly(samples, calendar, own)
        ]

    jobs = (
        (number, near, part)
        for number, window in enumerate(slices.by_time(found, members, calendar.hour))
        for near in [slices.within(found, window)]
        for part in slices.by_resource(near, window)
    )
    new: list[Tile] = []
    for _, results in groupby(parallel.stream(partial, jobs), key=lambda result: result[0]):
        if parts := [rows for _, summaries in results for rows in summaries if len(rows)]:
            summary = aggregates.pooled(parts)
            new += draft.write(tables.GROUP_HOURS, summary)
            new += draft.write(tables.GROUP_HOURLY, aggregates.published(summary))
    draft.delete(tables.GROUP_HOURS, hours)
    draft.replace(tables.GROUP_HOURLY, hours, new)


def resource_days(draft: Draft, plan: Plan, changed: Scope) -> None:
    calendar = Calendar(plan.timezone)
    days = changed.mapped(calendar.day, calendar.day_end)

    def summarised(found: list[Tile], part: Scope) -> list[Tile]:
        parts = [aggregates.daily(samples, calendar) for samples in read_samples(found, part)]
        if not parts:
            return []
        return draft.write(tables.RESOURCE_DAILY, aggregates.published(merge(parts)))

    new = _gathered(summarised, slices.of(draft.covering(tables.SAMPLES, days), days, calendar.day))
    draft.replace(tables.RESOURCE_DAILY, _dates(changed, calendar), new)


def group_days(draft: Draft, plan: Plan, changed: Scope) -> None:
    calendar = Calendar(plan.timezone)
    days = changed.mapped(calendar.day, calendar.day_end)

    def summarised(found: list[Tile], part: Scope) -> list[Tile]:
        hours = tiles.read(tables.GROUP_HOURS, found, part)
        if not len(hours):
            return []
        summary = aggregates.rolled_up(hours, calendar.date(hours.time))
        return draft.write(tables.GROUP_DAILY, aggregates.published(summary))

    found = draft.covering([tables.GROUP_HOURS], days)
    new = _gathered(summarised, slices.of(found, days, calendar.day))
    draft.replace(tables.GROUP_DAILY, _dates(changed, calendar), new)


def _dates(scope: Scope, calendar: Calendar) -> Scope:
    return scope.mapped(calendar.date, lambda last: calendar.date(last) + DAY)


def _gathered(
    work: Callable[[list[Tile], Scope], list[Tile]], jobs: Iterable[tuple[list[Tile], Scope]]
) -> list[Tile]:
    return [tile for written in parallel.each(lambda job: work(*job), jobs) for tile in written]


def _joined(scope: Scope, source: Ints, names: pa.StringArray, target: Ints) -> Scope:
    """Each source's intervals in the scope, given to the target that it is paired with."""
    paired = (source >= 0) & (target >= 0)
    source, target = source[paired], target[paired]
    first = np.searchsorted(scope.resource, source)
    counts = np.searchsorted(scope.resource, source, side="right") - first
    rows = runs.rows_of(first, counts)
    return Scope.of(names, np.repeat(target, counts), scope.start[rows], scope.end[rows])
