"""The hourly loader: brings the subchannels in step, and loads the hourly tables."""

from itertools import groupby
from typing import Any

from channel import tuning
from channel.engine import ledger, summaries
from channel.metrics.scope import Scope
from channel.spool import parcels
from channel.spool.commit import Commit
from channel.spool.parcels import WHOLE, Parcel
from channel.stages.base import Stage, label_of, scope_in, scope_item
from channel.store import plans
from channel.store.draft import Draft
from channel.store.tables import FILES, RESOURCE_HOURLY, VIOLATIONS


class HourlyLoader(Stage):
    def work(self) -> bool:
        taken = self._ready()
        if not taken:
            return False
        labels = [label for _, label in taken]
        plan = plans.numbered(self.home, labels[-1]["plan"])
        label = {key: labels[-1][key] for key in ("batch", "plan", "newest")}
        label["sources"] = [
            name for p, own in taken if p.shard.number == 1 for name in own["sources"]
        ]
        with Commit(self.home, self.name) as commit:
            draft = Draft(commit)
            changed = Scope.union([_load(draft, parcel) for parcel, _ in taken]).compact()
            draft.shard = WHOLE
            draft.add(draft.write(FILES, ledger.file_rows(labels)))
            summaries.note_resources(draft, changed)
            groups = summaries.groups_of(plan, changed)
            summaries.group_hours(draft, plan, groups)
            items = [
                scope_item(commit, "changed", changed, label),
                scope_item(commit, "groups", groups, label),
            ]
            parcels.send(commit, label["batch"], WHOLE, items)
            self.finish(commit, [parcel for parcel, _ in taken])
        self.tally["batches"] += len({parcel.batch for parcel, _ in taken})
        self.tally.update(draft.loaded)
        return True

    def _ready(self) -> list[tuple[Parcel, dict[str, Any]]]:
        """The parcels of the oldest batches that every subchannel has delivered, under one plan."""
        ready: list[tuple[Parcel, dict[str, Any]]] = []
        for count, (_, found) in enumerate(groupby(self.waiting(), lambda parcel: parcel.batch)):
            parts = list(found)
            if len(parts) < parts[0].shard.of or count == 2 * tuning.STEP_BATCHES:
                break
            for parcel in parts:
                parcel.verify()
            labelled = [(parcel, label_of(parcel)) for parcel in parts]
            if ready and labelled[0][1]["plan"] != ready[0][1]["plan"]:
                break
            ready += labelled
        return ready


def _load(draft: Draft, parcel: Parcel) -> Scope:
    """Put a parcel's rows in place of those that they revise. Returns where samples changed."""
    draft.shard = parcel.shard
    changed, covered = scope_in(parcel, "changed"), scope_in(parcel, "covered")
    for table, scope in ((RESOURCE_HOURLY, changed), (VIOLATIONS, covered)):
        draft.replace(table, scope, [draft.borrow(table, p) for p in parcel.holding(table.name)])
    return changed
