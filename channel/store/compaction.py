"""Merging tiles, so that their number follows the rows stored and not the commits made."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby

import pyarrow as pa

from channel import memory, parallel, tuning
from channel.metrics.frame import NO_NAMES
from channel.metrics.names import unite
from channel.metrics.scope import Scope
from channel.spool.commit import ConflictError
from channel.store import slices, tiles
from channel.store.draft import Draft
from channel.store.snapshot import Snapshot
from channel.store.tables import READINGS, SAMPLED, Table
from channel.store.tiles import Tile
from channel.units import ALWAYS, DAY, NEVER

# A row is filed by the start of its period. A week's, in any zone, is less than this much earlier.
_LONGEST_LEAD = 8 * DAY


def listed_since(snapshot: Snapshot, table: Table, touched: int) -> list[Tile]:
    """The tiles of every partition that a change from this instant on can have added to. Older
    ones are not listed, so the cost does not grow with the store. Call this inside `observe`."""
    first = max(touched - _LONGEST_LEAD, 0)
    return snapshot.listed(table, table.partition_start(first) if first else ALWAYS)


def finished_days(listed: Sequence[Tile], finished: int) -> list[list[Tile]]:
    """The readings of each UTC day that ended by `finished`, where there are enough to pack."""
    days: dict[object, list[Tile]] = defaultdict(list)
    for tile in listed:
        if tile.table in READINGS and not tile.packed and tile.last < finished // DAY * DAY:
            days[tile.shard, tile.last // DAY].append(tile)
    return [day for day in days.values() if _load(day) >= tuning.TILE_ROWS // 2]


def due(listed: Sequence[Tile], finished: int) -> Iterator[tuple[list[Tile], bool]]:
    """Sets of one table's tiles to merge, and whether to pack the result.

    Finished days are packed. Small tiles are merged, with others of about their size, when enough
    have gathered.
    """
    sizes: dict[object, list[Tile]] = defaultdict(list)
    packing = finished_days(listed, finished)
    yield from ((day, True) for day in packing)
    taken = {tile for day in packing for tile in day}
    for tile in listed:
        # An open day's rows may yet be packed, revised or purged, so only its least tiles merge.
        share = 4 if tile.last < finished // DAY * DAY else 8 if tile.table in SAMPLED else 32
        if tile not in taken and _load([tile]) < tuning.TILE_ROWS // share:
            size = (tuning.TILE_ROWS // _load([tile])).bit_length() // 4
            sizes[tile.shard, tile.table.partition_name(tile.first), min(size, 2)].append(tile)
    for small in sizes.values():
        if len(small) >= tuning.MERGE_FILES:
            small.sort(key=lambda tile: tile.first)
            filled = accumulate(_load([tile]) for tile in small)
            for _, run in groupby(
                zip(filled, small, strict=True), lambda f: f[0] // tuning.TILE_ROWS
            ):
                chosen = [tile for _, tile in run]
                if len(chosen) > 1:
                    ended = (t.table in READINGS and t.last < finished // DAY * DAY for t in chosen)
                    yield chosen, all(ended) or all(tile.packed for tile in chosen)


def merge_tiles(draft: Draft, chosen: list[Tile], packed: bool) -> None:
    table, shard = chosen[0].table, chosen[0].shard
    paths = {tile.path for tile in chosen}
    span = min(tile.first for tile in chosen), max(tile.last for tile in chosen)
    old = [tile for tile in draft.tiles([table], *span) if tile.path in paths]
    if len(old) < len(chosen):
        raise ConflictError

    def rewritten(part: Scope) -> list[Tile]:
        return tiles.write(draft.commit, table, tiles.read(table, old, part), shard, None, packed)

    everything = Scope.between(keys_in(old), end=NEVER + 1)
    # Every column is read, sorted and encoded, which takes twice the usual memory.
    new = parallel.collect(rewritten, slices.by_resource(old, everything, effort=2))
    for tile in old:
        memory.uncache(tile.path)  # it may live on in a done/ folder
    draft.drop(old)
    draft.add(new)


def keys_in(found: Sequence[Tile]) -> pa.StringArray:
    """The sorted names of the resources or groups that have rows in these tiles."""
    names = NO_NAMES
    for used in parallel.stream(Tile.names, found) if len(found) > 2 else map(Tile.names, found):
        names = unite([names, used])[0] if len(names) else used
    return names


def _load(found: Sequence[Tile]) -> int:
    return sum(tile.rows * tile.table.weight for tile in found)
