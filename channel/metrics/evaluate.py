"""The one computation: a stretch of readings, a plan and the state carried in give the samples,
violations, poll history and the state carried out. Fresh, late and replayed data all come here.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from channel.metrics import ewma, formulas, rates
from channel.metrics.frame import Frame
from channel.metrics.merging import merge
from channel.metrics.samples import as_samples
from channel.metrics.scope import Scope
from channel.metrics.state import State
from channel.metrics.thresholds import Thresholds
from channel.plan.model import Plan, matches
from channel.plan.profiles import profiles_of


@dataclass(frozen=True)
class Outcome:
    rates: Frame
    formulas: Frame
    violations: list[Frame]
    moments: Frame
    history: dict[ewma.Tier, list[Frame]]
    state: State


def evaluate(
    plan: Plan, legs: Scope, gauges: Frame, counters: Frame, carried: State, moments: Frame
) -> Outcome:
    """`legs` has one interval for each resource, and every frame is coded by its names.

    `moments` are those of earlier hours, for baselines.
    """
    # Sums of huge values may overflow. They come out infinite, in their own series only.
    with np.errstate(over="ignore", invalid="ignore"):
        profiles = profiles_of(plan, legs.resources)
        is_uptime = {rule.uptime for rule in plan.metrics}.__contains__
        uptimes = merge(frame.of_metrics(is_uptime) for frame in (gauges, counters))
        reboots, last_uptimes = rates.reboots(uptimes, carried["uptimes"].of_metrics(is_uptime))

        def is_counter(metric: str) -> bool:
            return plan.kind(metric) == "counter"

        counted, last_readings = rates.rates(
            plan,
            profiles,
            counters.of_metrics(is_counter),
            carried["counters"].of_metrics(is_counter),
            reboots,
        )
        needs_rates = plan.formulas or plan.history or plan.thresholds
        samples = [gauges, as_samples(counted)] if needs_rates else [gauges]
        nothing = gauges.only("value").part(0, 0)
        results = merge([nothing, *formulas.results(plan.formulas, samples, profiles)])
        samples.append(results)

        thresholds = Thresholds(plan, profiles, samples, carried)
        violations, new_moments, state = thresholds.apply(legs, moments)
        history, sums = _history(plan, samples, carried["ewma"])
    state |= {"counters": last_readings, "uptimes": last_uptimes, "ewma": sums}
    return Outcome(counted, results, violations, new_moments, history, state)


def _history(
    plan: Plan, samples: Sequence[Frame], carried: Frame
) -> tuple[dict[ewma.Tier, list[Frame]], Frame]:
    """Each tier's rows, with those of carried intervals that got no more samples. And the state."""

    def wanted(metric: str) -> bool:
        return matches(metric, *plan.history)

    carried = carried.of_metrics(wanted)
    rows: dict[ewma.Tier, list[Frame]] = {tier: [] for tier in ewma.TIERS}
    states = []
    resumed = np.full(len(carried), np.iinfo(np.int64).max)
    for own in filter(None, (frame.only("value").of_metrics(wanted) for frame in samples)):
        means, state = ewma.means(own, carried)
        states.append(state)
        head = carried.series_in(own)
        resumed[head >= 0] = own.time[head[head >= 0]]
        for tier in ewma.TIERS:
            rows[tier].append(means[tier])
    for tier in ewma.TIERS:
        finished = carried.time // tier.interval < resumed // tier.interval
        rows[tier].insert(0, ewma.standing(carried.only(*tier.sums).where(finished), tier))
    return rows, merge([carried.where(resumed == np.iinfo(np.int64).max), *states])
