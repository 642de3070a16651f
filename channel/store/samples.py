"""Samples from the store: the gauges' readings together with rates and formula results."""

from collections.abc import Sequence

import numpy as np

from channel.metrics.frame import Frame, merge
from channel.metrics.samples import as_samples
from channel.metrics.scope import Scope
from channel.store import tiles
from channel.store.tables import DERIVED, GAUGES
from channel.store.tiles import Tile


def read_samples(found: Sequence[Tile], scope: Scope, increase: bool = True) -> Frame:
    gauges = tiles.pieces([tile for tile in found if tile.table is GAUGES], scope, ["value"])
    derived = tiles.pieces([tile for tile in found if tile.table is DERIVED], scope, None)
    kept = ("value", "increase") if increase else ("value",)
    nothing = Frame.empty(scope.resources, value=np.empty(0))
    return merge([nothing, *gauges, *(as_samples(piece).only(*kept) for piece in derived)])
