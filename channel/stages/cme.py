"""The complex metric engine for one subchannel: from readings to samples, violations and hours."""

from itertools import takewhile
from typing import Any

from channel import tuning
from channel.engine import hours, marks
from channel.engine.admit import admit
from channel.engine.legs import Legs
from channel.engine.rerun import close_before, rerun
from channel.metrics.calendar import Calendar
from channel.metrics.scope import Scope
from channel.spool import parcels
from channel.spool.commit import Commit
from channel.spool.parcels import Parcel
from channel.stages.base import Stage, alike, items_of, label_of, passed_on, scope_item
from channel.store import plans
from channel.store.draft import Draft
from channel.store.tables import READINGS, VIOLATIONS
from channel.units import ALWAYS, DAY


class MetricEngine(Stage):
    def work(self) -> bool:
        taken = self._next()
        if not taken:
            return False
        last, last_label = taken[-1]
        plan = plans.numbered(self.home, last_label["plan"])
        label = passed_on(last_label, [name for _, own in taken for name in own["sources"]])
        with Commit(self.home, self.name) as commit:
            draft = Draft(commit, last.shard)
            if label["horizon"] > ALWAYS:
                close_before(Legs(draft, plan, label), label["horizon"])
            changes, heads, rows = [], [], 0
            for parcel, own in taken:
                batch = [draft.borrow(t, path) for t in READINGS for path in parcel.holding(t.name)]
                admitted = admit(draft, batch)
                changes.append(Scope.union(admitted.changed))
                heads.append(own | {"repeated": admitted.repeated, "replaced": admitted.replaced})
                rows += sum(tile.rows for tile in batch)

            legs = Legs(draft, plan, label)
            changed = _replay(legs, *label["replay"]) if label["replay"] else rerun(legs, changes)
            calendar = Calendar(plan.timezone)
            changed = changed.mapped(calendar.hour, calendar.hour_end)
            tiles = legs.results.for_loader + hours.resource_hours(draft, plan, changed, label)

            # Every batch gets its parcel. The last one carries the results of them all.
            for (parcel, _), head in zip(taken, heads, strict=True):
                items = [
                    scope_item(
                        commit, "changed", changed if parcel is last else Scope.union([]), head
                    )
                ]
                if parcel is last:
                    items.append(
                        scope_item(commit, "covered", Scope.union(legs.results.covered), label)
                    )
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
        return list(
            takewhile(
                lambda one: one[0].shard == waiting[0].shard and alike(one[1], labelled[0][1]),
                labelled,
            )
        )


def _replay(legs: Legs, start: int, end: int) -> Scope:
    """Rerun every resource over a range. Gives where its aggregates must be made again."""
    legs.until = end
    spans = marks.spans(legs.draft)
    rerun(legs, [spans.clipped(start, end)])
    # Under another time zone, old rows may lie a little beyond the readings.
    return spans.mapped(lambda first: first - 2 * DAY, lambda last: last + 2 * DAY).clipped(
        start, end
    )
