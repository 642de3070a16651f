"""The one shape that all data takes in memory."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from channel.arrays import Array, Flags, Ints
from channel.metrics import runs
from channel.metrics.names import codes_in, unite, which

T = TypeVar("T")

NO_NAMES = pa.array([], pa.string())

_PROBE = 4096  # rows enough to tell whether series come in runs


@dataclass(frozen=True, eq=False)
class Series:
    """The runs of rows that each belong to one series."""

    starts: Ints
    lengths: Ints
    resource: Ints
    metric: Ints

    @cached_property
    def lasts(self) -> Ints:
        return self.starts + self.lengths - 1

    def take(self, chosen: Ints) -> "Series":
        parts = self.starts, self.lengths, self.resource, self.metric
        return Series(*(part.take(chosen) for part in parts))

    def end_to_end(self) -> "Series":
        """The same runs laid one after another, with neighbours of one series made one."""
        firsts = runs.starts_of(self.resource, self.metric)
        offsets = runs.offsets_of(self.lengths).take(np.append(firsts, len(self.starts)))
        keys = self.resource.take(firsts), self.metric.take(firsts)
        return Series(offsets[:-1], np.diff(offsets), *keys)


@dataclass(frozen=True, eq=False)
class Frame:
    """Rows sorted by resource, metric and time, so that each series is one run.

    `resource` and `metric` index the sorted, distinct `resources` and `metrics`, which may hold
    names that no row uses. In a table of groups, the group stands in the resource's place.
    Columns are NumPy arrays, or Arrow arrays for text and bytes. None is ever written to.
    """

    resources: pa.StringArray
    metrics: pa.StringArray
    resource: Ints
    metric: Ints
    time: Ints
    columns: dict[str, Any] = field(default_factory=dict)

    @staticmethod
    def empty(resources: pa.StringArray = NO_NAMES, /, **columns: Any) -> "Frame":
        codes = np.empty(0, np.int32)
        return Frame(resources, NO_NAMES, codes, codes, np.empty(0, np.int64), columns)

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, column: str) -> Any:
        return self.columns[column]

    @cached_property
    def series(self) -> Series:
        starts = runs.starts_of(self.resource, self.metric)
        keys = self.resource.take(starts), self.metric.take(starts)
        return Series(starts, runs.lengths_of(starts, len(self)), *keys)

    @property
    def starts(self) -> Ints:
        """The first row of each series."""
        return self.series.starts

    @property
    def lengths(self) -> Ints:
        return self.series.lengths

    @property
    def lasts(self) -> Ints:
        return self.series.lasts

    def plus(self, /, **columns: Any) -> "Frame":
        return self._same_series(columns=self.columns | columns)

    def only(self, *names: str) -> "Frame":
        return self._same_series(columns={n: c for n, c in self.columns.items() if n in names})

    def timed(self, time: Ints) -> "Frame":
        return self._same_series(time=time)

    def at(self, rows: Ints, time: Ints | None = None, /, **columns: Any) -> "Frame":
        """A new row for the series of each of these rows, with new columns."""
        time = self.time.take(rows) if time is None else time
        keys = self.resource.take(rows), self.metric.take(rows)
        return Frame(self.resources, self.metrics, *keys, time, columns)

    def take(self, rows: Ints) -> "Frame":
        return self.at(rows, **{name: column.take(rows) for name, column in self.columns.items()})

    def part(self, start: int, stop: int) -> "Frame":
        if start == 0 and stop == len(self):
            return self
        rows = slice(start, stop)
        keys = self.resource[rows], self.metric[rows], self.time[rows]
        columns = {name: column[rows] for name, column in self.columns.items()}
        return Frame(self.resources, self.metrics, *keys, columns)

    def where(self, keep: Flags) -> "Frame":
        return self if keep.all() else self.take(np.flatnonzero(keep))

    def of_series(self, keep: Flags) -> "Frame":
        if keep.all():
            return self
        return self.arranged(self._order_of(self.series.take(np.flatnonzero(keep))))

    def of_metrics(self, wanted: Callable[[str], bool]) -> "Frame":
        keep = which(self.metrics, wanted)
        if keep.all() or not keep.any():
            return self if keep.all() else self.part(0, 0)
        return self.of_series(keep.take(self.series.metric))

    def metrics_used(self) -> set[str]:
        used = np.bincount(self.series.metric, minlength=len(self.metrics)) > 0
        return set(self.metrics.filter(used).to_pylist())

    def recoded(self, resources: pa.StringArray) -> "Frame":
        """The rows whose resource is among these sorted names, coded by them."""
        frame = self.renamed(resources, codes_in(self.resources, resources))
        return frame.where(frame.resource >= 0)

    def renamed(self, resources: pa.StringArray, codes: Ints, first: int = 0) -> "Frame":
        """The same rows under other names, given the new code for each code from `first` on."""
        if not np.array_equal(codes, np.arange(len(codes)) + codes[:1]):
            return replace(self, resources=resources, resource=codes.take(self.resource - first))
        shift = codes[:1] - first
        if shift.any():
            return replace(self, resources=resources, resource=self.resource + shift)
        return self._same_series(resources=resources)

    def once(self, key: object, column: str, work: Callable[[], T]) -> T:
        """What `work` makes of a column, worked out once for all who are handed these rows."""
        key = key, id(self[column])
        if key not in self._worked:
            self._worked[key] = work(), self[column]  # kept, so that its id is not used again
        result: T = self._worked[key][0]
        return result

    @cached_property
    def _worked(self) -> dict[object, Any]:
        return {}

    def new_instants(self) -> Flags:
        """False for each row that has the series and time of the row before."""
        changed = runs.changes(self.time)
        changed[self.starts] = True
        return changed

    def periods(self, floor: Callable[[Ints], Ints]) -> tuple[Ints, Ints]:
        """The first row of each series' each period, and the period: its rows' floored time."""
        first = floor(self.time.take(self.starts))
        if np.array_equal(first, floor(self.time.take(self.lasts))):
            return self.starts, first
        changed = np.ones(len(self), bool)
        for part in runs.blocks(len(self) - 1):
            period = floor(self.time[part.start : part.stop + 1])
            np.not_equal(period[1:], period[:-1], out=changed[1:][part])
        changed[self.starts] = True
        starts = np.flatnonzero(changed)
        return starts, floor(self.time.take(starts))

    def series_in(self, other: "Frame") -> Ints:
        """For each series here, the first row of the same series in the other frame, or -1."""
        return runs.pick(other.starts, self._series_numbers(other), -1)

    def rows_in(self, other: "Frame") -> Ints:
        """For each row here, the other frame's row for the same series and instant, or -1."""
        if not len(self) or not len(other):
            return np.full(len(self), -1)
        sought, among = runs.pack(
            (np.repeat(self._series_numbers(other) + 1, self.lengths), self.time),
            (np.repeat(np.arange(len(other.starts)) + 1, other.lengths), other.time),
        )
        return runs.locate(sought, among)

    def sorted(self) -> "Frame":
        """Rows that are in any order, put in order. Rows with the same key keep theirs."""
        order = self.series_order()
        frame = self if order is None else self.arranged(order)
        backwards = frame.time[1:] < frame.time[:-1]
        backwards[frame.lasts[:-1]] = False
        if not backwards.any():
            return frame
        (key,) = runs.pack((np.repeat(np.arange(len(frame.starts)), frame.lengths), frame.time))
        # Series are in place and mostly hold a few sorted stretches, which suits a merge sort.
        return frame.arranged(frame.only().timed(np.argsort(key, kind="stable")))

    def series_order(self) -> "Frame | None":
        """How to bring each series' rows together, for `arranged`. None if they already are."""
        head = runs.changes(self.resource[:_PROBE], self.metric[:_PROBE])
        in_runs = "series" in vars(self) or 2 * np.count_nonzero(head) <= len(head)
        key = self._keys(self.series if in_runs else self)
        if (key[1:] >= key[:-1]).all():
            return None
        order, starts = runs.grouped(key)
        if in_runs:
            return self._order_of(self.series.take(order))
        firsts = order.take(starts)
        keys = self.resource.take(firsts), self.metric.take(firsts)
        return self._order(Series(starts, runs.lengths_of(starts, len(order)), *keys), order)

    def arranged(self, order: "Frame") -> "Frame":
        """The rows that an *order* lists: a frame that holds row numbers in place of times."""
        columns = {name: column.take(order.time) for name, column in self.columns.items()}
        return order._same_series(time=self.time.take(order.time), columns=columns)

    def _order_of(self, chosen: Series) -> "Frame":
        return self._order(chosen.end_to_end(), runs.rows_of(chosen.starts, chosen.lengths))

    def _order(self, series: Series, rows: Ints) -> "Frame":
        keys = np.repeat(series.resource, series.lengths), np.repeat(series.metric, series.lengths)
        order = Frame(self.resources, self.metrics, *keys, rows)
        vars(order)["series"] = series
        return order

    def _same_series(self, **changes: Any) -> "Frame":
        frame = replace(self, **changes)
        if "series" in vars(self):
            vars(frame)["series"] = self.series
        if "time" not in changes:
            vars(frame)["_worked"] = self._worked
        return frame

    def _series_numbers(self, other: "Frame") -> Ints:
        resource = codes_in(self.resources, other.resources).take(self.series.resource)
        metric = codes_in(self.metrics, other.metrics).take(self.series.metric)
        key = other._keys(replace(self.series, resource=resource, metric=metric))
        key[(resource < 0) | (metric < 0)] = -1
        return runs.locate(key, other._keys(other.series))

    def _keys(self, of: "Frame | Series") -> Ints:
        kind = np.int32 if len(self.resources) * len(self.metrics) < 2**31 else np.int64
        key: Ints = np.multiply(of.resource, len(self.metrics), dtype=kind)
        key += of.metric
        return key


def merge(frames: Iterable[Frame], names_in_order: bool = True) -> Frame:
    """All the rows, sorted, of one or more frames. Rows with the same key keep their order."""
    return join(frames, names_in_order).sorted()


def join(frames: Iterable[Frame], names_in_order: bool = True) -> Frame:
    """One or more frames end to end, not yet sorted. A column that some lack is blank there."""
    given = list(frames)
    filled = [frame for frame in given if len(frame)]
    if not filled or (len(filled) == 1 and names_in_order):
        return (filled or given)[0]
    resources, resource_codes = unite([frame.resources for frame in filled], names_in_order)
    metrics, metric_codes = unite([frame.metrics for frame in filled], names_in_order)
    models = {name: column for frame in filled for name, column in frame.columns.items()}
    columns = {
        name: _joined([f[name] if name in f.columns else _blank(len(f), model) for f in filled])
        for name, model in models.items()
    }
    resource = _joined_codes([frame.resource for frame in filled], resource_codes)
    metric = _joined_codes([frame.metric for frame in filled], metric_codes)
    time = _joined([frame.time for frame in filled])
    return Frame(resources, metrics, resource, metric, time, columns)


def _blank(count: int, model: Array) -> Array:
    return np.full(count, np.nan if model.dtype.kind == "f" else 0, model.dtype)


def _joined(parts: Sequence[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    return np.concatenate(parts) if isinstance(parts[0], np.ndarray) else pa.concat_arrays(parts)


def _joined_codes(parts: Sequence[Ints], recodings: Sequence[Ints | None]) -> Ints:
    recoded: dict[tuple[int, int], Ints] = {}
    for part, codes in zip(parts, recodings, strict=True):
        if (id(part), id(codes)) not in recoded:
            recoded[id(part), id(codes)] = part if codes is None else codes.take(part)
    joined: Ints = _joined([recoded[id(p), id(c)] for p, c in zip(parts, recodings, strict=True)])
    return joined
