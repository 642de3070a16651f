"""Which resources, over which stretches of time: the unit of reading, replacing and rerunning."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from channel.arrays import Flags, Ints
from channel.metrics import runs
from channel.metrics.frame import NO_NAMES, Frame
from channel.metrics.names import codes_in, names_between, unite
from channel.units import ALWAYS, DAY, NEVER

EVERY_METRIC = pa.array(["*"])


@dataclass(frozen=True, eq=False)
class Scope:
    """Disjoint intervals [start, end), sorted by resource and time, over sorted names.

    One that has no end stops at NEVER + 1, so that it holds rows whose time is NEVER.
    """

    resources: pa.StringArray
    resource: Ints
    start: Ints
    end: Ints

    @staticmethod
    def of(resources: pa.StringArray, resource: Ints, start: Ints, end: Ints) -> "Scope":
        """The union of intervals that may be empty, overlap or come in any order."""
        resource, real = resource.astype(np.int32, copy=False), start < end
        if not real.all():
            resource, start, end = resource[real], start[real], end[real]
        if (resource[1:] > resource[:-1]).all():
            return Scope(resources, resource, start, end)
        opens, closes = runs.pack((resource, start), (resource, end))
        order = np.argsort(opens, kind="stable")
        reach = np.maximum.accumulate(closes[order])
        firsts = np.flatnonzero(np.append(True, opens[order][1:] > reach[:-1]))
        ends = np.maximum.reduceat(end[order], firsts)
        return Scope(resources, resource[order[firsts]], start[order[firsts]], ends)

    @staticmethod
    def between(resources: pa.StringArray, start: int = ALWAYS, end: int = NEVER) -> "Scope":
        count = len(resources)
        return Scope.of(resources, np.arange(count), np.full(count, start), np.full(count, end))

    @staticmethod
    def around(frame: Frame) -> "Scope":
        """For each resource and UTC day, from its first row in the frame to its last."""
        if not len(frame):
            return Scope.between(NO_NAMES)
        starts, day = frame.periods(lambda time: time // DAY)
        first = frame.time.take(starts)
        last = frame.time.take(runs.ends_of(starts, len(frame)) - 1)
        resource = frame.resource.take(starts)
        (key,) = runs.pack((resource, day))
        order = np.argsort(key, kind="stable")
        days = runs.starts_of(key[order])
        start = np.minimum.reduceat(first[order], days)
        end = np.maximum.reduceat(last[order], days) + 1
        return Scope.of(frame.resources, resource[order[days]], start, end)

    @staticmethod
    def union(scopes: Iterable["Scope"]) -> "Scope":
        filled = [scope for scope in scopes if len(scope)]
        if len(filled) < 2:
            return filled[0] if filled else Scope.between(NO_NAMES)
        names, recodings = unite([scope.resources for scope in filled])
        resource = [
            scope.resource if codes is None else codes[scope.resource]
            for scope, codes in zip(filled, recodings, strict=True)
        ]
        start, end = [scope.start for scope in filled], [scope.end for scope in filled]
        return Scope.of(names, np.concatenate(resource), np.concatenate(start), np.concatenate(end))

    @staticmethod
    def from_frame(frame: Frame) -> "Scope":
        end = np.where(frame["until"] < NEVER, frame["until"], NEVER + 1)
        return Scope.of(frame.resources, frame.resource, frame.time, end)

    def to_frame(self) -> Frame:
        metric = np.zeros(len(self), np.int32)
        columns = {"until": self.end}
        return Frame(self.resources, EVERY_METRIC, self.resource, metric, self.start, columns)

    def __reduce__(self) -> tuple[type["Scope"], tuple[object, ...]]:
        """Arrow would pickle a slice of names with all the others."""
        return Scope, (pa.concat_arrays([self.resources]), self.resource, self.start, self.end)

    def __len__(self) -> int:
        return len(self.start)

    @cached_property
    def first(self) -> int:
        return int(self.start.min(initial=NEVER))

    @cached_property
    def last(self) -> int:
        return int(self.end.max(initial=ALWAYS)) - 1

    def compact(self) -> "Scope":
        """The same intervals, without the names that have none."""
        changed = runs.changes(self.resource)
        if np.count_nonzero(changed) == len(self.resources):
            return self
        codes = np.cumsum(changed, dtype=np.int32) - 1
        return Scope(self.resources.take(self.resource[changed]), codes, self.start, self.end)

    def where(self, keep: Flags) -> "Scope":
        if keep.all():
            return self
        return replace(
            self, resource=self.resource[keep], start=self.start[keep], end=self.end[keep]
        )

    def part(self, first: int, stop: int) -> "Scope":
        """Only the resources with codes from `first` up to `stop`."""
        rows = slice(*np.searchsorted(self.resource, [first, stop]))
        resource = self.resource[rows] - np.int32(first)
        return Scope(self.resources[first:stop], resource, self.start[rows], self.end[rows])

    def clipped(self, start: int = ALWAYS, end: int = NEVER + 1) -> "Scope":
        if start <= self.first and self.last < end:
            return self
        starts, ends = np.maximum(self.start, start), np.minimum(self.end, end)
        return replace(self, start=starts, end=ends).where(starts < ends)

    def mapped(self, first: Callable[[Ints], Ints], after: Callable[[Ints], Ints]) -> "Scope":
        """Each interval from `first` of its first instant to `after` its last."""
        return Scope.of(self.resources, self.resource, first(self.start), after(self.end - 1))

    def codes_between(self, lowest: str, highest: str) -> tuple[int, int]:
        """The range of codes whose names lie between these two, both included."""
        if not len(self.resources) or highest < self._ends[0] or lowest > self._ends[1]:
            return 0, 0
        if (lowest, highest) not in self._spans:
            self._spans[lowest, highest] = names_between(self.resources, lowest, highest)
        return self._spans[lowest, highest]

    def meets(self, codes: tuple[int, int], first: int, last: int) -> bool:
        """Whether any resource in a range of codes has an interval in a closed range of time."""
        start, end = self._common
        if max(start, first) < min(end, last + 1):
            return True
        if first > self.last or last < self.first:
            return False
        rows = slice(self._offsets[codes[0]], self._offsets[codes[1]])
        return bool(((self.start[rows] <= last) & (self.end[rows] > first)).any())

    def covers_all(self, first: int, last: int) -> bool:
        """Whether `covers` holds for every name."""
        return self._common[0] <= first and last < self._common[1]

    def covers(self, resource: Ints, first: int | Ints, last: int | Ints) -> bool:
        """Whether each of these resources has its earliest interval over a closed range of time."""
        start, end = self._earliest
        return bool((start.take(resource) <= first).all() and (end.take(resource) > last).all())

    def covers_series(self, frame: Frame, resource: Ints) -> bool:
        """Whether `covers` holds for each series, given the code here of its resource."""
        return self.covers(resource, frame.time.take(frame.starts), frame.time.take(frame.lasts))

    def holds(self, resource: Ints, time: Ints) -> Flags:
        """Which rows are inside. A resource's code may be -1, for a name that is not here."""
        if len(self) == np.count_nonzero(np.diff(self._offsets)):
            start, end = self._earliest
            return (time >= start.take(resource)) & (time < end.take(resource))
        sought, opens = runs.pack((resource, time), (self.resource, self.start))
        place = np.searchsorted(opens, sought, side="right") - 1
        inside: Flags = (place >= 0) & (self.resource[place] == resource) & (time < self.end[place])
        return inside

    def select(self, frame: Frame) -> Frame:
        """The frame's rows that are inside."""
        if not len(frame):
            return frame
        if frame.resources.equals(self.resources) and self.covers_all(*frame.span):
            return frame
        resource = codes_in(frame.resources, self.resources).take(frame.series.resource)
        return frame if self.covers_series(frame, resource) else frame.where(self.contains(frame))

    def contains(self, frame: Frame) -> Flags:
        return self.holds(
            codes_in(frame.resources, self.resources).take(frame.resource), frame.time
        )

    @cached_property
    def _ends(self) -> tuple[str, str]:
        return self.resources[0].as_py(), self.resources[-1].as_py()

    @cached_property
    def _spans(self) -> dict[tuple[str, str], tuple[int, int]]:
        return {}

    @cached_property
    def _offsets(self) -> Ints:
        return runs.offsets_of(np.bincount(self.resource, minlength=len(self.resources)))

    @cached_property
    def _common(self) -> tuple[int, int]:
        """The time that is in every name's earliest interval, which may be none."""
        start, end = self._earliest
        return int(start[:-1].max(initial=ALWAYS)), int(end[:-1].min(initial=NEVER + 1))

    @cached_property
    def _earliest(self) -> tuple[Ints, Ints]:
        """Each resource's first interval, and last of all an empty one for the code -1."""
        start, end = np.zeros((2, len(self.resources) + 1), np.int64)
        firsts = runs.starts_of(self.resource)
        start[self.resource[firsts]] = self.start[firsts]
        end[self.resource[firsts]] = self.end[firsts]
        return start, end
