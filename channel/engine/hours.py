"""Resources' and groups' hours, worked out afresh from stored samples wherever those changed."""

from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa

from channel import parallel
from channel.arrays import Ints
from channel.metrics import aggregates, runs
from channel.metrics.calendar import Calendar
from channel.metrics.frame import Frame
from channel.metrics.names import codes_in
from channel.metrics.scope import Scope
from channel.plan.model import Plan
from channel.plan.profiles import profiles_of
from channel.store import slices, tables, tiles
from channel.store.compaction import keys_in
from channel.store.draft import Draft
from channel.store.samples import read_samples, read_with_sites
from channel.store.tiles import Tile


def resource_hours(draft: Draft, plan: Plan, hours: Scope, label: dict[str, Any]) -> list[Tile]:
    """Tiles of `resource_hourly`, for the loader."""
    calendar = Calendar(plan.timezone)

    def summarised(found: list[Tile], part: Scope) -> list[Tile]:
        parts = [aggregates.hourly(samples, calendar) for samples in read_samples(found, part)]
        rows = [aggregates.published(hours) for hours in parts]
        return tiles.write_all(draft.commit, tables.RESOURCE_HOURLY, rows, draft.shard, label)

    jobs = slices.of(draft.covering(tables.SAMPLES, hours), hours, calendar.hour)
    return [tile for new in parallel.each(lambda job: summarised(*job), jobs) for tile in new]


def note_resources(draft: Draft, changed: Scope) -> None:
    """Add to the list of every resource seen, from which groups' members are found."""
    firsts = changed.where(runs.changes(changed.resource))
    unseen = codes_in(changed.resources, keys_in(draft.tiles([tables.RESOURCES]))) < 0
    draft.add(draft.write(tables.RESOURCES, firsts.where(unseen[firsts.resource]).to_frame()))


def groups_of(plan: Plan, changed: Scope) -> Scope:
    """Each group, over the time in which any of its members changed."""
    profiles = profiles_of(plan, changed.resources)
    return Scope.union(
        _joined(changed, profiles.resource, groups, group_of)
        for groups, group_of in profiles.groups()
    )


def stored_groups(draft: Draft, changed: Scope) -> Scope:
    """Every group with rows in the changed time, whether or not the plan still has it."""
    names = keys_in(draft.covering([tables.GROUP_HOURS], changed))
    return Scope.between(names, changed.first, changed.last + 1)


def group_hours(draft: Draft, plan: Plan, hours: Scope) -> None:
    """Replace these groups' hours, from the samples of all their members."""
    if not len(hours):
        return
    calendar = Calendar(plan.timezone)
    everyone = keys_in(draft.tiles([tables.RESOURCES]))
    profiles = profiles_of(plan, everyone)
    members = Scope.union(
        _joined(
            hours,
            runs.pick(codes_in(groups, hours.resources), group_of, -1),
            everyone,
            profiles.resource,
        )
        for groups, group_of in profiles.groups()
    )
    found = draft.covering([*tables.SAMPLES, tables.SITE_HOURS], members)

    def partial(job: tuple[list[Tile], Scope]) -> tuple[list[Tile], list[Frame]]:
        near, part = job
        own = profiles_of(plan, part.resources)
        samples, sent = read_with_sites(near, part, calendar)
        summaries = [
            rows for frame in samples for rows in aggregates.group_hourly(frame, calendar, own)
        ]
        summaries += aggregates.group_hourly_of_pieces(sent, calendar, own) if len(sent) else []
        return near, [hours.select(summary) for summary in summaries]

    def written(parts: list[Frame]) -> list[Tile]:
        summary = aggregates.pooled(parts)
        published = aggregates.published(summary)
        return draft.write(tables.GROUP_HOURS, summary) + draft.write(
            tables.GROUP_HOURLY, published
        )

    # The parts of one stretch of time share their list of tiles.
    results = parallel.stream(partial, slices.of(found, members, calendar.hour))
    stretches = (
        [rows for _, summaries in own for rows in summaries if len(rows)]
        for _, own in groupby(results, key=lambda result: result[0])
    )
    new = [tile for parts in parallel.ahead(stretches) if parts for tile in written(parts)]
    draft.delete(tables.GROUP_HOURS, hours)
    draft.replace(tables.GROUP_HOURLY, hours, new)


def _joined(scope: Scope, source: Ints, names: pa.StringArray, target: Ints) -> Scope:
    """Each source's intervals in the scope, given to the target that it is paired with."""
    paired = (source >= 0) & (target >= 0)
    source, target = source[paired], target[paired]
    first = np.searchsorted(scope.resource, source)
    counts = np.searchsorted(scope.resource, source, side="right") - first
    rows = runs.rows_of(first, counts)
    return Scope.of(names, np.repeat(target, counts), scope.start[rows], scope.end[rows])
