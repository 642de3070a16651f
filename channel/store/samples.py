"""Samples from the store: the gauges' readings together with rates and formula results."""

from collections.abc import Sequence

from channel.metrics.frame import Frame, merge
from channel.metrics.samples import as_samples
from channel.metrics.scope import Scope
from channel.store import tiles
from channel.store.tables import DERIVED, GAUGES
from channel.store.tiles import Tile


def read_samples(found: Sequence[Tile], scope: Scope) -> list[Frame]:
    """Up to two frames, neither empty, with no series in both."""
    gauges = tiles.read(GAUGES, [tile for tile in found if tile.table is GAUGES], scope, ["value"])
    derived = as_samples(tiles.read(DERIVED, [t for t in found if t.table is DERIVED], scope))
    if gauges.metrics_used() & derived.metrics_used():
        return [merge([gauges, derived])]
    return [frame for frame in (gauges, derived) if frame]
