"""A summary: a parcel with everything that the centre's tables need of some stretches of a site."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from channel import parallel
from channel.engine.legs import intervals_ending_in
from channel.metrics import aggregates, runs
from channel.metrics.calendar import Calendar
from channel.metrics.ewma import TIERS
from channel.metrics.frame import Frame
from channel.metrics.merging import merge
from channel.metrics.scope import Scope
from channel.plan.model import Plan
from channel.plan.profiles import profiles_of
from channel.sites.backlog import Backlog
from channel.sites.statistics import Counts
from channel.spool.commit import Commit
from channel.spool.home import Home
from channel.spool.parcels import WHOLE, Item
from channel.store import slices, tables, tiles
from channel.store.compaction import keys_in
from channel.store.samples import read_samples
from channel.store.snapshot import Snapshot
from channel.store.staged import items_of, scope_item
from channel.store.tables import Table
from channel.store.tiles import Tile


def summary(
    commit: Commit, site: Home, plan: Plan, backlog: Backlog, files: Frame, label: dict[str, Any]
) -> tuple[list[Item], Counts, Counts]:
    """The parcel's files, written aside; what it stands for; and what it holds."""
    store, calendar = Snapshot(site), Calendar(plan.timezone)

    def written(table: Table, rows: Frame) -> list[Tile]:
        return tiles.write(commit, table, rows, WHOLE, packed=True)

    def hours(job: tuple[list[Tile], Scope]) -> tuple[list[Tile], Frame]:
        profiles = profiles_of(plan, job[1].resources)
        parts = [aggregates.pieces(samples, calendar, profiles) for samples in read_samples(*job)]
        if not parts:
            return [], Frame.empty(count=np.zeros(0, np.int64))
        rows = merge(parts)
        return written(tables.SITE_HOURS, rows), rows.at(
            rows.starts, count=np.add.reduceat(rows["count"], rows.starts)
        )

    found = store.covering(tables.SAMPLES, backlog.changed)
    results = parallel.each(hours, slices.of(found, backlog.changed, calendar.hour))
    made = [tile for new, _ in results for tile in new]
    series = merge([Frame.empty(count=np.zeros(0, np.int64)), *(totals for _, totals in results)])

    copies = {tables.VIOLATIONS: backlog.covered}
    copies |= {tables.EWMA[t.name]: intervals_ending_in(backlog.history, t) for t in TIERS}
    for table, scope in copies.items():
        for rows in _slices_of(store, table, scope):
            made += written(table, rows)
    made += written(tables.FILES, files)

    before = Counts.of(series, int(series["count"].sum()))
    after = Counts.of(series, sum(tile.rows for tile in made))
    scopes = [
        scope_item(commit, name, scope, label | {"holds": after}, packed=True)
        for name, scope in vars(backlog).items()
        if len(scope) or name == "changed"
    ]
    return scopes + items_of(made), before, after


def troubled_files(site: Home, since: int) -> Frame:
    """The rows of `files` that someone at the centre should see: those with anything set aside."""
    found = Snapshot(site).tiles([tables.FILES], since)
    rows = tiles.read(tables.FILES, found, Scope.between(keys_in(found), since))
    return rows.where(
        (rows["rejected"] > 0) | rows["error"].is_valid().to_numpy(zero_copy_only=False)
    )


def resources_by(site: Home, chosen: Callable[[str], bool]) -> Scope:
    """The resources with readings from the chosen canisters, over the time of all they have."""
    store = Snapshot(site)
    ledger = store.tiles([tables.FILES])
    files = tiles.read(tables.FILES, ledger, Scope.between(keys_in(ledger)), ["id"])
    wanted = np.array(
        [chosen(name.partition("/")[0]) for name in files.resources.to_pylist()], bool
    )
    ids = files["id"][wanted[files.resource]]
    found = Scope.union([])
    for tile in store.tiles(tables.READINGS) if len(ids) else ():
        rows = tile.whole(["file"])
        theirs = rows.resource[np.isin(rows["file"], ids)]
        names = rows.resources.take(theirs[runs.changes(theirs)])
        found = Scope.union([found, Scope.between(names)])
    marks = store.read(tables.MARKS, found)
    return Scope.of(
        marks.resources, marks.series.resource, marks.time[marks.starts], marks.time[marks.lasts]
    ).compact()


def _slices_of(store: Snapshot, table: Table, scope: Scope) -> Iterator[Frame]:
    found = store.covering([table], scope)
    return (tiles.read(table, found, part) for part in slices.by_resource(found, scope))
