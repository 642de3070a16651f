"""Runs of a series' consecutive bad samples.

A run has `started`, `samples`, its `worst` badness and the `peak` value that had it. While it is
open its time is that of its last sample, and it is carried.
"""

import numpy as np

from channel.arrays import Flags
from channel.metrics import runs
from channel.metrics.frame import Frame
from channel.metrics.merging import merge
from channel.units import NEVER

RUN = ("started", "samples", "worst", "peak")


def latched(samples: Frame, sets: Flags, holds: Flags, carried: Frame) -> Flags:
    """Bad from each sample that `sets` it, or from a carried run, while each next one `holds`."""
    sets = sets.copy()
    heads = samples.starts[samples.series_in(carried) >= 0]
    sets[heads] |= holds[heads]
    decides = sets | ~holds
    decides[samples.starts] = True
    deciders = np.flatnonzero(decides)
    return np.repeat(sets[deciders], runs.lengths_of(deciders, len(sets)))


def runs_of(samples: Frame, bad: Flags, carried: Frame) -> Frame:
    """Every run, timed by its last sample, with when it `ended`: NEVER if it is open."""
    new_series = np.zeros(len(samples) + 1, bool)
    new_series[samples.starts] = new_series[-1] = True
    rows = np.flatnonzero(bad)
    begins = np.flatnonzero(runs.changes(rows - np.arange(len(rows))) | new_series[rows])
    counts = runs.lengths_of(begins, len(rows))
    first, after = rows[begins], rows[begins] + counts
    started = samples.time[first]
    worst, place = runs.first_highest(samples["badness"][rows], begins)
    peak = samples["value"][rows[place]]

    # A carried run goes on if its series' first sample is bad, and otherwise ends there.
    head = carried.series_in(samples)
    joins = runs.locate(head, first)
    earlier, run = carried.where(joins >= 0), joins[joins >= 0]
    started[run] = earlier["started"]
    counts[run] += earlier["samples"]
    peak[run] = np.where(earlier["worst"] >= worst[run], earlier["peak"], peak[run])
    worst[run] = np.maximum(worst[run], earlier["worst"])
    ended = np.where(new_series[after], NEVER, samples.time.take(after, mode="clip"))
    fresh = samples.at(
        after - 1, started=started, samples=counts, worst=worst, peak=peak, ended=ended
    )
    rest = carried.only(*RUN).plus(ended=runs.pick(samples.time, head, NEVER)).where(joins < 0)
    return merge([fresh, rest])
