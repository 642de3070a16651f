"""Running `evaluate` over every stretch that changed, and onward while the state differs."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from channel import parallel
from channel.arrays import Flags, Ints
from channel.engine import kinds
from channel.engine.marks import Route, plan_route, points
from channel.metrics import runs
from channel.metrics.evaluate import evaluate
from channel.metrics.frame import Frame, merge
from channel.metrics.names import codes_in
from channel.metrics.repeats import difference
from channel.metrics.scope import Scope
from channel.metrics.state import differing
from channel.plan.model import Plan
from channel.store import slices, tiles
from channel.store.draft import Draft
from channel.store.tables import (
    COUNTERS,
    DERIVED,
    GAUGES,
    MARKS,
    READINGS,
    STATE,
    VIOLATIONS,
    Table,
)
from channel.store.tiles import Tile
from channel.units import NEVER


@dataclass
class Rerun:
    """What running some legs gave.

    `changed` is where samples differ from the stored ones. `covered` is where the tiles for the
    loader replace what it has; past a resource's last reading, it has no end.
    """

    changed: list[Scope] = field(default_factory=list)
    covered: list[Scope] = field(default_factory=list)
    for_loader: list[Tile] = field(default_factory=list)
    derived: list[Tile] = field(default_factory=list)
    stale: list[Scope] = field(default_factory=list)  # where `derived` replaces stored rows
    misfiled: list[Scope] = field(default_factory=list)

    def include(self, other: "Rerun") -> None:
        for name, items in vars(other).items():
            getattr(self, name).extend(items)


def rerun(draft: Draft, plan: Plan, batches: Sequence[Scope], label: dict[str, Any]) -> Rerun:
    """Bring derived samples and carried state in line with readings that have changed."""
    total = Rerun()
    pending = Scope.union(batches).compact()
    if not len(pending):
        return total
    route = plan_route(draft, pending, _last_instants(batches, pending))
    for table in (MARKS, *STATE.values()):
        draft.delete(table, points(route.dropped))
    draft.add(draft.write(MARKS, route.marks.where(route.is_new)))

    due = route.is_due.copy()
    while due.any():
        waiting = np.flatnonzero(due)
        first = waiting[runs.starts_of(route.marks.resource[waiting])]
        differs = _run_legs(draft, plan, route, first, label, total)
        due[first] = False
        due[first + 1] |= (differs | route.is_new[first + 1]) & ~route.is_last[first + 1]

    draft.replace(DERIVED, Scope.union(total.stale), total.derived)
    kinds.refile(draft, plan, Scope.union(total.misfiled))
    total.changed += [pending, *total.stale, *total.misfiled]
    return total


def _run_legs(
    draft: Draft, plan: Plan, route: Route, first: Ints, label: dict[str, Any], total: Rerun
) -> Flags:
    """Run one leg for each of some resources. Returns whose state has changed at the leg's end."""
    legs = route.legs(first).compact()
    found = draft.covering([*READINGS, DERIVED], legs)
    state = draft.tiles(list(STATE.values()), legs.first, legs.last + 1)
    parts = slices.by_resource([tile for tile in found if tile.table is not DERIVED], legs)
    finals = np.split(
        route.is_last[first + 1], np.cumsum([len(part) for part in parts[:-1]], dtype=int)
    )
    work = partial(_run_slice, draft, plan, found + state, label)
    results = parallel.each(lambda job: work(*job), zip(parts, finals, strict=True))
    differs = np.concatenate([changed for _, _, changed in results])
    ends = replace(legs, start=legs.end, end=legs.end + 1).where(differs & ~route.is_new[first + 1])
    for table in STATE.values():
        draft.delete(table, ends)
    for result, kept, _ in results:
        total.include(result)
        draft.add(kept)
    return differs


def _run_slice(
    draft: Draft, plan: Plan, found: list[Tile], label: dict[str, Any], legs: Scope, final: Flags
) -> tuple[Rerun, list[Tile], Flags]:
    of: dict[Table, list[Tile]] = defaultdict(list)
    for tile in found:
        of[tile.table].append(tile)

    def state_at(instants: Ints) -> dict[str, Frame]:
        scope = replace(legs, start=instants, end=instants + 1)
        kept = {part: tiles.read(table, of[table], scope) for part, table in STATE.items()}
        return {part: _retimed(rows, rows["since"], "since") for part, rows in kept.items()}

    result = Rerun()
    stored = [
        tiles.read(table, of[table], legs, ("value", "exact")) for table in (GAUGES, COUNTERS)
    ]
    if misfiled := kinds.misfiled(plan, *stored):
        result.misfiled.append(misfiled)
        stored = list(kinds.split(plan, merge(stored)))
    outcome = evaluate(plan, stored[0], stored[1], state_at(legs.start))

    stale = difference(tiles.read(DERIVED, of[DERIVED], legs), outcome.derived)
    result.stale.append(stale)
    result.derived = draft.write(DERIVED, stale.select(outcome.derived))

    covered = replace(legs, end=np.where(final, NEVER + 1, legs.end))
    result.covered.append(covered)
    if outcome.violations:
        rows = covered.select(merge(outcome.violations))
        result.for_loader += tiles.write(draft.commit, VIOLATIONS, rows, draft.shard, label)

    before = state_at(legs.end)
    differs = np.logical_or.reduce([differing(before[p], outcome.state[p]) for p in STATE])
    kept = []
    for part, table in STATE.items():
        rows = outcome.state[part].where(differs[outcome.state[part].resource])
        kept += draft.write(
            table, replace(rows.plus(since=rows.time), time=legs.end[rows.resource])
        )
    return result, kept, differs


def _retimed(rows: Frame, time: Ints, without: str) -> Frame:
    return rows.timed(time).only(*(rows.columns.keys() - {without}))


def _last_instants(batches: Sequence[Scope], pending: Scope) -> Scope:
    """The last instant that each batch brings for each resource, coded as `pending` is."""
    resource, end = [], []
    for batch in batches:
        lasts = runs.ends_of(runs.starts_of(batch.resource), len(batch)) - 1
        resource.append(codes_in(batch.resources, pending.resources)[batch.resource[lasts]])
        end.append(batch.end[lasts])
    ends = np.concatenate(end)
    return Scope(pending.resources, np.concatenate(resource), ends - 1, ends)
