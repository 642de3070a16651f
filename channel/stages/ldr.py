"""The hourly loader: brings the subchannels in step, and loads the hourly tables."""

from dataclasses import dataclass
from itertools import groupby
from typing import Any

from channel import tuning
from channel.engine import hours, ledger
from channel.engine.legs import intervals_ending_in
from channel.metrics.ewma import TIERS
from channel.metrics.scope import Scope
from channel.spool import parcels
from channel.spool.commit import Commit
from channel.spool.parcels import WHOLE, Parcel
from channel.stages.base import Stage, alike, label_of, passed_on, scope_in, scope_item
from channel.store import plans
from channel.store.draft import Draft
from channel.store.tables import EWMA, FILES, RESOURCE_HOURLY, VIOLATIONS
from channel.units import NEVER


class HourlyLoader(Stage):
    def work(self) -> bool:
        taken = self._ready()
        if not taken:
            return False
        labels = [label for _, label in taken]
        plan = plans.numbered(self.home, labels[-1]["plan"])
        sources = [
            name for parcel, own in taken if parcel.shard.number == 1 for name in own["sources"]
        ]
        label = passed_on(labels[-1], sources)
        with Commit(self.home, self.name) as commit:
            draft = Draft(commit)
            revisions = [_Revision.of(parcel, own) for parcel, own in taken]
            covered = Scope.union(revision.covered for revision in revisions if plan.receivers)
            before = draft.read(VIOLATIONS, covered)
            for revision in revisions:
                revision.load(draft)
            draft.shard = WHOLE
            if len(covered):
                from channel import alerts  # only a plan with receivers pays for the import

                after = draft.read(VIOLATIONS, covered)
                alerts.record(
                    commit,
                    plan,
                    before,
                    after,
                    label["batch"],
                    label["newest"],
                    bool(label["replay"]),
                )
            draft.add(draft.write(FILES, ledger.file_rows(labels)))

            changed = Scope.union(revision.changed for revision in revisions).compact()
            hours.note_resources(draft, changed)
            groups = hours.groups_of(plan, changed)
            if label["replay"]:
                groups = Scope.union([groups, hours.stored_groups(draft, changed)])
            hours.group_hours(draft, plan, groups)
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
            if ready and not alike(labelled[0][1], ready[0][1]):
                break
            ready += labelled
        return ready


@dataclass(frozen=True)
class _Revision:
    """A subchannel's parcel: new rows, and the stretches in which they replace the old."""

    parcel: Parcel
    changed: Scope
    covered: Scope
    until: int  # violations that start from here on are not revised

    @staticmethod
    def of(parcel: Parcel, label: dict[str, Any]) -> "_Revision":
        until = label["replay"][1] if label["replay"] else NEVER
        return _Revision(parcel, scope_in(parcel, "changed"), scope_in(parcel, "covered"), until)

    def load(self, draft: Draft) -> None:
        draft.shard = self.parcel.shard
        draft.delete(RESOURCE_HOURLY, self.changed)
        draft.delete(VIOLATIONS, self.covered, lambda old: old["started"] < self.until, ["started"])
        for tier in TIERS:
            draft.delete(EWMA[tier.name], intervals_ending_in(self.covered, tier))
        for table in (RESOURCE_HOURLY, VIOLATIONS, *EWMA.values()):
            draft.load(draft.borrow(table, path) for path in self.parcel.holding(table.name))
