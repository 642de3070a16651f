"""The size and span of each table, from the names of its files."""

import shutil

import pyarrow as pa

from channel.reporting.views import VIEWS
from channel.store.snapshot import Snapshot
from channel.store.tables import INSTANT
from channel.units import NEVER

_SCHEMA = pa.schema(
    {
        "table_name": pa.string(),
        "rows": pa.int64(),
        "files": pa.int64(),
        "bytes": pa.int64(),
        "earliest": INSTANT,
        "latest": INSTANT,
        "free_bytes": pa.int64(),
    }
)


def table_stats(snapshot: Snapshot) -> pa.Table:
    """Call this inside `observe`."""
    free = shutil.disk_usage(snapshot.home.root).free
    rows = []
    for name, view in VIEWS.items():
        tiles = [tile for table in view.sources for tile in snapshot.listed(table)]
        dated = [tile for tile in tiles if tile.last < NEVER]
        rows.append(
            {
                "table_name": name,
                "rows": sum(tile.rows for tile in tiles),
                "files": len(tiles),
                "bytes": sum(tile.path.stat().st_size for tile in tiles),
                "earliest": min((tile.first for tile in dated), default=None),
                "latest": max((tile.last for tile in dated), default=None),
                "free_bytes": free,
            }
        )
    return pa.Table.from_pylist(rows, _SCHEMA)
