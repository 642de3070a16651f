"""Poll history: exponentially weighted means, in tiers of longer and longer intervals.

A series' state is the time of its last sample and, for each tier, the sums of w * v and of w as
they will stand at the end of that sample's interval.
"""

from typing import NamedTuple

import numpy as np

from channel.arrays import Floats, Ints
from channel.metrics import runs
from channel.metrics.frame import Frame
from channel.units import DAY, HOUR, MINUTE

# Every weight is e to this power smaller than its definition says, so that no sum overflows.
_SHRINK = 24
_LARGEST = float(np.finfo(float).max)


class Tier(NamedTuple):
    name: str
    interval: int
    keep: int

    @property
    def sums(self) -> tuple[str, str]:
        return f"{self.name}_value_sum", f"{self.name}_weight_sum"


TIERS = (
    Tier("ewma_day", 15 * MINUTE, DAY),
    Tier("ewma_week", 2 * HOUR, 7 * DAY),
    Tier("ewma_month", 8 * HOUR, 31 * DAY),
    Tier("ewma_year", 4 * DAY, 366 * DAY),
)


def means(samples: Frame, carried: Frame) -> tuple[dict[Tier, Frame], Frame]:
    """For each tier, a row for each interval that these samples are in. And their state."""
    # The sums have a row for each of the pattern's intervals, and a column for each repeat of it.
    pattern = samples.pattern
    repeats = len(samples) // len(pattern)
    values = samples["value"].reshape(repeats, -1)
    before = samples.series_in(carried).reshape(repeats, -1).T
    since = runs.pick(carried.time, before, 0)
    rows = {}
    state: dict[str, Floats] = {}
    # Each tier's intervals are made of whole ones of the tier before.
    starts, number = pattern.periods(lambda time: time // TIERS[0].interval)
    size, firsts = TIERS[0].interval, np.arange(0)
    for tier in TIERS:
        if tier.interval > size:
            number, size = number // (tier.interval // size), tier.interval
            changed = runs.changes_within(number, firsts)
            starts, number = starts[changed], number[changed]
        firsts = np.searchsorted(starts, pattern.starts)
        counts = runs.lengths_of(firsts, len(starts))

        sums = _weighted_sums(pattern.time, values, starts, (number + 1) * size, size)
        # The share of an interval's sums that is left at the end of the series' next one.
        left = np.exp(since // size - number[firsts, None])
        for total, name in zip(sums, tier.sums, strict=True):
            total[firsts] += runs.pick(carried[name], before, 0) * left
        left = np.exp(-np.abs(np.diff(number, prepend=number[0])))
        left[firsts] = 0
        _accumulate(sums, left[:, None])

        series = samples.series.resized(np.tile(counts, repeats))
        value = {"value": _mean(*sums).T.ravel()}
        rows[tier] = samples.with_rows(series, np.tile(number * size, repeats), value)
        for total, name in zip(sums, tier.sums, strict=True):
            state[name] = total[firsts + counts - 1].T.ravel()
    return rows, samples.at(samples.lasts, **state)


def standing(state: Frame, tier: Tier) -> Frame:
    """The row of each series' last interval."""
    value, weight = (state[name] for name in tier.sums)
    return (
        state.only()
        .timed(state.time // tier.interval * tier.interval)
        .plus(value=_mean(value, weight))
    )


def _mean(value_sum: Floats, weight_sum: Floats) -> Floats:
    """Rounding can carry a mean of the largest doubles just past them."""
    mean: Floats = value_sum / weight_sum
    np.clip(mean, -_LARGEST, _LARGEST, out=mean)
    return mean


def _weighted_sums(
    time: Ints, values: Floats, starts: Ints, ends: Ints, interval: int
) -> tuple[Floats, Floats]:
    end = np.repeat(ends, runs.lengths_of(starts, len(time)))
    weight = end.view(np.float64)
    for part in runs.blocks(len(time)):
        exponent = np.subtract(time[part], end[part], out=end[part]) * (1 / interval)
        exponent -= _SHRINK
        np.exp(exponent, out=weight[part])
    weights = np.repeat(np.add.reduceat(weight, starts)[:, None], len(values), axis=1)
    return np.ascontiguousarray(np.add.reduceat(values * weight, starts, axis=1).T), weights


def _accumulate(sums: tuple[Floats, Floats], left: Floats) -> None:
    """Solve total[i] += left[i] * total[i - 1] in place, reaching twice as far back each pass."""
    reach = 1
    while left[reach:].any():
        for total in sums:
            total[reach:] += left[reach:] * total[:-reach]
        left[reach:] = left[reach:] * left[:-reach]
        reach *= 2
