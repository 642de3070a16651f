"""What parcels hold: labels, scopes and tiles."""

from collections.abc import Sequence
from typing import Any

from channel.metrics.scope import Scope
from channel.spool.commit import Commit
from channel.spool.parcels import DamagedParcelError, Item, Parcel
from channel.store import parquet
from channel.store.tables import SCOPES
from channel.store.tiles import Tile


def label_of(parcel: Parcel) -> dict[str, Any]:
    try:
        return parquet.read_footer(parcel.items[0].path).label
    except (KeyError, TypeError, ValueError) as error:
        raise DamagedParcelError(parcel, "its label cannot be read") from error


def scope_item(
    commit: Commit, content: str, scope: Scope, label: dict[str, Any], packed: bool = False
) -> Item:
    path = commit.aside()
    parquet.write(path, SCOPES[content], scope.to_frame(), label, packed)
    return Item(content, path)


def scope_in(parcel: Parcel, content: str) -> Scope:
    frames = (
        Tile.staged(SCOPES[content], path, parcel.shard).whole() for path in parcel.holding(content)
    )
    return Scope.union(map(Scope.from_frame, frames))


def items_of(tiles: Sequence[Tile]) -> list[Item]:
    return [Item(tile.table.name, tile.path) for tile in tiles]
