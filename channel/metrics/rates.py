"""Counters' readings as increases and rates."""

import numpy as np

from channel.arrays import Array, Floats, Ints
from channel.metrics import runs
from channel.metrics.frame import Frame
from channel.metrics.state import updated
from channel.units import SECOND


def rates(readings: Frame, carried: Frame) -> tuple[Frame, Frame]:
    """Samples of counters, and each series' last reading. `carried` is the same from before."""
    before = readings.series_in(carried)

    def previous(column: Array, earlier: Array) -> Array:
        return _shifted(column, readings.starts, runs.pick(earlier, before, 0))

    increase = readings["value"] - previous(readings["value"], carried["value"])
    if "exact" in readings.columns or "exact" in carried.columns:
        residue = _residue(readings)
        increase += residue - previous(residue, _residue(carried))
    elapsed = readings.time - previous(readings.time, carried.time)
    valid = (increase >= 0) & (increase < np.inf)
    valid[readings.starts[before < 0]] = False
    samples = readings.only().plus(amount=increase, seconds=elapsed / SECOND).where(valid)
    return samples, updated(carried, readings.take(readings.lasts))


def _shifted(column: Array, starts: Ints, firsts: Array) -> Array:
    shifted = np.empty_like(column)
    shifted[1:] = column[:-1]
    shifted[starts] = firsts
    return shifted


def _residue(readings: Frame) -> Floats:
    """What a whole number of 2^53 or more lost in becoming a double."""
    if "exact" not in readings.columns:
        return np.zeros(len(readings))
    exact = readings["exact"]
    low = exact & np.uint64(0xFFFFFFFF)
    return np.where(exact == 0, 0.0, (exact - low).astype(float) - readings["value"] + low)
