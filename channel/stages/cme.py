"""The complex metric engine for one subchannel: repeats, rates, thresholds and hourly figures."""

from itertools import takewhile
from typing import Any

from channel import tuning
from channel.engine import summaries
from channel.engine.admit import admit
from channel.engine.rerun import rerun
from channel.metrics.calendar import Calendar
from channel.metrics.scope import Scope
from channel.spool import parcels
from channel.spool.commit import Commit
from channel.spool.parcels import Parcel
from channel.stages.base import Stage, items_of, label_of, scope_item
from channel.store import plans
from channel.store.draft import Draft
from channel.store.tables import READINGS, VIOLATIONS


class MetricEngine(Stage):
    def work(self) -> bool:
        taken = self._next()
        if not taken:
            return False
        last, last_label = taken[-1]
        plan = plans.numbered(self.home, last_label["plan"])
        calendar = Calendar(plan.timezone)
        label = {key: last_label[key] for key in ("batch", "plan", "newest")}
        label["sources"] = [name for _, own in taken for name in own["sources"]]
        with Commit(self.home, self.name) as commit:
            draft = Draft(commit, last.shard)
            changes, heads, rows = [], [], 0
            for parcel, own in taken:
                batch = [draft.borrow(t, path) for t in READINGS for path in parcel.holding(t.name)]
                admitted = admit(draft, batch)
                changes.append(Scope.union(admitted.changed))
                heads.append(own | {"repeated": admitted.repeated, "replaced": admitted.replaced})
                rows += sum(tile.rows for tile in batch)

            result = rerun(draft, plan, changes, label)
            hours = Scope.union(s.mapped(calendar.hour, calendar.hour_end) for s in result.changed)
            tiles = result.for_loader + summaries.resource_hours(draft, plan, hours, label)

            # Every batch gets its parcel. The last one carries the results of them all.
            for (parcel, _), head in zip(taken, heads, strict=True):
                items = [
                    scope_item(
                        commit, "changed", hours if parcel is last else Scope.union([]), head
                    )
                ]
                if parcel is last:
                    items.append(scope_item(commit, "covered", Scope.union(result.covered), label))
                    items += items_of(tiles)
                parcels.send(commit, parcel.batch, parcel.shard, items)
            self.finish(commit, [parcel for parcel, _ in taken])
        self.tally["readings"] += rows
        self.tally["repeats"] += sum(head["repeated"].total() for head in heads)
        self.tally["corrections"] += sum(head["replaced"].total() for head in heads)
        self.tally["violations"] += sum(tile.rows for tile in tiles if tile.table is VIOLATIONS)
        return True

    def _next(self) -> list[tuple[Parcel, dict[str, Any]]]:
        """The oldest parcels that were cut alike, with their labels."""
        waiting = self.waiting()[: tuning.STEP_BATCHES]
        for parcel in waiting:
            parcel.verify()
        labelled = [(parcel, label_of(parcel)) for parcel in waiting]
        cuts = [(parcel.shard, label["plan"]) for parcel, label in labelled]
        return labelled[: len(list(takewhile(lambda cut: cut == cuts[0], cuts)))]
