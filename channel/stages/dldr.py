"""The daily loader: days, weeks and months, retention, and keeping the store compact."""

import time
from collections.abc import Iterable, Sequence
from contextlib import closing
from functools import partial
from itertools import groupby
from operator import call
from pathlib import Path
from typing import Any

from channel import parallel
from channel.engine import hours, periods, retention
from channel.faults import dispatches, receipts, trimming
from channel.metrics.scope import Scope
from channel.plan.model import Plan
from channel.spool.commit import Commit, observe
from channel.spool.home import Home
from channel.spool.parcels import WHOLE, Item, Parcel
from channel.stages import recompute
from channel.stages.inner import InnerStage, Replacement, batch_label, replay_advice
from channel.store import compaction, plans, recent
from channel.store.draft import Draft
from channel.store.snapshot import Snapshot
from channel.store.staged import label_of, scope_in, scope_item
from channel.store.tables import GROUP_HOURS, READINGS, STORED, Table
from channel.store.tiles import Tile
from channel.units import ALWAYS, DAY, NEVER, now

# Bounds the files that one step holds open.
_STEP_PARCELS = 512
_AT_ONCE = 8

# Seconds between looks for what has grown too old.
_TIDY_EVERY = 30.0


class DailyLoader(InnerStage):
    def __init__(self, home: Home, name: str) -> None:
        super().__init__(home, name)
        self._next_purge = self._next_trim = 0.0
        self._plan = 0
        self._packed_until: int | None = None

    def take(self) -> bool:
        return self._summarise() or self._tidy()

    def pack_ahead(self) -> None:
        """Pack the days that a long backlog has left behind, while their summaries still wait."""
        self._patiently(self._pack_ahead)

    def _pack_ahead(self) -> bool:
        waiting = self.waiting()
        if not waiting or not waiting[-1].is_sound():
            return False
        newest = label_of(waiting[-1])["newest"]
        if self._packed_until is not None and newest // DAY > self._packed_until // DAY:
            snapshot, since = Snapshot(self.home), self._packed_until - DAY
            for listed in observe(self.home, lambda: [snapshot.listed(t, since) for t in READINGS]):
                self._merge((day, True) for day in compaction.finished_days(listed, newest))
            self._trim(plans.current(self.home))
        self._packed_until = newest
        return False

    def remake(self, commit: Commit, parcel: Parcel) -> Replacement:
        sent = dispatches.find(self.home, "ldr", parcel.batch)
        inputs = recompute.inputs(self.home, "ldr", sent) if sent else None
        if inputs is None:
            return self.stand_in(commit, parcel)
        label = batch_label(self.home, parcel, WHOLE)
        changed = Scope.union(scope_in(one, "changed") for one in inputs).compact()
        groups = hours.groups_of(plans.numbered(self.home, label["plan"]), changed)
        if label["replay"]:
            # The ldr has dropped the hours of groups that left the plan, but their days remain.
            names = compaction.keys_in(Draft(commit).tiles([t for t in STORED if _of_groups(t)]))
            groups = Scope.union([groups, Scope.between(names, changed.first, changed.last + 1)])
        return Replacement(_scopes(commit, changed, groups, label))

    def stand_in(self, commit: Commit, parcel: Parcel) -> Replacement:
        label = batch_label(self.home, parcel, WHOLE) | {"stand_in": True}
        advice = replay_advice(self.home, dispatches.find(self.home, "ldr", parcel.batch))
        return Replacement(_scopes(commit, Scope.union([]), Scope.union([]), label), advice)

    def _tidy(self) -> bool:
        plan, clock = plans.current(self.home), time.monotonic()
        if plan.number != self._plan:
            self._plan, self._next_purge, self._next_trim = plan.number, 0.0, 0.0
        if clock >= self._next_purge:
            if self._purge():
                return True
            self._next_purge = clock + _TIDY_EVERY
        if self._compact():
            return True
        if clock >= self._next_trim:
            self._next_trim = clock + _TIDY_EVERY
            self._trim(plan)
        return False

    def _trim(self, plan: Plan) -> None:
        if trimmed := trimming.trim(self.home, plan):
            self.tally["used files trimmed"] += trimmed

    def _summarise(self) -> bool:
        taken = []
        label: dict[str, Any] = {}
        for parcel in self.waiting()[:_STEP_PARCELS]:
            parcel.verify()
            own = label_of(parcel)
            if label and own["plan"] != label["plan"]:
                break
            label = own
            taken.append(parcel)
        if not taken:
            return False
        self.begin(taken)
        changed, groups = (_all_of(taken, content) for content in ("changed", "groups"))
        plan = plans.numbered(self.home, label["plan"])
        with Commit(self.home, self.name) as commit:
            ours, theirs = Draft(commit), Draft(commit)
            jobs = (
                partial(periods.resource_periods, ours, plan, changed),
                partial(periods.group_periods, theirs, plan, groups),
            )
            parallel.each(call, jobs)
            reached = {key: label[key] for key in ("batch", "newest", "horizon")}
            commit.remember(reached | {"compact": False, "touched": self._touched(changed)})
            self.finish(commit, taken)
        receipts.discard(self.home, label["batch"])
        self._next_purge = 0.0
        self.tally.update(ours.loaded + theirs.loaded)
        return True

    def _touched(self, changed: Scope) -> int:
        """From when on there may be files to merge: new ones, or a day's that has now finished."""
        memory = self.home.memory(self.name)
        before = NEVER if memory.get("compact") else memory.get("touched", ALWAYS)
        return int(min(changed.first, memory.get("newest", ALWAYS), before))

    def _purge(self) -> bool:
        """Only once every waiting day is summarised may the samples behind it go."""
        memory, plan = self.home.memory(self.name), plans.current(self.home)
        if not memory:
            return False
        with Commit(self.home, self.name) as commit:
            draft = Draft(commit)
            cutoffs = retention.cutoffs(plan, memory["newest"], memory["horizon"])
            rows = sum(draft.purge(table, before) for table, before in cutoffs.items())
            raw = _delivered_before(self.home, now() - keep) if (keep := plan.keeps("done")) else []
            for path in raw:
                commit.remove(path)
            if not rows and not raw:
                return False
            self.finish(commit)
        self.tally.update({"rows purged": rows, "raw files purged": len(raw)})
        return True

    def _compact(self) -> bool:
        memory = self.home.memory(self.name)
        if memory.get("compact", True):
            return False
        recent.forget()  # the days are summarised, and merging needs the room
        snapshot, touched = Snapshot(self.home), memory.get("touched", ALWAYS)
        tables = observe(
            self.home, lambda: [compaction.listed_since(snapshot, t, touched) for t in STORED]
        )
        if not self._merge(job for own in tables for job in compaction.due(own, memory["newest"])):
            return True
        with Commit(self.home, self.name) as commit:
            commit.remember(memory | {"compact": True})
            self.finish(commit)
        return True

    def _merge(self, due: Iterable[tuple[list[Tile], bool]]) -> bool:
        """False if the stage was stopped first."""

        def merged(job: tuple[list[Tile], bool]) -> int:
            # Each merge is a commit of its own, so a conflict with another stage wastes little.
            with Commit(self.home, self.name) as commit:
                compaction.merge_tiles(Draft(commit), *job)
                commit.finish()
            return len(job[0])

        for packed, alike in groupby(due, lambda job: job[1]):
            jobs = list(alike)
            # Packing shares out its own work, so it goes alone.
            done = (merged(job) for job in jobs) if packed else parallel.stream(merged, jobs)
            with closing(done):
                for count in done:
                    self.tally["files merged"] += count
                    if self.stopping.is_set():
                        return False
        return True


def _all_of(taken: Sequence[Parcel], content: str) -> Scope:
    """United a few at a time, since each may name every resource."""
    scope = Scope.union([])
    for start in range(0, len(taken), _AT_ONCE):
        scope = Scope.union([scope, *(scope_in(p, content) for p in taken[start:][:_AT_ONCE])])
    return scope


def _scopes(commit: Commit, changed: Scope, groups: Scope, label: dict[str, Any]) -> list[Item]:
    return [
        scope_item(commit, "changed", changed, label),
        scope_item(commit, "groups", groups, label),
    ]


def _of_groups(table: Table) -> bool:
    return table.key == GROUP_HOURS.key


def _delivered_before(home: Home, instant: int) -> list[Path]:
    """Moving a file to done/ set its change time, whatever its modification time says."""
    paths = home.trays("collector").done.rglob("*")
    return [
        path for path in paths if not path.is_dir() and path.lstat().st_ctime_ns < instant * 1000
    ]
