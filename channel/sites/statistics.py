"""A preaggregator's statistics: of aggregates (rows), keys (series) and paths (resources)."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from channel.metrics import runs
from channel.metrics.frame import NO_NAMES, Frame
from channel.metrics.merging import merge
from channel.metrics.scope import Scope
from channel.spool.commit import Commit
from channel.spool.home import Home
from channel.spool.parcels import WHOLE
from channel.store import parquet, slices, tiles
from channel.store.snapshot import Snapshot
from channel.store.tables import READINGS, RESOURCE_HOURLY, SERIES
from channel.store.tiles import Tile
from channel.units import now

HEADINGS = {
    "read": "read",
    "before": "written before preaggregation",
    "after": "written after preaggregation",
    "held": "held",
    "to_collect": "waiting to be collected",
    "to_trim": "waiting to be trimmed",
}


class Counts(NamedTuple):
    aggregates: int = 0
    keys: int = 0
    paths: int = 0

    @staticmethod
    def of(series: Frame, rows: int) -> "Counts":
        return Counts(
            rows, len(series.starts), int(np.count_nonzero(runs.changes(series.resource)))
        )

    @staticmethod
    def total(parts: Iterable[Iterable[int]]) -> "Counts":
        return Counts(*map(sum, zip(*parts, strict=True)))


def line(counts: dict[str, Counts]) -> str:
    parts = (f"{HEADINGS[key]} {'/'.join(map(str, counts[key]))}" for key in HEADINGS)
    return "aggregates/keys/paths: " + ", ".join(parts)


def note_series(commit: Commit, site: Home, changed: Scope) -> None:
    """Keep, for every series, when a reading last changed its hours."""
    found = Snapshot(site).covering([RESOURCE_HOURLY], changed)
    parts = [_series(site)]
    for part in slices.by_resource(found, changed):
        rows = tiles.read(RESOURCE_HOURLY, found, part, ())
        parts.append(rows.at(rows.starts, np.full(len(rows.starts), now())))
    series = merge(parts)
    path = commit.aside()
    parquet.write(path, SERIES, series.take(series.lasts))
    commit.put(path, _path(site))


def read_and_held(site: Home, readings: int, since: int) -> tuple[Counts, Counts]:
    series = _series(site)
    held = sum(tile.rows for tile in Snapshot(site).tiles(READINGS))
    return Counts.of(series.where(series.time >= since), readings), Counts.of(series, held)


def _series(site: Home) -> Frame:
    if not _path(site).exists():
        return parquet.no_frame(SERIES, NO_NAMES)
    return Tile.staged(SERIES, _path(site), WHOLE).whole()


def _path(site: Home) -> Path:
    return site.store / "_backlog" / "series.parquet"
