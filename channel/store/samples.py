"""Samples from the store: the gauges' readings together with rates and formula results."""

from collections.abc import Sequence

from channel.metrics.frame import Frame, merge
from channel.metrics.samples import as_samples
from channel.metrics.scope import Scope
from channel.store import tiles
from channel.store.tables import SAMPLES
from channel.store.tiles import Tile


def read_samples(found: Sequence[Tile], scope: Scope) -> list[Frame]:
    """Frames that are not empty, with no series in more than one."""
    gauges, rates, formulas = (
        tiles.read(
            table, [t for t in found if t.table is table], scope, ("value", "increase", "seconds")
        )
        for table in SAMPLES
    )
    frames = [frame for frame in (gauges, as_samples(rates), formulas) if frame]
    metrics = [metric for frame in frames for metric in frame.metrics_used()]
    # A metric is in two only where a new plan has changed its kind.
    return frames if len(set(metrics)) == len(metrics) else [merge(frames)]
