"""What all stages share."""

import threading
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from tenacity import Retrying, retry_if_exception_type, wait_random

from channel.metrics.scope import Scope
from channel.spool import parcels
from channel.spool.commit import Commit, ConflictError, working
from channel.spool.home import Home
from channel.spool.parcels import Item, Parcel
from channel.store import parquet
from channel.store.tables import SCOPES
from channel.store.tiles import Tile


class Stage(ABC):
    """A stage keeps nothing in memory between steps but its tally."""

    def __init__(self, home: Home, name: str) -> None:
        self.home = home
        self.name = name
        self.trays = home.trays(name)
        self.tally: Counter[str] = Counter()
        self.paused: str | None = None  # why the stage is holding off; `step` then gives False
        self.stopping = threading.Event()
        self.on_commit: Callable[[], None] = lambda: None
        self.pace: Callable[[], None] = lambda: None
        self.say: Callable[[str], None] = lambda _: None

    def step(self) -> bool:
        """Do some of the work that is waiting. False if there was none."""
        # One of two workers that replace the same file always wins, so these retries end.
        again = Retrying(retry=retry_if_exception_type(ConflictError), wait=wait_random(0, 0.05))
        with working(self.home, self.name):
            return again(self.work)

    @abstractmethod
    def work(self) -> bool: ...

    def waiting(self) -> list[Parcel]:
        return parcels.waiting(self.home, self.trays.do)

    def finish(self, commit: Commit, taken: Sequence[Parcel] = ()) -> None:
        for parcel in taken:
            parcel.move(commit, self.trays.done)
        commit.finish()
        self.on_commit()


def passed_on(label: dict[str, Any], sources: list[str]) -> dict[str, Any]:
    """The label for what is made from several batches, given the last one's."""
    keys = "batch", "plan", "newest", "horizon", "replay"
    return {key: label[key] for key in keys} | {"sources": sources}


def alike(one: dict[str, Any], other: dict[str, Any]) -> bool:
    """Whether two batches may be worked on in one step. A replay always has its own."""
    same = one["plan"] == other["plan"] and one["horizon"] == other["horizon"]
    return same and (one["batch"] == other["batch"] or not (one["replay"] or other["replay"]))


def label_of(parcel: Parcel) -> dict[str, Any]:
    return parquet.read_footer(parcel.items[0].path).label


def scope_item(commit: Commit, content: str, scope: Scope, label: dict[str, Any]) -> Item:
    path = commit.aside()
    parquet.write(path, SCOPES[content], scope.to_frame(), label)
    return Item(content, path)


def scope_in(parcel: Parcel, content: str) -> Scope:
    frames = (
        Tile.staged(SCOPES[content], path, parcel.shard).whole() for path in parcel.holding(content)
    )
    return Scope.union(map(Scope.from_frame, frames))


def items_of(tiles: Sequence[Tile]) -> list[Item]:
    return [Item(tile.table.name, tile.path) for tile in tiles]
