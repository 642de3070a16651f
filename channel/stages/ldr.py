"""The hourly loader: brings the subchannels in step, and loads the hourly tables."""

from itertools import groupby
from typing import Any

from channel import tuning
from channel.engine import hours, ledger, retention
from channel.engine.revision import Revision
from channel.faults import dispatches
from channel.faults.dispatches import Dispatch
from channel.metrics.scope import Scope
from channel.sites import centre
from channel.spool import parcels
from channel.spool.commit import Commit
from channel.spool.parcels import WHOLE, Parcel
from channel.stages import recompute
from channel.stages.base import alike, passed_on
from channel.stages.inner import InnerStage, Replacement, batch_label, replay_advice
from channel.store import plans
from channel.store.draft import Draft
from channel.store.staged import label_of, scope_item
from channel.store.tables import FILES, VIOLATIONS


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
            revisions = [Revision.of(parcel, own) for parcel, own in taken]
            record, sent_in = centre.Sources(commit, plan), None
            record.note_files(labels)
            if summary := labels[-1].get("summary"):
                site, number = summary
                sent_in = record.take_summary(
                    site, number, retention.first_open_day(plan, label["horizon"])
                )
                revisions += [sent_in] if sent_in else []
            record.save()
            covered = Scope.union(revision.covered for revision in revisions if plan.receivers)
            before = draft.read(VIOLATIONS, covered)
            for revision in revisions:
                revision.load(draft)
            draft.shard = WHOLE
            if sent_in:
                centre.load_hours(draft, plan, sent_in)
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
            if label["replay"] or (sent_in and label_of(sent_in.parcel)["replayed"]):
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
