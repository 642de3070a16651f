"""Counters' readings as increases and rates."""

from collections import defaultdict

import numpy as np

from channel.arrays import Array, Flags, Floats, Ints
from channel.metrics import runs
from channel.metrics.frame import Frame
from channel.metrics.merging import merge
from channel.metrics.properties import calculated
from channel.metrics.state import updated
from channel.plan.expressions import parse
from channel.plan.model import Metric, Plan
from channel.plan.profiles import Profiles
from channel.units import ALWAYS, SECOND

_WRAP = 2.0**32


def rates(
    plan: Plan, profiles: Profiles, readings: Frame, carried: Frame, reboots: Frame
) -> tuple[Frame, Frame]:
    """Samples of counters, and each series' last reading. `carried` is the same from before."""
    before = readings.series_in(carried)
    increase = _rises(readings, carried, before)
    elapsed = readings.time - _previous(readings, readings.time, carried.time, before)
    seconds = elapsed / SECOND
    valid = np.ones(len(readings), bool)
    valid[readings.starts[before < 0]] = False

    for rule, rows in _rows_by_rule(plan, readings):
        own = readings.only().take(rows)
        rise, fine = increase[rows], valid[rows]
        if rule.max_rate is not None:
            most = _max_rate(rule.max_rate, own, profiles)
            if rule.bits == 32:
                # With no limit to judge it by, a wrap cannot be told from a reset.
                increase[rows] = rise = rise + _WRAP * ((rise < 0) & ~np.isnan(most))
            with np.errstate(all="ignore"):
                fine &= ~(rise / seconds[rows] > most)
        if rule.max_gap is not None:
            fine &= elapsed[rows] <= rule.max_gap
        if rule.uptime is not None:
            fine &= ~_rebooted(own, elapsed[rows], reboots.of_metrics(rule.uptime.__eq__))
        valid[rows] = fine

    valid &= (increase >= 0) & (increase < np.inf)
    samples = readings.only().plus(increase=increase, seconds=seconds).where(valid)
    return samples, updated(carried, readings.take(readings.lasts))


def reboots(uptimes: Frame, carried: Frame) -> tuple[Frame, Frame]:
    """The instants at which uptimes fell, and each one's last reading with when it last `fell`."""
    before = uptimes.series_in(carried)
    fell = _rises(uptimes, carried, before) < 0
    fell[uptimes.starts[before < 0]] = False
    latest = np.maximum.reduceat(np.where(fell, uptimes.time, ALWAYS), uptimes.starts)
    latest = np.maximum(latest, runs.pick(carried["fell"], before, ALWAYS))
    earlier = carried.only().timed(carried["fell"]).where(carried["fell"] > ALWAYS)
    falls = merge([earlier, uptimes.only().where(fell)])
    return falls, updated(carried, uptimes.take(uptimes.lasts).plus(fell=latest))


def _rows_by_rule(plan: Plan, readings: Frame) -> list[tuple[Metric, Ints]]:
    """The rows under each rule that sets any limit."""
    codes: dict[Metric, list[int]] = defaultdict(list)
    for code, metric in enumerate(readings.metrics.to_pylist()):
        rule = plan.metric_rule(metric)
        if (rule.max_rate, rule.max_gap, rule.uptime) != (None, None, None):
            codes[rule].append(code)
    chosen = ((rule, np.isin(readings.series.metric, own)) for rule, own in codes.items())
    return [(rule, runs.rows_of(readings.starts[c], readings.lengths[c])) for rule, c in chosen]


def _max_rate(limit: float | str, rows: Frame, profiles: Profiles) -> Floats | float:
    return calculated(parse(limit), rows, {}, profiles) if isinstance(limit, str) else limit


def _rebooted(rows: Frame, elapsed: Ints, falls: Frame) -> Flags:
    """Whether the row's resource has a fall after the previous reading, and up to this one."""
    among, start, end = runs.pack(
        (falls.resource, falls.time),
        (rows.resource, rows.time - elapsed),
        (rows.resource, rows.time),
    )
    return np.searchsorted(among, start, "right") < np.searchsorted(among, end, "right")


def _rises(readings: Frame, carried: Frame, before: Ints) -> Floats:
    with np.errstate(over="ignore"):
        rise: Floats = readings["value"] - _previous(
            readings, readings["value"], carried["value"], before
        )
    if "exact" in readings.columns or "exact" in carried.columns:
        residue = _residue(readings)
        rise += residue - _previous(readings, residue, _residue(carried), before)
    return rise


def _previous(readings: Frame, column: Array, earlier: Array, before: Ints) -> Array:
    """A column moved one row on, with each series' carried row ahead of its first."""
    shifted = np.empty_like(column)
    shifted[1:] = column[:-1]
    shifted[readings.starts] = runs.pick(earlier, before, 0)
    return shifted


def _residue(readings: Frame) -> Floats:
    """What a whole number of 2^53 or more lost in becoming a double."""
    if "exact" not in readings.columns:
        return np.zeros(len(readings))
    exact = readings["exact"]
    low = exact & np.uint64(0xFFFFFFFF)
    return np.where(exact == 0, 0.0, (exact - low).astype(float) - readings["value"] + low)
