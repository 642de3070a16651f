"""Running one leg for each of some resources: read, evaluate, and write what differs."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np

from channel import parallel
from channel.arrays import Flags, Ints
from channel.engine import kinds
from channel.metrics import ewma, runs
from channel.metrics.evaluate import Outcome, evaluate
from channel.metrics.frame import Frame
from channel.metrics.merging import merge
from channel.metrics.repeats import difference
from channel.metrics.scope import Scope
from channel.metrics.state import State, differing
from channel.plan.model import Plan
from channel.store import recent, slices, tiles
from channel.store.draft import Draft
from channel.store.tables import (
    COUNTERS,
    DERIVED,
    EWMA,
    MOMENTS,
    READINGS,
    STATE,
    VIOLATIONS,
    Table,
)
from channel.store.tiles import Tile
from channel.units import ALWAYS, DAY, HOUR, NEVER

# The same clock hour on another day is within this of a whole number of days away.
_CLOCK_SHIFT = 3 * HOUR


@dataclass
class Results:
    """What legs have given so far.

    `covered` is where the tiles for the loader replace what it has. Past a resource's last reading
    it has no end. `stale` is where `derived` replaces stored rows.
    """

    covered: list[Scope] = field(default_factory=list)
    for_loader: list[Tile] = field(default_factory=list)
    stale: list[tuple[Table, Scope]] = field(default_factory=list)
    derived: list[Tile] = field(default_factory=list)
    misfiled: list[Scope] = field(default_factory=list)


@dataclass(frozen=True)
class _Ending:
    """How some resources' legs ended."""

    differs: Flags
    state: list[Tile]
    moved: Scope  # where baselines' moments changed
    moments: list[Tile]


@dataclass
class Legs:
    """Samples from `until` on, and violations that start then, are left as they are."""

    draft: Draft
    plan: Plan
    label: dict[str, Any]
    until: int = NEVER + 1
    results: Results = field(default_factory=Results)

    def run(self, legs: Scope, since: Ints, final: Flags, fresh: Flags) -> tuple[Flags, Ints]:
        """Run a leg for each resource, keeping only results from `since` on. A `fresh` leg has no
        readings before then, so the tiles that it only brushes need not be read.

        Gives for each whether its state has changed at the leg's end, and the instant up to which
        its changed samples bear on baselines.
        """
        legs = legs.compact()
        filled = replace(
            legs, start=np.where(fresh, since.clip(legs.start, legs.end - 1), legs.start)
        )
        found = self.draft.covering([*READINGS, *DERIVED], filled)
        # History and formulas make several more arrays of each row.
        parts = slices.by_resource(
            found, filled, 2 if self.plan.history or self.plan.formulas else 1
        )
        found += self.draft.tiles(list(STATE.values()), legs.first, legs.last + 1)
        found += self.draft.tiles([MOMENTS], legs.first - self._baseline_reach)
        stored: dict[Table, list[Tile]] = defaultdict(list)
        for tile in found:
            stored[tile.table].append(tile)

        covered = replace(
            legs, start=np.maximum(legs.start, since), end=np.where(final, NEVER + 1, legs.end)
        )
        edges = runs.offsets_of(np.array([len(part) for part in parts]))
        jobs = [[s.part(*ends) for s in (legs, filled, covered)] for ends in pairwise(edges)]
        endings = parallel.each(lambda job: self._run_slice(stored, *job), jobs)

        for tile in stored[COUNTERS]:
            recent.drop(tile.footer.id)  # later stages read the rates instead

        differs = np.concatenate([ending.differs for ending in endings])
        for table in STATE.values():
            self.draft.delete(table, _instants(legs, legs.end).where(differs))
        self.draft.add(tile for ending in endings for tile in ending.state)
        moved = Scope.union(ending.moved for ending in endings)
        self.draft.replace(MOMENTS, moved, [tile for ending in endings for tile in ending.moments])
        reach = np.full(len(legs), ALWAYS)
        moves = moved.to_frame().recoded(legs.resources)
        np.maximum.at(reach, moves.resource, moves["until"] + self._baseline_reach)
        return differs, reach

    @property
    def _baseline_days(self) -> int:
        return max(
            (rule.days for rule in self.plan.thresholds if rule.baseline is not None), default=0
        )

    @property
    def _baseline_reach(self) -> int:
        return self._baseline_days * DAY + _CLOCK_SHIFT

    def _run_slice(
        self, stored: dict[Table, list[Tile]], legs: Scope, filled: Scope, covered: Scope
    ) -> _Ending:
        def read(table: Table, scope: Scope, *columns: str) -> Frame:
            return tiles.read(table, stored.get(table, []), scope, columns or None)

        def state_at(instants: Ints) -> State:
            kept = {part: read(table, _instants(legs, instants)) for part, table in STATE.items()}
            return {
                part: rows.timed(rows["since"]).only(*(rows.columns.keys() - {"since"}))
                for part, rows in kept.items()
            }

        covered = covered.where(covered.start < covered.end)
        sampled = covered.clipped(end=self.until)
        gauges, counters = (read(table, filled, "value", "exact") for table in READINGS)
        if misfiled := kinds.misfiled(self.plan, gauges, counters):
            self.results.misfiled.append(Scope.around(sampled.select(misfiled)))
            gauges, counters = kinds.split(self.plan, merge([gauges, counters]))
        earlier = read(MOMENTS, self._same_hours_before(legs))
        outcome = evaluate(self.plan, legs, gauges, counters, state_at(legs.start), earlier)

        for table, samples in zip(DERIVED, (outcome.rates, outcome.formulas), strict=True):
            derived = sampled.select(samples)
            stale = difference(old := read(table, sampled), derived)
            self.results.stale.append((table, stale))
            new = stale.select(derived) if old else derived
            self.results.derived.extend(self.draft.write(table, new))
        self.results.covered.append(covered)
        self.results.for_loader.extend(self._for_loader(outcome, covered))

        moments = covered.select(outcome.moments)
        moved = difference(read(MOMENTS, covered), moments)
        before = state_at(legs.end)
        differs = np.logical_or.reduce([differing(before[p], outcome.state[p]) for p in STATE])
        state = []
        for part, table in STATE.items():
            rows = outcome.state[part].where(differs[outcome.state[part].resource])
            state += self.draft.write(
                table, rows.plus(since=rows.time).timed(legs.end[rows.resource])
            )
        return _Ending(differs, state, moved, self.draft.write(MOMENTS, moved.select(moments)))

    def _same_hours_before(self, legs: Scope) -> Scope:
        """The moments that baselines in these legs are judged by."""
        back = np.arange(1, self._baseline_days + 1)[:, None] * DAY
        start, end = legs.start - back - _CLOCK_SHIFT, legs.end - back + _CLOCK_SHIFT
        resource = np.tile(legs.resource, len(back))
        return Scope.of(
            legs.resources, resource, start.ravel(), np.minimum(end, legs.start).ravel()
        )

    def _for_loader(self, outcome: Outcome, covered: Scope) -> list[Tile]:
        rows = []
        if outcome.violations:
            found = covered.select(merge(outcome.violations))
            rows.append((VIOLATIONS, [found.where(found["started"] < self.until)]))
        for tier, frames in outcome.history.items():
            oldest = self.label["newest"] - (self.plan.keeps(tier.name) or tier.keep)
            kept = intervals_ending_in(covered, tier).clipped(start=oldest)
            rows.append((EWMA[tier.name], [kept.select(frame) for frame in frames]))
        return [
            tile
            for table, parts in rows
            for tile in tiles.write_all(
                self.draft.commit, table, parts, self.draft.shard, self.label
            )
        ]


def intervals_ending_in(scope: Scope, tier: ewma.Tier) -> Scope:
    """A tier's row is settled by the leg that holds its interval's last instant."""
    return replace(scope, start=scope.start - tier.interval + 1, end=scope.end - tier.interval + 1)


def _instants(legs: Scope, instants: Ints) -> Scope:
    return replace(legs, start=instants, end=instants + 1)
