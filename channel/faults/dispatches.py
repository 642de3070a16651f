"""Which parcels each stage is owed, so that one which has vanished whole is noticed too.

A CME, the ldr and the dldr each remember `batch`, the last that they took. The first two also
remember what they have `sent` that the next stage has not taken yet.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from channel.faults import receipts
from channel.spool import parcels
from channel.spool.commit import Commit, observe
from channel.spool.home import Home
from channel.spool.parcels import WHOLE, Parcel, Shard


class Dispatch(NamedTuple):
    """A parcel that was sent, and what it takes to make it again."""

    batch: int
    shard: Shard
    since: int  # it was made from the batches from this one to its own
    first: int  # the first and last instants that it changes
    last: int
    extras: dict[str, Any]  # what its label adds to the batch's


def record(commit: Commit, new: Sequence[Dispatch]) -> None:
    pending = [*unclaimed(commit.home, commit.stage), *new]
    commit.remember({"batch": new[-1].batch, "sent": pending})


def unclaimed(home: Home, sender: str) -> list[Dispatch]:
    taken = _last_taken(home, "dldr" if sender == "ldr" else "ldr")
    return [
        Dispatch(batch, Shard(*shard), *rest)
        for batch, shard, *rest in home.memory(sender).get("sent", ())
        if batch > taken
    ]


def find(home: Home, sender: str, batch: int) -> Dispatch | None:
    return next((sent for sent in unclaimed(home, sender) if sent.batch == batch), None)


def due(home: Home, stage: str) -> list[Parcel]:
    """A stage's parcels, oldest first. One that should be among them, and is not, has no files."""

    def look() -> list[Parcel]:
        found = {(p.batch, p.shard): p for p in parcels.listed(home.trays(stage).do)}
        for sender, owed in _owed(home, stage).items():
            if absent := [key for key in owed if key not in found]:
                # Nothing may overtake a parcel that the fte has yet to carry.
                behind = parcels.listed(home.trays(sender).output)
                for batch, shard in absent:
                    if not any(p.batch <= batch and p.shard.number == shard.number for p in behind):
                        found[batch, shard] = Parcel(batch, shard, (), 1)
        return [found[key] for key in sorted(found)]

    return observe(home, look)


def _owed(home: Home, stage: str) -> dict[str, list[tuple[int, Shard]]]:
    batches = receipts.listed(home)
    if not batches:
        return {}
    if stage == "dldr":
        return {"ldr": [(sent.batch, WHOLE) for sent in unclaimed(home, "ldr")]}
    if stage == "ldr":
        return {
            cme: [(sent.batch, sent.shard) for sent in unclaimed(home, cme)]
            for cme in home.subchannels()
        }
    number, taken = int(stage.partition(".")[2]), _last_taken(home, stage)
    own = [(batch, Shard(number, of)) for batch, of in batches.items() if number <= of]
    return {"collector": [(batch, shard) for batch, shard in own if batch > taken]}


def _last_taken(home: Home, stage: str) -> int:
    batch: int = home.memory(stage).get("batch", 0)
    return batch
