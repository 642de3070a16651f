"""Violations: runs of a series' samples beyond a limit.

A *run* is a row with `threshold`, `started`, `samples` and `peak`. While it is open its time is
that of its last sample, and it is carried; once it has ended, its time is that of the sample
that ended it.
"""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from channel.arrays import Flags
from channel.metrics import runs
from channel.metrics.frame import Frame, merge
from channel.plan.model import Threshold, matches
from channel.units import NEVER


def violations(rule: Threshold, samples: Frame, carried: Frame) -> tuple[Frame, Frame]:
    """One threshold's violations (those still open have the time NEVER), and its open runs."""
    samples = samples.of_metrics(lambda metric: matches(metric, rule.metric))
    own = pc.equal(carried["threshold"], rule.name).to_numpy(zero_copy_only=False)
    carried = carried.where(own).of_metrics(lambda metric: matches(metric, rule.metric))
    sign, limit = (1, rule.above) if rule.above is not None else (-1, -(rule.below or 0))
    badness = samples["value"] * sign
    found = _runs(
        samples.plus(value=badness), badness > limit, carried.plus(peak=carried["peak"] * sign)
    )
    found = found.plus(peak=found["peak"] * sign, threshold=pa.repeat(rule.name, len(found)))
    is_open = found["ended"] == NEVER
    reported = replace(found, time=found["ended"]).plus(
        severity=pa.repeat(rule.severity, len(found))
    )
    kept = ("threshold", "started", "samples", "peak")
    return reported.only(*kept, "severity"), found.where(is_open).only(*kept)


def _runs(samples: Frame, bad: Flags, carried: Frame) -> Frame:
    """Every run, with `ended`, and timed by its last sample. Higher values are worse."""
    new_series = np.zeros(len(samples) + 1, bool)
    new_series[samples.starts] = new_series[-1] = True
    rows = np.flatnonzero(bad)
    begins = np.flatnonzero(runs.changes(rows - np.arange(len(rows))) | new_series[rows])
    counts = runs.lengths_of(begins, len(rows))
    first, after = rows[begins], rows[begins] + counts
    time = np.append(samples.time, NEVER)
    started, peak = time[first], np.maximum.reduceat(samples["value"][rows], begins)

    # A carried run goes on if its series' first sample is bad, and otherwise ends there.
    head = carried.series_in(samples)
    joins = runs.locate(head, first)
    going, run = joins >= 0, joins[joins >= 0]
    started[run] = carried["started"][going]
    counts[run] += carried["samples"][going]
    peak[run] = np.maximum(peak[run], carried["peak"][going])
    ended = np.where(new_series[after], NEVER, time[after])
    fresh = samples.at(after - 1, started=started, samples=counts, peak=peak, ended=ended)
    rest = carried.only("started", "samples", "peak").plus(ended=time[head]).where(~going)
    return merge([fresh, rest]) if len(rest) else fresh
