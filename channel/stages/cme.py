"""The complex metric engine for one subchannel: from readings to samples, violations and hours."""

from typing import Any

from channel import tuning
from channel.engine import hours
from channel.engine.admit import admit
from channel.engine.legs import Legs
from channel.engine.rerun import close_before, rerun
from channel.faults import dispatches, receipts
from channel.faults.dispatches import Dispatch
from channel.intake import rereading
from channel.metrics.calendar import Calendar
from channel.metrics.frame import Frame
from channel.metrics.scope import Scope
from channel.spool import parcels
from channel.spool.commit import Commit
from channel.spool.parcels import Item, Parcel
from channel.stages.base import alike, passed_on
from channel.stages.inner import InnerStage, Replacement, batch_label
from channel.stages.replay import replay
from channel.store import parquet, plans, tiles
from channel.store.draft import Draft
from channel.store.staged import items_of, label_of, scope_item
from channel.store.tables import GAUGES, READINGS, VIOLATIONS
from channel.units import ALWAYS, HOUR, NEVER


class MetricEngine(InnerStage):
    def take(self) -> bool:
        taken = self._next()
        if not taken:
            return False
        self.begin([parcel for parcel, _ in taken])
        last, last_label = taken[-1]
        plan = plans.numbered(self.home, last_label["plan"])
        label = passed_on(last_label, [name for _, own in taken for name in own["sources"]])
        with Commit(self.home, self.name) as commit:
            draft = Draft(commit, last.shard)
            if label["horizon"] > ALWAYS:
                close_before(Legs(draft, plan, label), label["horizon"])
            heads: list[dict[str, Any]] = []
            changes, rows = [], 0
            for parcel, own in taken:
                batch = [draft.borrow(t, path) for t in READINGS for path in parcel.holding(t.name)]
                admitted = admit(draft, batch)
                changes.append(Scope.union(admitted.changed))
                counts: dict[str, Any] = {
                    "repeated": admitted.repeated,
                    "replaced": admitted.replaced,
                }
                heads.append(own | counts | {"stand_in": False})
                rows += sum(tile.rows for tile in batch)

            legs = Legs(draft, plan, label)
            replayed = 0
            if label["replay"] and not last_label.get("stand_in"):
                changed = replay(legs, *label["replay"])
                replayed = len(changed.compact().resources)
            else:
                changed = rerun(legs, changes)
            calendar = Calendar(plan.timezone)
            changed = changed.mapped(calendar.hour, calendar.hour_end)
            made = legs.results.for_loader + hours.resource_hours(draft, plan, changed, label)

            # Every batch gets its parcel. The last one carries the results of them all.
            sent = []
            for (parcel, _), head in zip(taken, heads, strict=True):
                scope = changed if parcel is last else Scope.union([])
                items = [scope_item(commit, "changed", scope, head)]
                if parcel is last:
                    items.append(
                        scope_item(commit, "covered", Scope.union(legs.results.covered), label)
                    )
                    items += items_of(made)
                parcels.send(commit, parcel.batch, parcel.shard, items)
                extras = {key: head.get(key) for key in ("repeated", "replaced", "lost")}
                since = taken[0][0].batch
                sent.append(
                    Dispatch(parcel.batch, parcel.shard, since, scope.first, scope.last, extras)
                )
            dispatches.record(commit, sent)
            self.finish(commit, [parcel for parcel, _ in taken])
        self.tally["readings"] += rows
        self.tally["resources replayed"] += replayed
        self.tally["repeats"] += sum(head["repeated"].total() for head in heads)
        self.tally["corrections"] += sum(head["replaced"].total() for head in heads)
        self.tally["violations"] += sum(tile.rows for tile in made if tile.table is VIOLATIONS)
        return True

    def remake(self, commit: Commit, parcel: Parcel) -> Replacement:
        receipt = receipts.read(self.home, parcel.batch, parcel.shard.of)
        if receipt is None:
            return self.stand_in(commit, parcel)
        plan = plans.numbered(self.home, receipt.label["plan"])
        parts, lost = rereading.share(commit, plan, receipt, parcel.shard)
        label = receipt.label_for(parcel.shard) | {"lost": lost}
        made = [t for part in parts for t in tiles.write(commit, *part, parcel.shard, label)]
        items = items_of(made) or [_no_readings(commit, label)]
        if not lost:
            return Replacement(items)
        gone = "Some of its raw files are gone or changed. Any others were loaded."
        return Replacement(items, f"{gone} {_deliver_again(receipt, lost)}")

    def stand_in(self, commit: Commit, parcel: Parcel) -> Replacement:
        receipt = receipts.read(self.home, parcel.batch, parcel.shard.of)
        label = batch_label(self.home, parcel, parcel.shard)
        ledger = receipt.label["ledger"] if receipt else []
        lost = [entry["id"] for entry in ledger if entry["latest"] < NEVER]
        items = [_no_readings(commit, label | {"lost": lost, "stand_in": True})]
        if receipt is None:
            advice = "Its receipt is gone. Deliver again the raw files that `files` does not list."
        elif label["replay"]:
            advice = "It was a replay. Run `channel replay` again."
        else:
            advice = _deliver_again(receipt, lost) if lost else "It held no readings."
        return Replacement(items, advice)

    def _next(self) -> list[tuple[Parcel, dict[str, Any]]]:
        """The oldest parcels that were cut alike, with their labels. After a large one, one that
        only brings later hours waits: it gains nothing from being taken along."""
        taken: list[tuple[Parcel, dict[str, Any]]] = []
        rows, reached = 0, ALWAYS
        for parcel in self.waiting()[: tuning.STEP_BATCHES]:
            parcel.verify()
            label = label_of(parcel)
            groups = [g for item in parcel.items for g in parquet.read_footer(item.path).groups]
            is_later = min((g.first for g in groups), default=NEVER) // HOUR > reached // HOUR
            if taken and (
                parcel.shard != taken[0][0].shard
                or not alike(label, taken[0][1])
                or (is_later and rows > tuning.BATCH_ROWS // 2)
            ):
                break
            taken.append((parcel, label))
            rows = sum(group.rows for group in groups)
            reached = max([reached, *(group.last for group in groups)])
        return taken


def _no_readings(commit: Commit, label: dict[str, Any]) -> Item:
    path = commit.aside()
    parquet.write(path, GAUGES, Frame.empty(), label)
    return Item(GAUGES.name, path)


def _deliver_again(receipt: receipts.Receipt, lost: list[int]) -> str:
    paths = "".join(f"\n    {e['path']}" for e in receipt.label["ledger"] if e["id"] in lost)
    return f"Deliver these raw files again, and then any later ones that correct them:\n{paths}"
