"""The one shape that all data takes in memory."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from channel.arrays import Flags, Ints
from channel.metrics import runs
from channel.metrics.names import codes_in, which
from channel.metrics.series import Series

T = TypeVar("T")

NO_NAMES = pa.array([], pa.string())

_PROBE = 4096  # rows enough to tell whether series come in runs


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

    @property
    def is_grouped(self) -> bool:
        """Whether each series is one run, and the runs are in order."""
        key = self._keys(self.series)
        return bool((key[1:] > key[:-1]).all())

    @property
    def pattern(self) -> "Frame":
        """The first series if every series has the same instants, and otherwise all of them.

        What depends on time alone is worked out for the pattern, and holds for each repeat of it.
        """
        if "pattern" not in (worked := self._worked):
            width, time = self.series.width, self.time
            shared = 0 < width < len(self) and np.array_equal(time[width:], time[:-width])
            worked["pattern"] = width if shared else len(self)
        return self.only().part(0, worked["pattern"])

    @property
    def span(self) -> tuple[int, int]:
        """The first instant and the last."""
        first, last = self.spans(np.array([0, len(self)]))
        return int(first[0]), int(last[0])

    def spans(self, edges: Ints) -> tuple[Ints, Ints]:
        """The first and last instants between each row of these and the next."""
        first, last, places = self.time, self.time, edges[:-1]
        if "series" in vars(self) and self.series.width != 1:
            runs_at = np.searchsorted(self.starts, places)
            if np.array_equal(self.starts.take(runs_at, mode="clip"), places):
                first, last, places = first.take(self.starts), last.take(self.lasts), runs_at
        return np.minimum.reduceat(first, places), np.maximum.reduceat(last, places)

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

    def of_resources(self, low: int, high: int) -> "Frame":
        """The rows whose resource has a code from `low` up to `high`."""
        if low == 0 and high == len(self.resources):
            return self
        return self.part(*np.searchsorted(self.resource, np.array([low, high], np.int32)))

    def where(self, keep: Flags) -> "Frame":
        return self if keep.all() else self.take(np.flatnonzero(keep))

    def of_series(self, keep: Flags) -> "Frame":
        if keep.all():
            return self
        return self._of_runs(self.series.take(np.flatnonzero(keep)))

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
        return self.shifted(resources, int(codes[0]) - first if len(codes) else 0)

    def shifted(self, resources: pa.StringArray, by: int) -> "Frame":
        """The same rows under other names, among which each of theirs stands further on."""
        if by:
            return replace(self, resources=resources, resource=self.resource + by)
        return self._same_series(resources=resources)

    def once(self, key: object, column: str, work: Callable[[], T]) -> T:
        """What `work` makes of a column, worked out once for all who are handed these rows."""
        key, worked = (key, id(self[column])), self._worked
        if key not in worked:
            worked[key] = work(), self[column]  # kept, so that its id is not used again
        result: T = worked[key][0]
        return result

    @cached_property
    def _worked(self) -> dict[object, Any]:
        return {}

    def new_instants(self) -> Flags:
        """False for each row that has the series and time of the row before."""
        return runs.changes_within(self.time, self.starts)

    def periods(self, floor: Callable[[Ints], Ints]) -> tuple[Ints, Ints]:
        """The first row of each series' each period, and the period: its rows' floored time."""
        first = floor(self.time.take(self.starts))
        if np.array_equal(first, floor(self.time.take(self.lasts))):
            return self.starts, first
        if len(pattern := self.pattern) < len(self):
            starts, period = pattern.periods(floor)
            return np.add.outer(self.starts, starts).ravel(), np.tile(period, len(self.starts))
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
        if not self._is_in_runs():
            frame = self.arranged(self.series_order())
        elif self.is_grouped:
            frame = self
        else:
            frame = self._of_runs(self.series.take(runs.grouped(self._keys(self.series))[0]))
        backwards = frame.time[1:] < frame.time[:-1]
        backwards[frame.lasts[:-1]] = False
        if not backwards.any():
            return frame
        (key,) = runs.pack((np.repeat(np.arange(len(frame.starts)), frame.lengths), frame.time))
        # Series are in place and mostly hold a few sorted stretches, which suits a merge sort.
        return frame.arranged(frame.only().timed(np.argsort(key, kind="stable")))

    def series_order(self) -> "Frame":
        """How to bring each series' rows together, for `arranged`."""
        if self._is_in_runs():
            chosen = self.series.take(runs.grouped(self._keys(self.series))[0])
            return self.with_rows(chosen.end_to_end(), runs.rows_of(chosen.starts, chosen.lengths))
        order, starts = runs.grouped(self._keys(self))
        firsts = order.take(starts)
        keys = self.resource.take(firsts), self.metric.take(firsts)
        return self.with_rows(Series(starts, runs.lengths_of(starts, len(order)), *keys), order)

    def arranged(self, order: "Frame") -> "Frame":
        """The rows that an *order* lists: a frame that holds row numbers in place of times."""
        columns = {name: column.take(order.time) for name, column in self.columns.items()}
        return order._same_series(time=self.time.take(order.time), columns=columns)

    def with_rows(
        self, series: Series, time: Ints, columns: dict[str, Any] | None = None
    ) -> "Frame":
        """Other rows under the same names."""
        keys = series.resource, series.metric
        if len(time) > len(series.starts):
            keys = (
                np.repeat(series.resource, series.lengths),
                np.repeat(series.metric, series.lengths),
            )
        frame = Frame(self.resources, self.metrics, *keys, time, columns or {})
        vars(frame)["series"] = series
        return frame

    def _is_in_runs(self) -> bool:
        if "series" in vars(self):
            return True
        head = runs.changes(self.resource[:_PROBE], self.metric[:_PROBE])
        key = self._keys(self.part(0, len(head)))
        return bool(2 * np.count_nonzero(head) <= len(head) or (key[1:] >= key[:-1]).all())

    def _of_runs(self, chosen: Series) -> "Frame":
        """Some runs, in this order. Runs of one length are moved whole, as rows of a matrix."""
        is_numeric = all(isinstance(column, np.ndarray) for column in self.columns.values())
        width = self.series.width if is_numeric else 0
        rows = chosen.starts // width if width else runs.rows_of(chosen.starts, chosen.lengths)

        def moved(column: Any) -> Any:
            return column.reshape(-1, width).take(rows, 0).ravel() if width else column.take(rows)

        columns = {name: moved(column) for name, column in self.columns.items()}
        return self.with_rows(chosen.end_to_end(), moved(self.time), columns)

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
