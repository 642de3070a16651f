"""Deliveries joined into sorted batches."""

import operator
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from channel import parallel, tuning
from channel.engine import kinds
from channel.intake.delivery import Delivery
from channel.metrics.calendar import Calendar
from channel.metrics.frame import Frame, join
from channel.metrics.names import subchannels_of
from channel.metrics.scope import Scope
from channel.plan.model import Plan
from channel.spool.parcels import Shard
from channel.store import slices, tiles
from channel.store.compaction import keys_in
from channel.store.tables import READINGS, SORTED_RUNS, Table


def grouped(
    deliveries: Iterable[Delivery], calendar: Calendar
) -> Iterator[tuple[list[Delivery], bool]]:
    """Deliveries to commit together. Cuts fall between hours where they can, so that each hour
    is summarised once. With each group comes whether the next adds to hours that it reaches."""
    group: list[Delivery] = []
    rows, latest = 0, 0
    for delivery in deliveries:
        full = len(group) >= tuning.BATCH_FILES or rows + delivery.readings > tuning.BATCH_ROWS
        goes_on = False
        if rows >= tuning.BATCH_ROWS // 2 and delivery.readings:
            ended, begins = calendar.hour(np.array([latest, delivery.earliest]))
            full, goes_on = full or begins > ended, bool(begins <= ended)
        if group and (full or delivery.spilled or group[0].spilled):
            yield group, goes_on
            group, rows = [], 0
        latest = max(latest, delivery.latest) if rows else delivery.latest
        group.append(delivery)
        rows += delivery.readings
    if group:
        yield group, False


def pieces(group: Sequence[Delivery], calendar: Calendar) -> Iterator[list[Frame]]:
    """The group's readings, as one batch or several. Rows for one key are in their order."""
    spilled = group[0].spilled
    if not spilled:
        yield [frame for delivery in group for frame in delivery.frames]
        return
    # Tiles are read oldest first, but the later row of the file must come later.
    sliced = (
        [tiles.read(SORTED_RUNS, [tile], part) for tile in spilled if tile in found]
        for found, part in slices.of(spilled, Scope.between(keys_in(spilled)), calendar.hour)
    )
    yield from filter(any, parallel.ahead(sliced))


class Sorter:
    """Sorts a batch, and cuts it by subchannel and kind. `row` is each row's place in the batch.

    Regular polls give the very same key columns batch after batch, so the last order is kept.
    """

    def __init__(self) -> None:
        self._keys: list[object] = []
        self._orders: dict[tuple[Shard, Table], Frame] = {}

    def cut(
        self, plan: Plan, frames: Sequence[Frame], subchannels: int
    ) -> Iterator[tuple[Shard, Table, Frame]]:
        rows = join(
            [Frame.empty(), *(f.only("value", "exact", "file", "part") for f in frames)],
            names_in_order=False,
        )
        keys = [
            plan,
            subchannels,
            *(k for f in frames for k in (f.resources, f.resource, f.metrics, f.metric)),
        ]
        if len(keys) != len(self._keys) or not all(map(operator.is_, keys, self._keys)):
            order = rows.series_order() or rows.only().timed(np.arange(len(rows)))
            owner = subchannels_of(order.resources, subchannels).take(order.series.resource)
            self._keys, self._orders = keys, {}
            for number in np.unique(owner).tolist():
                own = kinds.split(plan, order.of_series(owner == number))
                for table, part in zip(READINGS, own, strict=True):
                    self._orders[Shard(number, subchannels), table] = part
        for (shard, table), order in self._orders.items():
            yield shard, table, rows.arranged(order).plus(row=order.time).sorted()
