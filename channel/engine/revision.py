"""A subchannel's or a site's parcel: new rows, and the stretches in which they replace the old."""

from dataclasses import dataclass
from typing import Any

from channel.engine.legs import intervals_ending_in
from channel.metrics.ewma import TIERS
from channel.metrics.scope import Scope
from channel.spool.parcels import Parcel
from channel.store.draft import Draft
from channel.store.staged import scope_in
from channel.store.tables import EWMA, FILES, RESOURCE_HOURLY, SITE_HOURS, VIOLATIONS
from channel.units import NEVER


@dataclass(frozen=True)
class Revision:
    parcel: Parcel
    changed: Scope  # hours
    covered: Scope  # violations, by their ends
    history: Scope  # EWMA rows, by their intervals' ends
    until: int = NEVER  # violations that start from here on are not revised

    @staticmethod
    def of(parcel: Parcel, label: dict[str, Any]) -> "Revision":
        until = label["replay"][1] if label["replay"] else NEVER
        covered = scope_in(parcel, "covered")
        return Revision(parcel, scope_in(parcel, "changed"), covered, covered, until)

    def load(self, draft: Draft) -> None:
        draft.shard = self.parcel.shard
        draft.delete(RESOURCE_HOURLY, self.changed)
        draft.delete(SITE_HOURS, self.changed)
        draft.delete(VIOLATIONS, self.covered, lambda old: old["started"] < self.until, ["started"])
        for tier in TIERS:
            draft.delete(EWMA[tier.name], intervals_ending_in(self.history, tier))
        for table in (RESOURCE_HOURLY, VIOLATIONS, *EWMA.values(), FILES):
            draft.load(draft.borrow(table, path) for path in self.parcel.holding(table.name))
