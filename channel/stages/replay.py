"""A replay's work in one subchannel."""

from channel.engine import marks
from channel.engine.legs import Legs
from channel.engine.rerun import rerun
from channel.metrics.scope import Scope
from channel.units import DAY


def replay(legs: Legs, start: int, end: int) -> Scope:
    """Rerun every resource over a range. Gives where its aggregates must be made again."""
    legs.until = end
    spans = marks.spans(legs.draft)
    rerun(legs, [spans.clipped(start, end)])
    # Under another time zone, old rows may lie a little beyond the readings.
    return spans.mapped(lambda first: first - 2 * DAY, lambda last: last + 2 * DAY).clipped(
        start, end
    )
