"""A batch put in series order, and cut by subchannel and kind."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

import numpy as np

from channel import tuning
from channel.arrays import Array, constant
from channel.engine import kinds
from channel.metrics.frame import Frame
from channel.metrics.merging import join, merge
from channel.metrics.names import subchannels_of, unite
from channel.plan.model import Plan
from channel.spool.parcels import Shard
from channel.store.tables import READINGS, Table

Parts = dict[tuple[Shard, Table], Frame]

_STORED = ("value", "exact", "file", "part")

# Polls are moved a few at a time: about what the processor's cache holds, if that gives each series
# a run of rows that is worth writing.
_CACHED, _RUN = 1 << 17, 64


class Sorter:
    """Regular polls have the very same key columns batch after batch, so their order is kept."""

    def __init__(self) -> None:
        self._stacks: dict[object, _Stack] = {}

    def cut(self, plan: Plan, frames: Sequence[Frame], subchannels: int) -> Parts:
        """Where any key comes twice, its rows are in the frames' order and all have a `line`."""
        alike: dict[object, list[Frame]] = defaultdict(list)
        for frame in frames:
            keys = frame.resources, frame.resource, frame.metrics, frame.metric
            alike[*map(id, keys), *frame.columns].append(frame.only(*_STORED))
        known, self._stacks = self._stacks, {}
        found, rest = [], []
        for name, polls in alike.items():
            if len(polls) > 1 and len(polls) * len(polls[0]) >= tuning.MATRIX_ROWS:
                key = name, len(polls), plan.number, subchannels
                stack = self._stacks[key] = known.get(key) or _Stack(plan, polls, subchannels)
                if stack.orders:
                    found.append(stack.cut(polls))
                    continue
            rest += polls
        found.append(_of_gapped(plan, rest, subchannels) or _of_any(plan, rest, subchannels))
        places = dict.fromkeys(place for parts in found for place in parts)
        parts = {place: merge(own[place] for own in found if place in own) for place in places}
        if all(rows.new_instants().all() for rows in parts.values() if rows):
            return parts
        parts = _of_any(plan, [frame.only(*_STORED, "line") for frame in frames], subchannels)
        return {place: rows.sorted() for place, rows in parts.items()}


class _Stack:
    """Polls with the same key columns are the columns of a matrix, so only one need be sorted.
    There are no `orders` unless a poll has equally many rows for each series."""

    def __init__(self, plan: Plan, polls: Sequence[Frame], subchannels: int) -> None:
        self._keys = polls[0].only()  # kept, so that their ids are not used again
        orders = dict(_orders(plan, join([self._keys], names_in_order=False), subchannels))
        self.orders = orders if all(o.series.width for o in orders.values() if o) else {}
        self._outlines = {
            place: order.with_rows(
                order.series.resized(order.lengths * len(polls)),
                constant(0, len(order) * len(polls)),
            )
            for place, order in self.orders.items()
        }

    def cut(self, polls: Sequence[Frame]) -> Parts:
        time = self._sorted([poll.time for poll in polls])
        columns = {name: self._sorted([poll[name] for poll in polls]) for name in polls[0].columns}
        return {
            place: outline.timed(time[at]).plus(**{name: c[at] for name, c in columns.items()})
            for at, (place, outline) in enumerate(self._outlines.items())
        }

    def _sorted(self, column: Sequence[Array]) -> list[Array]:
        """For each order: each series' rows from the first poll, then the second, and so on."""
        rows = [o.time.reshape(len(o.starts), o.series.width) for o in self.orders.values()]
        if all(poll.strides == (0,) for poll in column):  # each is a single value broadcast
            values = np.concatenate([poll[:1] for poll in column])
            return [np.tile(np.repeat(values, own.shape[1]), len(own)) for own in rows]
        kind = np.result_type(*{poll.dtype for poll in column})
        results = [np.empty((len(own), len(column), own.shape[1]), kind) for own in rows]
        step = max(_RUN // max(own.shape[1] for own in rows), _CACHED // len(column[0]), 1)
        for start in range(0, len(column), step):
            polls = np.stack(column[start : start + step])
            for own, result in zip(rows, results, strict=True):
                result[:, start : start + step] = polls.take(own, axis=1).swapaxes(0, 1)
        return [result.ravel() for result in results]


def _of_any(plan: Plan, frames: Sequence[Frame], subchannels: int) -> Parts:
    rows = join([Frame.empty(), *frames], names_in_order=False)
    return {place: rows.arranged(order) for place, order in _orders(plan, rows, subchannels)}


def _of_gapped(plan: Plan, polls: Sequence[Frame], subchannels: int) -> Parts:
    """Polls in any order, and with gaps, are laid in a matrix that has a place for each series.
    Gives nothing if it would be mostly empty, or if a poll has a series twice."""
    count = sum(map(len, polls))
    if count < tuning.MATRIX_ROWS or any(
        p.columns.keys() != polls[0].columns.keys() for p in polls
    ):
        return {}
    resources, resource_codes = unite([poll.resources for poll in polls], in_order=False)
    metrics, metric_codes = unite([poll.metrics for poll in polls], in_order=False)
    size = len(resources) * len(metrics)
    if not count <= size * len(polls) <= 2 * count:
        return {}
    slots = np.arange(size, dtype=np.int32)
    everyone = Frame(resources, metrics, *np.divmod(slots, len(metrics)), slots)
    orders = dict(_orders(plan, everyone, subchannels))
    place_of = np.empty(size, np.intp)
    place_of[np.concatenate([order.time for order in orders.values()])] = slots

    filled = np.zeros((len(polls), size), bool)
    sources = [[poll.time, *(poll[name] for name in polls[0].columns)] for poll in polls]
    kinds_of = (np.result_type(*{c.dtype for c in column}) for column in zip(*sources, strict=True))
    matrices = [np.empty(filled.shape, kind) for kind in kinds_of]
    for number, poll in enumerate(polls):
        own_resources, own_metrics = resource_codes[number], metric_codes[number]
        assert own_resources is not None
        assert own_metrics is not None
        keys = np.multiply(own_resources, len(metrics), dtype=np.intp).take(poll.resource)
        keys += own_metrics.take(poll.metric)
        places = place_of.take(keys)
        filled[number][places] = True
        if np.count_nonzero(filled[number]) < len(poll):
            return {}
        for matrix, column in zip(matrices, sources[number], strict=True):
            if column.strides == (0,):
                matrix[number] = column[0]
            else:
                matrix[number][places] = column

    def rows(order: Frame, own: slice) -> Frame:
        present, lengths = np.ascontiguousarray(filled[:, own].T), filled[:, own].sum(axis=0)
        time, *columns = (matrix[:, own].T[present] for matrix in matrices)
        used = np.flatnonzero(lengths)
        series = order.series.take(used).resized(lengths.take(used))
        return order.with_rows(series, time, dict(zip(polls[0].columns, columns, strict=True)))

    edges = pairwise(accumulate(map(len, orders.values()), initial=0))
    return {
        at: rows(order, slice(*own)) for (at, order), own in zip(orders.items(), edges, strict=True)
    }


def _orders(
    plan: Plan, rows: Frame, subchannels: int
) -> Iterator[tuple[tuple[Shard, Table], Frame]]:
    order = rows.series_order()
    owner = subchannels_of(order.resources, subchannels).take(order.series.resource)
    for number in np.flatnonzero(np.bincount(owner)).tolist():
        own = kinds.split(plan, order.of_series(owner == number))
        for table, part in zip(READINGS, own, strict=True):
            yield (Shard(number, subchannels), table), part
