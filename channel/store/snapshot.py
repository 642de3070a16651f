"""Finding a table's tiles. The folders' listings are the only catalogue."""

import os
from collections.abc import Collection
from pathlib import Path

from channel.metrics.frame import Frame
from channel.metrics.scope import Scope
from channel.spool.commit import ConflictError, observe
from channel.spool.home import Home
from channel.spool.parcels import WHOLE, Shard
from channel.store import tiles
from channel.store.tables import Table
from channel.store.tiles import Tile
from channel.units import ALWAYS, NEVER


class Snapshot:
    """Each partition as it stood when first looked at, narrowed to one subchannel's tiles."""

    def __init__(self, home: Home, shard: Shard = WHOLE) -> None:
        self.home = home
        self.shard = shard
        self._partitions: dict[Table, dict[str, list[Tile] | None]] = {}

    def listed(self, table: Table, first: int = ALWAYS, last: int = NEVER) -> list[Tile]:
        """The tiles that reach into a closed range of time. Call this inside `observe`."""
        return [
            tile
            for name in self._partition_names(table, first, last)
            for tile in self._partition(table, name)
            if tile.first <= last and tile.last >= first and tile.shard.meets(self.shard)
        ]

    def tiles(
        self, tables: Collection[Table], first: int = ALWAYS, last: int = NEVER
    ) -> list[Tile]:
        """The same for several tables, opened, so that no later commit can take them away."""

        def look() -> list[Tile]:
            found = [tile for table in tables for tile in self.listed(table, first, last)]
            try:
                return [tile for tile in found if tile.file]
            except FileNotFoundError as error:
                raise ConflictError from error

        return observe(self.home, look) if first <= last else []

    def covering(self, tables: Collection[Table], scope: Scope) -> list[Tile]:
        return self.tiles(tables, scope.first, scope.last)

    def read(self, table: Table, scope: Scope, columns: Collection[str] | None = None) -> Frame:
        return tiles.read(table, self.covering([table], scope), scope, columns)

    def _partition_names(self, table: Table, first: int, last: int) -> list[str]:
        if table not in self._partitions:
            self._partitions[table] = dict.fromkeys(_names_in(self.home.store / table.folder))
        # The names sort as their times do, and "open" after them all.
        lowest = table.partition_name(max(first, _YEAR_1))
        highest = table.partition_name(last if last >= NEVER else min(last, _YEAR_9999))
        return sorted(name for name in self._partitions[table] if lowest <= name <= highest)

    def _partition(self, table: Table, name: str) -> list[Tile]:
        found = self._partitions[table].get(name)
        if found is None:
            folder = self.home.store / table.folder / name
            named = (Tile.named(table, folder, file) for file in _names_in(folder))
            found = self._partitions[table][name] = [tile for tile in named if tile]
        return found


_YEAR_1, _YEAR_9999 = -62_135_596_800_000_000, 253_402_214_400_000_000


def _names_in(folder: Path) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []
