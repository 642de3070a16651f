"""The daily loader: the daily tables, and keeping the store compact."""

from typing import Any

from channel.engine import summaries
from channel.metrics.scope import Scope
from channel.spool.commit import Commit, observe
from channel.stages.base import Stage, label_of, scope_in
from channel.store import compaction, plans
from channel.store.draft import Draft
from channel.store.snapshot import Snapshot
from channel.store.tables import STORED

# Bounds the files that one step holds open.
_STEP_PARCELS = 512


class DailyLoader(Stage):
    def work(self) -> bool:
        return self._summarise() or self._compact()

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
            summaries.resource_days(draft, plan, changed)
            summaries.group_days(draft, plan, groups)
            commit.remember({"newest": label["newest"], "compact": False})
            self.finish(commit, taken)
        self.tally.update(draft.loaded)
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
