"""A batch as parcels: its label, its ledger of raw files, and its readings."""

from collections.abc import Sequence
from typing import Any

from channel import parallel
from channel.faults import receipts
from channel.faults.receipts import Receipt
from channel.intake import arrivals
from channel.intake.delivery import Delivery
from channel.metrics.frame import Frame
from channel.plan.model import Plan
from channel.spool import parcels
from channel.spool.commit import Commit
from channel.spool.parcels import Item, Shard
from channel.store import parquet, tiles
from channel.store.staged import items_of
from channel.store.tables import GAUGES, Table
from channel.store.tiles import Tile
from channel.units import ALWAYS, NEVER, now


def entry(one: Delivery, name: str, first: bool) -> dict[str, Any]:
    """A file's line in a batch's ledger. What never became a reading counts in its first."""
    empty, rejected, suspect = (one.empty, one.unreadable, one.suspect) if first else (0, 0, 0)
    return {
        "id": one.id,
        "name": one.arrival.name,
        "path": f"staging/{'failed' if one.error else 'done'}/{arrivals.as_text(name)}",
        "checksum": None if one.error else one.raw.checksum,
        "bytes": one.arrival.status.st_size,
        "modified": one.arrival.status.st_mtime_ns // 1000,
        "received": now(),
        "earliest": one.earliest,
        "latest": one.latest if one.readings else NEVER,
        "error": one.error and arrivals.as_text(one.error),
        "rows": empty + rejected,
        "empty": empty,
        "rejected": rejected,
        "suspect": suspect,
    }


def label(plan: Plan, memory: dict[str, Any], ledger: list[dict[str, Any]]) -> dict[str, Any]:
    return {
        "batch": memory["batch"],
        "plan": plan.number,
        "newest": min(memory["newest"], now()),
        "horizon": memory.get("horizon", ALWAYS),
        "replay": None,
        "sources": [entry["name"] for entry in ledger],
        "ledger": ledger,
    }


def send(
    commit: Commit,
    memory: dict[str, Any],
    parts: Sequence[tuple[Shard, Table, Frame]],
    receipt: Receipt,
) -> None:
    """A parcel for every subchannel, even an empty one: the loader waits for them all."""
    count = memory["subchannels"]
    receipts.keep(commit, receipt, count)
    labels = {Shard(n, count): receipt.label_for(Shard(n, count)) for n in range(1, count + 1)}

    def written(part: tuple[Shard, Table, Frame]) -> list[Tile]:
        shard, table, rows = part
        return tiles.write(commit, table, rows, shard, labels[shard])

    made = [tile for new in parallel.each(written, parts) for tile in new]
    for shard, own in labels.items():
        items = items_of([tile for tile in made if tile.shard == shard])
        if not items:
            items = [Item(GAUGES.name, commit.aside())]
            parquet.write(items[0].path, GAUGES, Frame.empty(), own)
        parcels.send(commit, memory["batch"], shard, items)
