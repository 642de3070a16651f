"""Samples from the store: the gauges' readings together with rates and formula results."""

from collections.abc import Sequence

from channel.metrics.calendar import Calendar
from channel.metrics.frame import Frame
from channel.metrics.merging import merge, merge_by_range
from channel.metrics.samples import as_samples
from channel.metrics.scope import Scope
from channel.store import tiles
from channel.store.tables import RATES, SAMPLES, SITE_HOURS
from channel.store.tiles import Tile


def read_samples(found: Sequence[Tile], scope: Scope, whole: bool = True) -> list[Frame]:
    """Frames that are not empty, with no series in more than one. There is at most one for each
    table if they must be `whole`, and otherwise they come sooner."""
    frames: list[Frame] = []
    metrics: list[str] = []
    for table in SAMPLES:
        own, columns = [t for t in found if t.table is table], ("value", "increase", "seconds")
        if whole:
            parts = [tiles.read(table, own, scope, columns)]
        else:
            parts = merge_by_range(list(tiles.pieces(own, scope, columns)))
        frames += [as_samples(part) if table is RATES else part for part in parts if part]
        metrics += {metric for part in parts if part for metric in part.metrics_used()}
    # A metric is in two tables only where a new plan has changed its kind.
    return frames if len(set(metrics)) == len(metrics) else [merge(frames)]


def read_with_sites(
    found: Sequence[Tile], scope: Scope, calendar: Calendar
) -> tuple[list[Frame], Frame]:
    """The samples, and the sites' hours. An hour that a site has sent hides any samples here,
    which are left from before the resource's canister moved to the site."""
    samples = read_samples(found, scope, whole=False)
    sent = tiles.read(SITE_HOURS, [tile for tile in found if tile.table is SITE_HOURS], scope)
    if len(sent) and samples:
        hidden = Scope.of(
            sent.resources, sent.resource, calendar.hour(sent.time), calendar.hour_end(sent.time)
        )
        samples = [rest for frame in samples if (rest := frame.where(~hidden.contains(frame)))]
    return samples, sent
