"""Samples as one value for each series and 5-minute slot. Slots count from the Unix epoch."""

from typing import NamedTuple

import numpy as np

from channel.arrays import Floats, Ints
from channel.metrics import runs
from channel.metrics.frame import Frame
from channel.units import DAY, MINUTE, SECOND

SLOT = 5 * MINUTE
LONGEST_STEP = DAY  # a longer one says nothing about any slot

# Samples closer than this are successive polls, even if jitter leaves a slot between them empty.
_NO_POLL_MISSED = SLOT * 3 // 2


class Shares(NamedTuple):
    """Values that count towards slots, each with a weight."""

    resource: Ints
    slot: Ints
    value: Floats
    weight: Floats


def of_steps(steps: Frame) -> Shares:
    """A `value` holds for the `seconds` up to its time, so it counts in each slot it overlaps."""
    steps = steps.where(steps["seconds"] <= LONGEST_STEP / SECOND)
    begun = steps.time - np.rint(steps["seconds"] * SECOND).astype(np.int64)
    first = begun // SLOT
    spans = (steps.time - 1) // SLOT - first + 1
    row = np.repeat(np.arange(len(steps)), spans)
    slot = np.arange(len(row)) + (first - (np.cumsum(spans) - spans))[row]
    overlap = np.minimum(steps.time[row], (slot + 1) * SLOT) - np.maximum(begun[row], slot * SLOT)
    return Shares(steps.resource[row], slot, steps["value"][row], overlap / SLOT)


def of_points(points: Frame) -> Shares:
    """A `value` counts in the slot that holds its time. Successive polls that straddle a whole
    slot both count in that one too."""
    slot = points.time // SLOT
    straddle = (np.diff(slot) == 2) & (np.diff(points.time) < _NO_POLL_MISSED)
    before = np.flatnonzero(straddle & (np.diff(points.resource) == 0))
    row = np.concatenate([np.arange(len(points)), before, before + 1])
    slot = np.concatenate([slot, slot[before] + 1, slot[before] + 1])
    return Shares(points.resource[row], slot, points["value"][row], np.ones(len(row)))


def means(shares: list[Shares]) -> tuple[Ints, Ints, Floats]:
    """Each resource and slot that has any, with its weighted mean."""
    resource, slot, value, weight = map(np.concatenate, zip(*shares, strict=True))
    if not len(slot):
        return resource, slot, value
    order = np.lexsort((slot, resource))
    starts = runs.starts_of(resource[order], slot[order])
    # Measured from each slot's first value, so that a steady rate keeps every digit.
    base = value[order[starts]]
    excess = value[order] - np.repeat(base, runs.lengths_of(starts, len(order)))
    total = np.add.reduceat(excess * weight[order], starts)
    mean = base + total / np.add.reduceat(weight[order], starts)
    return resource[order[starts]], slot[order[starts]], mean
