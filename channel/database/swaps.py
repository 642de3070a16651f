"""Dividing the difference between the store and a database into transactions."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from channel.store.tables import VIOLATIONS
from channel.store.tiles import Tile

# A step takes no further swap once it has this many rows to delete and load, or this many tiles.
STEP_ROWS, STEP_TILES = 500_000, 128

# A swap with more than this is made over several steps, and its rows are absent in between.
SWAP_ROWS, SWAP_TILES = 10_000_000, 256


@dataclass
class Swap:
    """Tiles to delete from a database, and tiles to load into it."""

    gone: list[Tile] = field(default_factory=list)
    new: list[Tile] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.gone) + len(self.new)

    @property
    def rows(self) -> int:
        return sum(tile.rows for tile in (*self.gone, *self.new))


def between(loaded: Iterable[Tile], stored: Iterable[Tile]) -> Iterator[Swap]:
    """One table's swaps. After any number of them, taken in order, no row is there twice."""
    there, here = ({tile.path.name: tile for tile in side} for side in (loaded, stored))
    differing = [there.get(name) or here[name] for name in there.keys() ^ here.keys()]
    for run in _overlapping(differing):
        swap = Swap(*([tile for tile in run if tile.path.name in side] for side in (there, here)))
        if swap.gone and swap.new and swap.rows <= SWAP_ROWS and len(swap) <= SWAP_TILES:
            yield swap
        else:
            yield from (Swap(gone=[tile]) for tile in swap.gone)
            yield from (Swap(new=[tile]) for tile in swap.new)


def one_step(swaps: Iterable[Swap]) -> Swap:
    """The first few swaps, as one."""
    step = Swap()
    for swap in swaps:
        step.gone += swap.gone
        step.new += swap.new
        if step.rows >= STEP_ROWS or len(step) >= STEP_TILES:
            break
    return step


def _overlapping(tiles: list[Tile]) -> list[list[Tile]]:
    """Sets of tiles, newest first, such that two versions of a row are always in one set.

    A revised row keeps its time, except for a violation, which is filed by its end.
    """
    runs: list[list[Tile]] = []
    reach = 0
    for tile in sorted(tiles, key=lambda tile: (tile.first, tile.path.name)):
        if not runs or (tile.first > reach and tile.table is not VIOLATIONS):
            runs.append([])
            reach = tile.last
        runs[-1].append(tile)
        reach = max(reach, tile.last)
    return runs[::-1]
