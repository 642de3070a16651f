"""The one computation: a stretch of readings, a plan and the state carried in give the samples,
the violations and the state carried out. Fresh, late and replayed data all come through here.
"""

from dataclasses import dataclass

from channel.metrics.frame import Frame, merge
from channel.metrics.rates import rates
from channel.metrics.samples import as_samples
from channel.metrics.thresholds import violations
from channel.plan.model import Plan, matches

State = dict[str, Frame]


@dataclass(frozen=True)
class Outcome:
    derived: Frame
    violations: list[Frame]
    state: State


def evaluate(plan: Plan, gauges: Frame, counters: Frame, carried: State) -> Outcome:
    """All the frames share one array of resource names."""
    derived, last_readings = rates(counters, carried["counters"])

    def watched(metric: str) -> bool:
        return matches(metric, *(rule.metric for rule in plan.thresholds))

    samples = merge(
        [
            gauges.of_metrics(watched).only("value"),
            as_samples(derived.of_metrics(watched)).only("value"),
        ]
    )
    found = [violations(rule, samples, carried["violations"]) for rule in plan.thresholds]
    open_runs = merge([carried["violations"].part(0, 0), *(still for _, still in found)])
    state = {"counters": last_readings, "violations": open_runs}
    return Outcome(derived, [reported for reported, _ in found], state)
