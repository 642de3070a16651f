"""Where each series lies among a frame's rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from channel.arrays import Ints
from channel.metrics import runs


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

    @cached_property
    def width(self) -> int:
        """The length of every run, or 0 if they differ."""
        return runs.common_length(self.lengths)

    def take(self, chosen: Ints) -> "Series":
        parts = self.starts, self.lengths, self.resource, self.metric
        return Series(*(part.take(chosen) for part in parts))

    def end_to_end(self) -> "Series":
        """The same runs laid one after another, with neighbours of one series made one."""
        firsts = runs.starts_of(self.resource, self.metric)
        offsets = runs.offsets_of(self.lengths).take(np.append(firsts, len(self.starts)))
        keys = self.resource.take(firsts), self.metric.take(firsts)
        return Series(offsets[:-1], np.diff(offsets), *keys)

    def resized(self, lengths: Ints) -> "Series":
        return Series(runs.offsets_of(lengths)[:-1], lengths, self.resource, self.metric)
