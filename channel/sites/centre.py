"""The ldr's side of many sites: loading summaries, and noting how far each source has reported."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from channel import parallel
from channel.engine.revision import Revision
from channel.metrics import aggregates
from channel.metrics.calendar import Calendar
from channel.plan.model import Plan
from channel.sites import mail
from channel.sites.backlog import Backlog
from channel.spool import parcels
from channel.spool.commit import Commit
from channel.store import slices, tiles
from channel.store.draft import Draft
from channel.store.staged import label_of
from channel.store.tables import RESOURCE_HOURLY, SITE_HOURS
from channel.store.tiles import Tile
from channel.units import ALWAYS, NEVER

# A site hears of a refusal within a round or two, long before this many more.
_REFUSALS_KEPT = 1_000


class Sources:
    """The ldr's record of its sources, as one commit changes it."""

    def __init__(self, commit: Commit, plan: Plan) -> None:
        self._commit, self._plan = commit, plan
        self._before = commit.home.memory(mail.SOURCES)
        self._reported: dict[str, int] = dict(self._before.get("reported", {}))
        self._sites: dict[str, Any] = dict(self._before.get("sites", {}))

    def note_files(self, labels: Sequence[dict[str, Any]]) -> None:
        """A canister's files are in a sub-folder with its name. Any other is the source ""."""
        canisters = {canister.name for canister in self._plan.canisters}
        for entry in (entry for label in labels for entry in label["ledger"]):
            folder, slash, _ = entry["name"].partition("/")
            if entry["latest"] < NEVER:
                self._note(folder if slash and folder in canisters else "", entry["latest"])

    def take_summary(self, site: str, number: int, horizon: int) -> Revision | None:
        """A summary's revision. None if it is refused, and the site must make another.

        It is refused if it is damaged, or was made while the site had other canisters: their new
        owner may already have sent newer rows.
        """
        folder = mail.at_centre(self._commit.home, site).output
        found = [p for p in parcels.waiting(self._commit.home, folder) if p.batch == number]
        for item in (item for parcel in found for item in parcel.items):
            self._commit.remove(item.path)
        label = label_of(found[0]) if found and found[0].is_sound() else None
        refused = self._sites.get(site, {}).get("refused", [])
        if label is None or label["tenures"] != self._plan.tenures_of(site):
            self._sites[site] = {"through": number, "refused": [*refused, number][-_REFUSALS_KEPT:]}
            return None
        self._sites[site] = {"through": number, "refused": refused}
        for canister, latest in label["reported"].items():
            self._note(canister, latest)
        scopes = Backlog.of(found[0])
        # Behind the horizon, the rest of the day is gone, so no aggregate may be made again.
        changed = scopes.changed.clipped(start=horizon)
        return Revision(found[0], changed, scopes.covered, scopes.history)

    def save(self) -> None:
        record = {"reported": self._reported, "sites": self._sites}
        if record != self._before:
            path = self._commit.home.memory_path(mail.SOURCES)
            self._commit.put_bytes(json.dumps(record).encode(), path)

    def _note(self, source: str, latest: int) -> None:
        self._reported[source] = max(self._reported.get(source, ALWAYS), latest)


def load_hours(draft: Draft, plan: Plan, revision: Revision) -> None:
    """Add a summary's hours, and the rows of `resource_hourly` that they make."""
    calendar = Calendar(plan.timezone)
    sent = [draft.borrow(SITE_HOURS, path) for path in revision.parcel.holding(SITE_HOURS.name)]
    draft.add(replace(tile, packed=True) for tile in sent)

    def hourly(job: tuple[list[Tile], Any]) -> list[Tile]:
        rows = tiles.read(SITE_HOURS, *job, ("count", "sum", "min", "max", "increase"))
        hours = aggregates.rolled_up(rows, calendar.hour(rows.time))
        return draft.write(RESOURCE_HOURLY, aggregates.published(hours))

    for new in parallel.each(hourly, slices.of(sent, revision.changed, calendar.hour)):
        draft.load(new)
