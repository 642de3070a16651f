"""The hourly loader: brings the subchannels in step, and loads the hourly tables."""

from dataclasses import dataclass
from itertools import groupby
from typing import Any

from channel import tuning
from channel.engine import hours, ledger
from channel.engine.legs import intervals_ending_in
from channel.faults import dispatches
from channel.faults.dispatches import Dispatch
from channel.metrics.ewma import TIERS
from channel.metrics.scope import Scope
from channel.spool import parcels
from channel.spool.commit import Commit
from channel.spool.parcels import WHOLE, Parcel
from channel.stages import recompute
from channel.stages.base import alike, label_of, passed_on, scope_in, scope_item
from channel.stages.inner import InnerStage, Replacement, batch_label, replay_advice
from channel.store import plans
from channel.store.draft import Draft
from channel.store.tables import EWMA, FILES, RESOURCE_HOURLY, VIOLATIONS
from channel.units import NEVER


class HourlyLoader(InnerStage):
    def take(self) -> bool:
        taken = self._ready()
        if not taken:
            return False
        self.begin([parcel for parcel, _ in taken])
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
            draft.add(draft.write(FILES, ledger.file_rows(_with_losses(labels))))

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
            since = taken[0][0].batch
            sent = Dispatch(label["batch"], WHOLE, since, changed.first, changed.last, {})
            dispatches.record(commit, [sent])
            self.finish(commit, [parcel for parcel, _ in taken])
        self.tally["batches"] += len({parcel.batch for parcel, _ in taken})
        self.tally.update(draft.loaded)
        return True

    def remake(self, commit: Commit, parcel: Parcel) -> Replacement:
        sent, label = self._as_sent(parcel)
        return recompute.results(commit, sent, label) if sent else self.stand_in(commit, parcel)

    def stand_in(self, commit: Commit, parcel: Parcel) -> Replacement:
        sent, label = self._as_sent(parcel)
        item = scope_item(commit, "changed", Scope.union([]), label | {"stand_in": True})
        return Replacement([item], replay_advice(self.home, sent))

    def _as_sent(self, parcel: Parcel) -> tuple[Dispatch | None, dict[str, Any]]:
        sent = dispatches.find(self.home, f"cme.{parcel.shard.number}", parcel.batch)
        extras = sent.extras if sent else {"repeated": {}, "replaced": {}}
        return sent, batch_label(self.home, parcel, parcel.shard) | extras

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


def _with_losses(labels: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A file counts as rejected in a batch of which any subchannel lost its share."""
    lost = {(own["batch"], file) for own in labels for file in own.get("lost") or ()}
    if not lost:
        return labels

    def amended(batch: int, entry: dict[str, Any]) -> dict[str, Any]:
        if (batch, entry["id"]) not in lost:
            return entry
        known = sum(
            own[outcome].get(str(entry["id"]), 0)
            for own in labels
            for outcome in ("repeated", "replaced")
            if own["batch"] == batch
        )
        error = f"Batch {batch} was set aside. Deliver the file again."
        return entry | {"rejected": entry["rows"] - entry["empty"] - known, "error": error}

    return [own | {"ledger": [amended(own["batch"], e) for e in own["ledger"]]} for own in labels]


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
