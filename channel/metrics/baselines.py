"""What is usual for a series at each hour of the day.

*Moments* are the `count`, mean (`mean_sum`) and summed squared deviation (`square_sum`) of one
series' samples in one clock hour. A row's time is the last instant of its hour.
"""

from typing import Any

import numpy as np

from channel.arrays import Floats, Ints
from channel.metrics import runs
from channel.metrics.calendar import Calendar
from channel.metrics.frame import Frame
from channel.metrics.merging import merge
from channel.units import DAY, HOUR

# With fewer days than this, a deviation says little.
_LEAST_DAYS = 3


def moments(samples: Frame, carried: Frame, calendar: Calendar) -> Frame:
    """Moments of the samples' hours and the carried ones, which the samples may add to."""
    starts, end = samples.periods(calendar.hour_end)
    single = {
        "count": np.ones(len(samples), np.int64),
        "mean_sum": samples["value"],
        "square_sum": 0.0,
    }
    hours = merge([carried, samples.at(starts, end - 1, **_pooled(single, starts))])
    starts = np.flatnonzero(hours.new_instants())
    return hours.at(starts, **_pooled(hours.columns, starts))


def usual(samples: Frame, history: Frame, days: int, calendar: Calendar) -> tuple[Floats, Floats]:
    """For each sample, the mean and standard deviation of its clock hour on the days before.

    They are NaN where too few of those days have samples in that hour.
    """
    starts, hour = samples.periods(calendar.hour)
    first_row = samples.at(starts).series_in(history)
    series = np.searchsorted(history.starts, first_row) + 1
    series[first_row < 0] = 0
    series = series[np.searchsorted(samples.starts, starts, side="right") - 1]
    slot, date = _slots(series, hour, calendar)
    known = _slots(
        np.repeat(np.arange(len(history.starts)) + 1, history.lengths), history.time, calendar
    )
    keys, low, high = runs.pack(known, (slot, date - days), (slot, date))
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    low, high = np.searchsorted(keys, low), np.searchsorted(keys, high)
    dates = runs.offsets_of(runs.changes(keys).astype(np.int64))
    enough = np.flatnonzero(dates[high] - dates[low] >= min(_LEAST_DAYS, days))

    counts = (high - low)[enough]
    rows = order[runs.rows_of(low[enough], counts)]
    pooled = _pooled({n: c[rows] for n, c in history.columns.items()}, runs.offsets_of(counts)[:-1])
    mean, deviation = np.full((2, len(starts)), np.nan)
    mean[enough] = pooled["mean_sum"]
    deviation[enough] = np.sqrt(pooled["square_sum"] / pooled["count"])
    lengths = runs.lengths_of(starts, len(samples))
    return np.repeat(mean, lengths), np.repeat(deviation, lengths)


def _slots(series: Ints, time: Ints, calendar: Calendar) -> tuple[Ints, Ints]:
    """A number for each series and hour of the day, and a number for the date."""
    date, within = np.divmod(calendar.clock(time), DAY)
    return series * 24 + within // HOUR, date


def _pooled(parts: dict[str, Any], starts: Ints) -> dict[str, Any]:
    """The moments of runs of moments, taken about their mean so that nothing cancels."""
    count = np.add.reduceat(parts["count"], starts)
    mean = np.add.reduceat(parts["mean_sum"] * parts["count"], starts) / count
    away = parts["mean_sum"] - np.repeat(mean, runs.lengths_of(starts, len(parts["count"])))
    square = np.add.reduceat(parts["square_sum"] + parts["count"] * away * away, starts)
    return {"count": count, "mean_sum": mean, "square_sum": square}
