"""A batch put in series order, and cut by subchannel and kind."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from channel import tuning
from channel.arrays import Array
from channel.engine import kinds
from channel.metrics.frame import Frame
from channel.metrics.merging import join, merge
from channel.metrics.names import subchannels_of
from channel.plan.model import Plan
from channel.spool.parcels import Shard
from channel.store.tables import READINGS, Table

Parts = dict[tuple[Shard, Table], Frame]

_STORED = ("value", "exact", "file", "part")


def cut(plan: Plan, frames: Sequence[Frame], subchannels: int) -> Parts:
    """Where any key comes twice, its rows are in the frames' order, and all have their `line`."""
    alike: dict[object, list[Frame]] = defaultdict(list)
    for frame in frames:
        keys = frame.resources, frame.resource, frame.metrics, frame.metric
        alike[*map(id, keys), *frame.columns].append(frame.only(*_STORED))
    found, rest = [], []
    for same in alike.values():
        worth = len(same) > 1 and len(same) * len(same[0]) >= tuning.MATRIX_ROWS
        if worth and (polls := _of_polls(plan, same, subchannels)):
            found.append(polls)
        else:
            rest += same
    found.append(_of_any(plan, rest, subchannels))
    places = dict.fromkeys(place for parts in found for place in parts)
    parts = {place: merge(own[place] for own in found if place in own) for place in places}
    if all(rows.new_instants().all() for rows in parts.values() if rows):
        return parts
    parts = _of_any(plan, [frame.only(*_STORED, "line") for frame in frames], subchannels)
    return {place: rows.sorted() for place, rows in parts.items()}


def _of_any(plan: Plan, frames: Sequence[Frame], subchannels: int) -> Parts:
    rows = join([Frame.empty(), *frames], names_in_order=False)
    return {place: rows.arranged(order) for place, order in _orders(plan, rows, subchannels)}


def _of_polls(plan: Plan, polls: Sequence[Frame], subchannels: int) -> Parts:
    """Frames with the very same key columns are columns of a matrix, so only one is sorted.
    Gives nothing unless each has one row for each series."""
    orders = dict(_orders(plan, join([polls[0].only()], names_in_order=False), subchannels))
    if any(len(order) > len(order.starts) for order in orders.values()):
        return {}
    time = _matrix([poll.time for poll in polls])
    columns = {name: _matrix([poll[name] for poll in polls]) for name in polls[0].columns}

    def rows(order: Frame) -> Frame:
        def chosen(matrix: Array) -> Array:
            return np.tile(matrix, len(order)) if matrix.ndim == 1 else matrix[order.time].ravel()

        own = {name: chosen(matrix) for name, matrix in columns.items()}
        return order.with_rows(order.series.resized(order.lengths * len(polls)), chosen(time), own)

    return {place: rows(order) for place, order in orders.items()}


def _matrix(columns: Sequence[Array]) -> Array:
    """The columns side by side, or only one row if each is a single value broadcast."""
    if all(column.strides == (0,) for column in columns):
        return np.concatenate([column[:1] for column in columns])
    return np.stack(columns).T


def _orders(
    plan: Plan, rows: Frame, subchannels: int
) -> Iterator[tuple[tuple[Shard, Table], Frame]]:
    order = rows.series_order()
    owner = subchannels_of(order.resources, subchannels).take(order.series.resource)
    for number in np.flatnonzero(np.bincount(owner)).tolist():
        own = kinds.split(plan, order.of_series(owner == number))
        for table, part in zip(READINGS, own, strict=True):
            yield (Shard(number, subchannels), table), part
