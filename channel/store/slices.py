"""Cutting a scope into pieces that each fit in memory."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from channel import tuning
from channel.arrays import Ints
from channel.metrics.scope import Scope
from channel.store.tiles import Tile
from channel.units import ALWAYS, NEVER


def by_resource(tiles: Sequence[Tile], scope: Scope) -> list[Scope]:
    """Ranges of resources, which each have about SLICE_ROWS rows in these tiles."""
    scope = scope.compact()
    if not len(scope) or sum(tile.rows * tile.table.weight for tile in tiles) <= tuning.SLICE_ROWS:
        return [scope] if len(scope) else []
    steps = np.zeros(len(scope.resources) + 1)
    for tile in tiles:
        for number, (low, high) in tile.groups_in(scope):
            share = tile.footer.groups[number].rows * tile.table.weight / (high - low)
            steps[low] += share
            steps[high] -= share
    before = np.cumsum(np.cumsum(steps[:-1]))
    count = int(before[-1] // tuning.SLICE_ROWS) + 1
    cuts = np.searchsorted(before, np.arange(1, count) * (before[-1] / count))
    edges = np.unique([0, *cuts, len(scope.resources)])
    return [scope.part(low, high) for low, high in pairwise(edges)]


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
        if ended - begun >= max(tuning.SLICE_ROWS // 2, across):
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
    for window in by_time(tiles, scope, floor):
        near = within(tiles, window)
        for part in by_resource(near, window):
            yield near, part
