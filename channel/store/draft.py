"""Changes to the store that one commit will make. Reading a draft sees them already."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from channel import parallel
from channel.arrays import Flags
from channel.metrics.frame import Frame
from channel.metrics.scope import Scope
from channel.spool.commit import Commit, observe
from channel.spool.parcels import WHOLE, Shard
from channel.store import tiles
from channel.store.snapshot import Snapshot
from channel.store.tables import Table
from channel.store.tiles import Tile


class Draft(Snapshot):
    """Threads may `write` at the same time. Everything else is for one thread."""

    def __init__(self, commit: Commit, shard: Shard = WHOLE) -> None:
        super().__init__(commit.home, shard)
        self.commit = commit
        self.loaded: Counter[str] = Counter()  # by `load`, in words for a summary
        self._targets: dict[Tile, Path] = {}

    def __getstate__(self) -> dict[str, Any]:
        """Another process only writes aside, so it needs none of the listings."""
        return vars(Draft(self.commit.for_writing(), self.shard))

    def write(self, table: Table, frame: Frame) -> list[Tile]:
        """Tiles aside, which are no part of the table until they are added."""
        return tiles.write(self.commit, table, frame, self.shard)

    def add(self, new: Iterable[Tile]) -> None:
        for tile in new:
            target = self._targets[tile] = tile.home_in(self.home.store)
            self.commit.put(tile.path, target)
            self._neighbours(tile).append(tile)

    def borrow(self, table: Table, path: Path) -> Tile:
        """A staged file as a tile aside, just as it is."""
        return Tile.staged(table, self.commit.borrow(path), self.shard)

    def drop(self, old: Iterable[Tile]) -> None:
        for tile in old:
            self.commit.remove(self._targets.pop(tile, tile.path))
            self._neighbours(tile).remove(tile)

    def delete(
        self,
        table: Table,
        scope: Scope,
        doomed: Callable[[Frame], Flags] | None = None,
        by: Collection[str] = (),
    ) -> None:
        """Delete the rows in scope, or those of them that `doomed` picks by their keys and `by`."""

        def remainder(tile: Tile) -> list[Tile] | None:
            hits = sum(
                len(piece) if doomed is None else np.count_nonzero(doomed(piece))
                for piece in tiles.pieces([tile], scope, by)
            )
            if hits in (0, tile.rows):
                return [] if hits else None
            rows = tile.whole()
            gone = scope.contains(rows) & (True if doomed is None else doomed(rows))
            return self._rewritten(tile, rows.where(~gone))

        found = [tile for tile in self.covering([table], scope) if any(tile.groups_in(scope))]
        for tile, rest in zip(found, parallel.each(remainder, found), strict=True):
            if rest is not None:
                self.drop([tile])
                self.add(rest)

    def purge(self, table: Table, before: int) -> int:
        """Delete every row before an instant. Gives their number."""
        old = self.tiles([table], last=before - 1)

        def remainder(tile: Tile) -> list[Tile]:
            if tile.last < before:
                return []
            rows = tile.whole()
            return self._rewritten(tile, rows.where(rows.time >= before))

        new = [tile for rest in parallel.each(remainder, old) for tile in rest]
        self.drop(old)
        self.add(new)
        return sum(tile.rows for tile in old) - sum(tile.rows for tile in new)

    def replace(self, table: Table, scope: Scope, new: Iterable[Tile]) -> None:
        self.delete(table, scope)
        self.load(new)

    def load(self, new: Iterable[Tile]) -> None:
        for tile in new:
            self.add([tile])
            if not tile.table.folder.startswith("_"):
                self.loaded[f"rows of {tile.table.name}"] += tile.rows

    def _rewritten(self, tile: Tile, rows: Frame) -> list[Tile]:
        return tiles.write(self.commit, tile.table, rows, tile.shard, None, tile.packed)

    def _neighbours(self, tile: Tile) -> list[Tile]:
        name = tile.table.partition_name(tile.first)
        if self._partitions.get(tile.table, {}).get(name) is None:
            observe(self.home, lambda: self.listed(tile.table, tile.first, tile.first))
        return self._partition(tile.table, name)
