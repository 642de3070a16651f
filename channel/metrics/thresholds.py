"""Thresholds of every kind. Each gives its samples a *badness*, which is worse when higher."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from channel.arrays import Flags
from channel.metrics import allowances, averages, baselines, breaches
from channel.metrics.calendar import Calendar
from channel.metrics.frame import Frame
from channel.metrics.merging import merge
from channel.metrics.properties import in_group
from channel.metrics.samples import of_metrics
from channel.metrics.scope import Scope
from channel.metrics.state import State
from channel.plan.model import Plan, Threshold, matches
from channel.plan.profiles import Profiles
from channel.units import NEVER, SECOND

# A series that never varies has no deviation, and rounding must not take it past its own mean.
_ROUNDING = 1e-9


class Thresholds:
    """Applies a plan's thresholds to one stretch of samples."""

    def __init__(
        self, plan: Plan, profiles: Profiles, samples: Sequence[Frame], carried: State
    ) -> None:
        self._rules = plan.thresholds
        self._calendar = Calendar(plan.timezone)
        self._profiles = profiles
        self._samples = samples
        self._carried = carried
        self._selections: dict[tuple[str, ...], Frame] = {}
        self._state: dict[str, list[Frame]] = defaultdict(list)

    def apply(self, legs: Scope, history: Frame) -> tuple[list[Frame], Frame, State]:
        """The violations, timed by their end (NEVER if open); baselines' moments; and the state."""
        patterns = [rule.metric for rule in self._rules if rule.baseline is not None]
        carried = self._carried["moments"].of_metrics(_matching(*patterns))
        moments = baselines.moments(self._selected(*patterns), carried, self._calendar)
        self._state["moments"].append(moments.take(moments.lasts))
        moments = replace(legs, end=np.full(len(legs), NEVER)).select(moments)
        history = merge([history, moments])

        self._keep_windows()
        found = [self._violations(rule, history) for rule in self._rules]
        state = {
            part: merge([self._carried[part].part(0, 0), *self._state[part]])
            for part in ("violations", "allowances", "windows", "moments")
        }
        return found, moments, state

    def _violations(self, rule: Threshold, history: Frame) -> Frame:
        samples = self._selected(rule.metric)
        if rule.average is not None:
            samples = self._averaged(rule.metric, rule.average)
        samples, beyond, holds = self._judged(rule, samples, history)
        if rule.group is not None:
            member = in_group(rule.group, samples, self._profiles)
            beyond, holds = beyond & member, holds & member

        if rule.allowance is not None:
            carried = self._own("allowances", rule)
            found, state = allowances.overspent(
                samples, beyond, carried, rule.allowance, rule.per, self._calendar
            )
            found = found.plus(peak=found["worst"] * _sign(rule))
            self._state["allowances"].append(_named(state, rule))
        else:
            carried = self._own("violations", rule)
            bad = (
                beyond if rule.clear is None else breaches.latched(samples, beyond, holds, carried)
            )
            found = breaches.runs_of(samples, bad, carried)
            is_open = found["ended"] == NEVER
            self._state["violations"].append(_named(found.where(is_open).only(*breaches.RUN), rule))
            seconds = (np.where(is_open, found.time, found["ended"]) - found["started"]) / SECOND
            long_enough = found.time - found["started"] >= (rule.lasting or 0)
            found = found.timed(found["ended"]).plus(seconds=seconds).where(long_enough)
        found = _named(found.only("started", "samples", "peak", "seconds"), rule)
        return found.plus(severity=pa.repeat(rule.severity, len(found)))

    def _judged(
        self, rule: Threshold, samples: Frame, history: Frame
    ) -> tuple[Frame, Flags, Flags]:
        """The samples with their badness; which are beyond the limit; which keep a run going."""
        if rule.baseline is not None:
            mean, deviation = baselines.usual(samples, history, rule.days, self._calendar)
            away = samples["value"] - mean
            badness = (
                np.abs(away) if rule.side == "both" else away if rule.side == "above" else -away
            )
            beyond = badness > rule.baseline * deviation + _ROUNDING * np.abs(mean)
            return samples.plus(badness=badness), beyond, beyond
        sign = _sign(rule)
        badness = samples["value"] * sign
        beyond = badness > sign * (rule.above or rule.below or 0)
        holds = beyond if rule.clear is None else badness > sign * rule.clear
        return samples.plus(badness=badness), beyond, holds

    def _averaged(self, pattern: str, window: int) -> Frame:
        rows = self._with_windows(pattern)
        return rows.only().plus(value=averages.moving_means(rows, window)).where(rows["fresh"])

    def _keep_windows(self) -> None:
        """Carry each series' samples as far back as its longest average reaches."""
        rules = [rule for rule in self._rules if rule.average is not None]
        rows = self._with_windows(*(rule.metric for rule in rules))
        reach = [
            max((rule.average or 0 for rule in rules if matches(metric, rule.metric)), default=0)
            for metric in rows.metrics.to_pylist()
        ]
        opens = rows.time[rows.lasts] - np.array(reach, np.int64)[rows.series.metric]
        self._state["windows"].append(
            rows.only("value").where(rows.time > np.repeat(opens, rows.lengths))
        )

    def _with_windows(self, *patterns: str) -> Frame:
        fresh, old = (
            self._selected(*patterns),
            self._carried["windows"].of_metrics(_matching(*patterns)),
        )
        return merge(
            [old.plus(fresh=np.zeros(len(old), bool)), fresh.plus(fresh=np.ones(len(fresh), bool))]
        )

    def _selected(self, *patterns: str) -> Frame:
        if patterns not in self._selections:
            self._selections[patterns] = of_metrics(self._samples, _matching(*patterns))
        return self._selections[patterns]

    def _own(self, part: str, rule: Threshold) -> Frame:
        carried = self._carried[part]
        own = carried.where(
            pc.equal(carried["threshold"], rule.name).to_numpy(zero_copy_only=False)
        )
        return own.of_metrics(_matching(rule.metric)).only(*(own.columns.keys() - {"threshold"}))


def _matching(*patterns: str) -> Callable[[str], bool]:
    return lambda metric: matches(metric, *patterns)


def _sign(rule: Threshold) -> int:
    return 1 if rule.above is not None else -1


def _named(rows: Frame, rule: Threshold) -> Frame:
    return rows.plus(threshold=pa.repeat(rule.name, len(rows)))
