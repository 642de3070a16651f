"""Deliveries joined into batches."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from channel import tuning
from channel.intake.delivery import Delivery
from channel.metrics.calendar import Calendar
from channel.metrics.frame import Frame
from channel.units import HOUR


def grouped(
    deliveries: Iterable[Delivery], calendar: Calendar
) -> Iterator[tuple[list[Delivery], bool]]:
    """Deliveries to commit together. Cuts fall between hours where they can, so that each hour
    is summarised once. With each group comes whether the next adds to hours that it reaches."""
    group: list[Delivery] = []
    rows = since = latest = 0
    for delivery in deliveries:
        full = len(group) >= tuning.BATCH_FILES or rows + delivery.readings > tuning.BATCH_ROWS
        goes_on = False
        if rows >= tuning.BATCH_ROWS // 2 and delivery.readings:
            ended, begins = calendar.hour(np.array([latest, delivery.earliest]))
            goes_on = bool(begins <= ended)
            hourly = rows // ((latest - since) // HOUR + 1)
            full |= not goes_on and rows + hourly > tuning.BATCH_ROWS
        if group and (full or delivery.spilled or group[0].spilled):
            yield group, goes_on
            group, rows = [], 0
        if not rows:
            since = latest = delivery.latest
        latest = max(latest, delivery.latest)
        group.append(delivery)
        rows += delivery.readings
    if group:
        yield group, False


def pieces(group: Sequence[Delivery], calendar: Calendar) -> Iterator[list[Frame]]:
    """The group's readings, as one batch or several. Rows for one key are in their order."""
    if group[0].spilled:
        yield from group[0].spilled.pieces(calendar)
    else:
        yield [frame for delivery in group for frame in delivery.frames]
