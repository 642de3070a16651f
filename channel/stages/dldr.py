"""The daily loader: days, weeks and months, retention, and keeping the store compact."""

from pathlib import Path
from typing import Any

from channel.engine import periods, retention
from channel.metrics.scope import Scope
from channel.spool.commit import Commit, observe
from channel.spool.home import Home
from channel.stages.base import Stage, label_of, scope_in
from channel.store import compaction, plans
from channel.store.draft import Draft
from channel.store.snapshot import Snapshot
from channel.store.tables import STORED
from channel.units import now

# Bounds the files that one step holds open.
_STEP_PARCELS = 512


class DailyLoader(Stage):
    def work(self) -> bool:
        return self._summarise() or self._purge() or self._compact()

    def _summarise(self) -> bool:
        taken = []
        label: dict[str, Any] = {}
        changed = groups = Scope.union([])
        for parcel in self.waiting()[:_STEP_PARCELS]:
            parcel.verify()
            own = label_of(parcel)
            if label and own["plan"] != label["plan"]:
                break
            label = own
            taken.append(parcel)
            changed = Scope.union([changed, scope_in(parcel, "changed")])
            groups = Scope.union([groups, scope_in(parcel, "groups")])
        if not taken:
            return False
        plan = plans.numbered(self.home, label["plan"])
        with Commit(self.home, self.name) as commit:
            draft = Draft(commit)
            periods.resource_periods(draft, plan, changed)
            periods.group_periods(draft, plan, groups)
            commit.remember(
                {"newest": label["newest"], "horizon": label["horizon"], "compact": False}
            )
            self.finish(commit, taken)
        self.tally.update(draft.loaded)
        return True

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
        snapshot = Snapshot(self.home)
        for listed in observe(self.home, lambda: [snapshot.listed(table) for table in STORED]):
            for old, packed in compaction.due(listed, memory["newest"]):
                # Each merge is a commit of its own, so a conflict with another stage wastes little.
                with Commit(self.home, self.name) as commit:
                    compaction.merge_tiles(Draft(commit), old, packed)
                    commit.finish()
                self.tally["files merged"] += len(old)
                if self.stopping.is_set():
                    return True
        with Commit(self.home, self.name) as commit:
            commit.remember(memory | {"compact": True})
            self.finish(commit)
        return True


def _delivered_before(home: Home, instant: int) -> list[Path]:
    """Moving a file to done/ set its change time, whatever its modification time says."""
    paths = home.trays("collector").done.rglob("*")
    return [
        path for path in paths if not path.is_dir() and path.lstat().st_ctime_ns < instant * 1000
    ]
