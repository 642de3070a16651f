"""A replay's work in one subchannel."""

from collections.abc import Sequence

import numpy as np

from channel.arrays import Flags
from channel.engine import marks
from channel.engine.legs import Legs
from channel.engine.rerun import rerun
from channel.metrics.calendar import Calendar
from channel.metrics.names import codes_in
from channel.metrics.scope import Scope
from channel.sites import export
from channel.store import tiles
from channel.store.tables import SITE_HOURS
from channel.units import DAY, NEVER


def replay(legs: Legs, start: int, end: int, canisters: Sequence[str] = ()) -> Scope:
    """Rerun every resource over a range, or those of some canisters. Gives where their aggregates
    must be made again."""
    legs.until = end
    spans = marks.spans(legs.draft)
    spans = spans.where(_from(canisters, legs, spans) if canisters else ~_at_a_site(legs, spans))
    rerun(legs, [spans.clipped(start, end)])
    # Under another time zone, old rows may lie a little beyond the readings.
    return spans.mapped(lambda first: first - 2 * DAY, lambda last: last + 2 * DAY).clipped(
        start, end
    )


def _from(canisters: Sequence[str], legs: Legs, spans: Scope) -> Flags:
    theirs = export.resources_by(legs.draft.commit.home, canisters.__contains__)
    return (codes_in(spans.resources, theirs.resources) >= 0)[spans.resource]


def _at_a_site(legs: Legs, spans: Scope) -> Flags:
    """The resources that have moved to a site, which has all their readings and replays them."""
    last_hour = Calendar(legs.plan.timezone).hour(spans.end - 1)
    later = Scope(spans.resources, spans.resource, last_hour, np.full(len(spans), NEVER))
    moved = np.zeros(len(spans.resources), bool)
    for piece in tiles.pieces(legs.draft.covering([SITE_HOURS], later), later, ()):
        moved[piece.resource] = True
    return moved[spans.resource]
