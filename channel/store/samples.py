"""Samples from the store: the gauges' readings together with rates and formula results."""

from collections.abc import Sequence

from channel.metrics.calendar import Calendar
from channel.metrics.frame import Frame
from channel.metrics.merging import merge
from channel.metrics.samples import as_samples
from channel.metrics.scope import Scope
from channel.store import tiles
from channel.store.tables import SAMPLES, SITE_HOURS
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


def read_with_sites(
    found: Sequence[Tile], scope: Scope, calendar: Calendar
) -> tuple[list[Frame], Frame]:
    """The samples, and the sites' hours. An hour that a site has sent hides any samples here,
    which are left from before the resource's canister moved to the site."""
    samples = read_samples(found, scope)
    sent = tiles.read(SITE_HOURS, [tile for tile in found if tile.table is SITE_HOURS], scope)
    if len(sent) and samples:
        hidden = Scope.of(
            sent.resources, sent.resource, calendar.hour(sent.time), calendar.hour_end(sent.time)
        )
        samples = [rest for frame in samples if (rest := frame.where(~hidden.contains(frame)))]
    return samples, sent
