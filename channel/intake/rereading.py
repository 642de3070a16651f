"""A subchannel's share of a batch, read again from the raw files that its receipt names."""

import os
from itertools import islice
from pathlib import Path
from typing import Any

from channel.faults.receipts import Receipt
from channel.formats import KeyMemo
from channel.intake import batches, delivery, sorting
from channel.intake.arrivals import Arrival
from channel.intake.clashes import Clashes
from channel.intake.delivery import Delivery
from channel.metrics.calendar import Calendar
from channel.metrics.frame import Frame
from channel.plan.model import Plan
from channel.spool.commit import Commit
from channel.spool.parcels import Shard
from channel.store.tables import Table
from channel.units import NEVER


def share(
    commit: Commit, plan: Plan, receipt: Receipt, shard: Shard
) -> tuple[list[tuple[Table, Frame]], list[int]]:
    """The rows, and the ids of the files that are gone or no longer what they were."""
    group, lost, memo = [], [], KeyMemo()
    trays = commit.home.trays("collector")
    for entry, (relative, name) in zip(receipt.label["ledger"], receipt.files, strict=True):
        if entry["latest"] == NEVER:
            continue
        # A file that grew may be back in do/.
        for path in filter(Path.is_file, (trays.done / name, trays.do / relative)):
            arrival = _as_it_was(commit, path, relative, entry["bytes"], entry["modified"])
            if one := _read(commit, plan, receipt, arrival, entry, memo):
                group.append(one)
                break
        else:
            lost.append(entry["id"])
    if not group:
        return [], lost
    piece = next(islice(batches.pieces(group, Calendar(plan.timezone)), receipt.piece, None), [])
    if not lost and sum(map(len, piece)) != receipt.readings:
        return [], [one.id for one in group]
    parts = sorting.Sorter().cut(plan, piece, shard.of).items()
    own = [(table, rows) for (owner, table), rows in parts if owner == shard]
    return [(table, Clashes().removed_from(rows)) for table, rows in own], lost


def _as_it_was(commit: Commit, path: Path, relative: str, size: int, modified: int) -> Arrival:
    """A copy with the size, name and time that the file had, which its readings may take."""
    folder = commit.aside()
    folder.mkdir()
    copy = folder / os.path.basename(relative)
    with path.open("rb") as source, copy.open("wb") as target:
        while block := source.read(min(size - target.tell(), 1 << 20)):
            target.write(block)
    os.utime(copy, ns=(modified * 1000,) * 2)
    return Arrival(copy, copy.stat(), relative)


def _read(
    commit: Commit,
    plan: Plan,
    receipt: Receipt,
    arrival: Arrival,
    entry: dict[str, Any],
    memo: KeyMemo,
) -> Delivery | None:
    # Rows that lay in the future the first time stay out, whatever the clock says now.
    one = delivery.unread(arrival, entry["id"], plan, receipt.horizon, memo, commit)
    one.ceiling = entry["latest"]
    one.read()
    arrival.path.unlink()
    return one if not one.error and one.raw.checksum == entry["checksum"] else None
