"""Cutting a scope into pieces that each fit in memory."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from channel import parallel, tuning
from channel.arrays import Ints
from channel.metrics.scope import Scope
from channel.store.tables import Table
from channel.store.tiles import Tile
from channel.units import ALWAYS, NEVER


def by_resource(
    tiles: Sequence[Tile], scope: Scope, effort: int = 1, alone: bool = True
) -> list[Scope]:
    """Ranges of resources, which each have about SLICE_ROWS / effort rows in these tiles. Work
    that is `alone` is cut finer, if some threads would have none."""
    size = tuning.SLICE_ROWS / effort
    scope = scope.compact()
    weights = _weights(tiles)
    total = sum(tile.rows * weights[tile] for tile in tiles)
    if alone and all(weight >= 1 for weight in weights.values()):
        size = min(max(total / parallel.threads(), size / 4), size)
    if not len(scope) or total <= size:
        return [scope] if len(scope) else []
    count = len(scope.resources)
    shares, across = np.zeros((2, count + 1))
    for tile in tiles:
        for number, (low, high) in tile.groups_in(scope):
            rows = tile.footer.groups[number].rows * weights[tile]
            shares[low] += rows / (high - low)
            shares[high] -= rows / (high - low)
            across[low + 1] += rows
            across[high] -= rows
    before, across = np.append(0, np.cumsum(np.cumsum(shares[:-1]))), np.cumsum(across)
    edges = [0]
    while edges[-1] < count:
        # Of the cuts that split the fewest rows' groups, the furthest within the size, or past it.
        reach = before[edges[-1]] + np.array([0.5, 1.1, 1.6]) * size
        low, high, most = np.maximum(np.searchsorted(before, reach, "right") - 1, edges[-1] + 1)
        cuts = np.append(np.arange(high, low - 1, -1), np.arange(high + 1, most + 1))
        edges.append(int(cuts[np.argmin(across[cuts])]))
    return [scope.part(low, high) for low, high in pairwise(edges)]


def _weights(tiles: Sequence[Tile]) -> dict[Tile, float]:
    """Rows in memory, with no others to be merged with, need room only for their results."""
    rows: Counter[Table] = Counter()
    for tile in tiles:
        rows[tile.table] += tile.rows
    return {
        tile: tile.table.weight
        / (3 if tile.rows == rows[tile.table] and tile.remembered(()) else 1)
        for tile in tiles
    }


def by_time(tiles: Sequence[Tile], scope: Scope, floor: Callable[[Ints], Ints]) -> list[Scope]:
    """Stretches of whole periods, cut only where few rows would be read on both sides."""
    tiles = sorted(tiles, key=lambda tile: tile.first)
    first = np.array([tile.first for tile in tiles], np.int64)
    last = np.array([tile.last for tile in tiles], np.int64)
    rows = np.array([tile.rows * tile.table.weight for tile in tiles], np.int64)
    edges, begun = [ALWAYS], 0
    for cut in np.unique(floor(first))[1:]:
        ended = int(rows[last < cut].sum())
        across = int(rows[(first < cut) & (last >= cut)].sum())
        if ended - begun >= max(tuning.SLICE_ROWS // 4, across):
            edges.append(int(cut))
            begun = ended
    windows = (scope.clipped(start, end) for start, end in pairwise([*edges, NEVER + 1]))
    return [window for window in windows if len(window)]


def within(tiles: Sequence[Tile], scope: Scope) -> list[Tile]:
    return [tile for tile in tiles if tile.first <= scope.last and tile.last >= scope.first]


def of(
    tiles: Sequence[Tile], scope: Scope, floor: Callable[[Ints], Ints]
) -> Iterator[tuple[list[Tile], Scope]]:
    """Pieces that never split a resource's period, each with the tiles that it needs."""
    windows = by_time(tiles, scope, floor)
    for window in windows:
        near = within(tiles, window)
        for part in by_resource(near, window, alone=len(windows) < 2 * parallel.threads()):
            yield near, part
