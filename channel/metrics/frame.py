"""The one shape that all data takes in memory."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from channel.arrays import Array, Flags, Ints
from channel.metrics import runs
from channel.metrics.names import codes_in, unite, which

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
    def starts(self) -> Ints:
        """The first row of each series."""
        return runs.starts_of(self.resource, self.metric)

    @property
    def lengths(self) -> Ints:
        return runs.lengths_of(self.starts, len(self))

    @property
    def lasts(self) -> Ints:
        """The last row of each series."""
        return runs.ends_of(self.starts, len(self)) - 1

    def plus(self, **columns: Any) -> "Frame":
        return self._same_series(columns=self.columns | columns)

    def only(self, *names: str) -> "Frame":
        return self._same_series(columns={n: c for n, c in self.columns.items() if n in names})

    def at(self, rows: Ints, time: Ints | None = None, /, **columns: Any) -> "Frame":
        """A new row for the series of each of these rows, with new columns."""
        time = self.time[rows] if time is None else time
        resource, metric = self.resource[rows], self.metric[rows]
        return Frame(self.resources, self.metrics, resource, metric, time, columns)

    def take(self, rows: Ints) -> "Frame":
        return self._mapped(lambda column: column.take(rows))

    def part(self, start: int, stop: int) -> "Frame":
        if start == 0 and stop == len(self):
            return self
        return self._mapped(lambda column: column[start:stop])

    def where(self, keep: Flags) -> "Frame":
        return self if keep.all() else self.take(np.flatnonzero(keep))

    def of_series(self, keep: Flags) -> "Frame":
        if keep.all():
            return self
        return self._gathered(self.starts[keep], self.lengths[keep])

    def of_metrics(self, wanted: Callable[[str], bool]) -> "Frame":
        keep = which(self.metrics, wanted)
        if keep.all() or not keep.any():
            return self if keep.all() else self.part(0, 0)
        return self.of_series(keep[self.metric[self.starts]])

    def recoded(self, resources: pa.StringArray) -> "Frame":
        """The rows whose resource is among these sorted names, coded by them."""
        frame = self.renamed(resources, codes_in(self.resources, resources))
        return frame.where(frame.resource >= 0)

    def renamed(self, resources: pa.StringArray, codes: Ints) -> "Frame":
        """The same rows under other names, given each present name's code among them."""
        shift = codes[:1]
        if not np.array_equal(codes, np.arange(len(codes)) + shift):
            return replace(self, resources=resources, resource=codes.take(self.resource))
        resource = self.resource + shift if shift.any() else self.resource
        return self._same_series(resources=resources, resource=resource)

    def metrics_used(self) -> set[str]:
        used = np.bincount(self.metric[self.starts], minlength=len(self.metrics)) > 0
        return set(self.metrics.filter(used).to_pylist())

    def new_instants(self) -> Flags:
        """False for each row that has the series and time of the row before."""
        changed = runs.changes(self.time)
        changed[self.starts] = True
        return changed

    def periods(self, floor: Callable[[Ints], Ints]) -> tuple[Ints, Ints]:
        """The first row of each series' each period, and the period: its rows' floored time."""
        first = floor(self.time[self.starts])
        if np.array_equal(first, floor(self.time[self.lasts])):
            return self.starts, first
        period = floor(self.time)
        changed = runs.changes(period)
        changed[self.starts] = True
        starts = np.flatnonzero(changed)
        return starts, period[starts]

    def series_in(self, other: "Frame") -> Ints:
        """For each series here, the first row of the same series in the other frame, or -1."""
        resource = codes_in(self.resources, other.resources)[self.resource[self.starts]]
        metric = codes_in(self.metrics, other.metrics)[self.metric[self.starts]]
        key = np.multiply(resource, len(other.metrics), dtype=np.int64) + metric
        key[(resource < 0) | (metric < 0)] = -1
        return runs.pick(other.starts, runs.locate(key, other._series_keys(other.starts)), -1)

    def rows_in(self, other: "Frame") -> Ints:
        """For each row here, the other frame's row for the same series and instant, or -1."""
        if not len(self) or not len(other):
            return np.full(len(self), -1)
        first = self.series_in(other)
        series = np.where(first < 0, len(other.starts), np.searchsorted(other.starts, first))
        sought, among = runs.pack(
            (np.repeat(series, self.lengths), self.time),
            (np.repeat(np.arange(len(other.starts)), other.lengths), other.time),
        )
        return runs.locate(sought, among)

    def sorted(self) -> "Frame":
        """Rows that are in any order, put in order. Rows with the same key keep theirs."""
        frame = self._sorted_by_series()
        backwards = frame.time[1:] < frame.time[:-1]
        backwards[frame.starts[1:] - 1] = False
        if not backwards.any():
            return frame
        series = np.repeat(np.arange(len(frame.starts)), frame.lengths)
        (key,) = runs.pack((series, frame.time))
        # Series are in place and mostly hold a few sorted stretches, which suits a merge sort.
        return frame.take(np.argsort(key, kind="stable"))

    def _same_series(self, **changes: Any) -> "Frame":
        frame = replace(self, **changes)
        if "starts" in vars(self):
            vars(frame)["starts"] = self.starts
        return frame

    def _sorted_by_series(self) -> "Frame":
        """Whole runs are moved where rows come in runs, and single rows where they do not."""
        head = runs.changes(self.resource[:_PROBE], self.metric[:_PROBE])
        if "starts" in vars(self) or 2 * np.count_nonzero(head) <= len(head):
            key = self._series_keys(self.starts)
            if (key[1:] >= key[:-1]).all():
                return self
            order, _ = runs.grouped(key)
            return self._gathered(self.starts[order], self.lengths[order])
        key = self._series_keys(slice(None))
        if (key[1:] >= key[:-1]).all():
            return self
        rows, starts = runs.grouped(key)
        return self._taken(rows, rows[starts], runs.lengths_of(starts, len(rows)))

    def _gathered(self, starts: Ints, lengths: Ints) -> "Frame":
        """These runs, each within one series, end to end."""
        return self._taken(runs.rows_of(starts, lengths), starts, lengths)

    def _taken(self, rows: Ints, starts: Ints, lengths: Ints) -> "Frame":
        """`take`, for rows known to form runs of these lengths, of the series at `starts`."""
        resource, metric = self.resource[starts], self.metric[starts]
        frame = Frame(
            self.resources,
            self.metrics,
            np.repeat(resource, lengths),
            np.repeat(metric, lengths),
            self.time.take(rows),
            {name: column.take(rows) for name, column in self.columns.items()},
        )
        vars(frame)["starts"] = runs.offsets_of(lengths)[runs.starts_of(resource, metric)]
        return frame

    def _series_keys(self, rows: Ints | slice) -> Ints:
        kind = np.int32 if len(self.resources) * len(self.metrics) < 2**31 else np.int64
        key: Ints = np.multiply(self.resource[rows], len(self.metrics), dtype=kind)
        key += self.metric[rows]
        return key

    def _mapped(self, change: Callable[[Any], Any]) -> "Frame":
        keys = change(self.resource), change(self.metric), change(self.time)
        columns = {name: change(column) for name, column in self.columns.items()}
        return Frame(self.resources, self.metrics, *keys, columns)


def merge(frames: Iterable[Frame], names_in_order: bool = True) -> Frame:
    """All the rows, sorted, of one or more frames whose rows may be in any order.

    Rows with the same key keep their order. A column that some frames lack is blank there.
    """
    given = list(frames)
    filled = [frame for frame in given if len(frame)]
    if not filled:
        return given[0]
    resources, resource_codes = unite([frame.resources for frame in filled], names_in_order)
    metrics, metric_codes = unite([frame.metrics for frame in filled], names_in_order)
    if len(filled) == 1 and resource_codes[0] is None and metric_codes[0] is None:
        return filled[0].sorted()
    models = {name: column for frame in filled for name, column in frame.columns.items()}
    columns = {
        name: _joined([f[name] if name in f.columns else _blank(len(f), model) for f in filled])
        for name, model in models.items()
    }
    resource = _joined_codes([frame.resource for frame in filled], resource_codes)
    metric = _joined_codes([frame.metric for frame in filled], metric_codes)
    time = _joined([frame.time for frame in filled])
    return Frame(resources, metrics, resource, metric, time, columns).sorted()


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
