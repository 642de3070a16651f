"""Readings, samples, and expected values that allow for rounding."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatchcase
from typing import NamedTuple

ROUNDING = 1e-11  # relative error allowed for floating-point arithmetic in another order
CARRIED_ROUNDING = 1e-9  # the same, for sums that are carried along a series
SKETCH_ERROR = 0.01


class Cell(NamedTuple):
    """A reading, or with `value` None a place for one."""

    timestamp: datetime
    resource: str
    metric: str
    value: int | float | None


class Sample(NamedTuple):
    timestamp: datetime
    resource: str
    metric: str
    value: float
    increase: float | None = None  # None unless the sample is a counter's rate
    computed: bool = False  # whether its last digits depend on the order of arithmetic


@dataclass(frozen=True)
class Near:
    """Equal to any number within `error` of `value`."""

    value: float
    error: float

    def __eq__(self, other):
        return isinstance(other, int | float) and abs(other - self.value) <= self.error


@dataclass(frozen=True)
class OneOf:
    """Equal to each of `choices`."""

    choices: tuple

    def __eq__(self, other):
        return other in self.choices


def near(value, relative=ROUNDING):
    return Near(value, abs(value) * relative)


def matches(name, *patterns):
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def collect(pairs):
    """Each key with the list of its items."""
    lists = defaultdict(list)
    for key, item in pairs:
        lists[key].append(item)
    return dict(lists)
