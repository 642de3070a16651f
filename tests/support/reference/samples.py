"""Samples from readings: gauges as they are, counters as rates, and formulas' results."""

from datetime import timedelta
from fractions import Fraction
from itertools import pairwise

from support.reference.expressions import evaluate
from support.reference.periods import duration
from support.reference.values import Sample, collect


def by_series(rules, cells):
    """A list in time order for each series that has samples."""
    formulas = rules.conf.get("formula", [])
    readings = collect((cell[1:3], cell) for cell in sorted(cells))
    samples = []
    for (resource, metric), run in readings.items():
        rule = rules.metric(metric)
        if any(formula["name"] == metric for formula in formulas):
            continue
        if rule.get("kind") == "counter":
            samples += rates(rules, rule, run, readings.get((resource, rule.get("uptime")), []))
        else:
            samples += [Sample(*cell[:3], float(cell.value)) for cell in run]
    samples += results(rules, formulas, samples)
    return list(collect((sample[1:3], sample) for sample in sorted(samples)).values())


def rates(rules, rule, readings, uptimes):
    reboots = [b.timestamp for a, b in pairwise(uptimes) if b.value < a.value]
    for earlier, later in pairwise(readings):
        gap = later.timestamp - earlier.timestamp
        limit = rule.get("max_rate")
        if isinstance(limit, str):
            limit = evaluate(limit, {}, rules.properties(later.resource, later.timestamp))
        step = Fraction(later.value) - Fraction(earlier.value)
        if step < 0 and rule.get("bits") == 32 and limit is not None:
            step += 2**32
        rate = step / Fraction(gap // timedelta.resolution, 10**6)
        if not (
            step < 0
            or (limit is not None and rate > limit)
            or ("max_gap" in rule and gap > duration(rule["max_gap"]))
            or any(earlier.timestamp < reboot <= later.timestamp for reboot in reboots)
        ):
            yield Sample(*later[:3], float(rate), float(step), computed=True)


def results(rules, formulas, samples):
    """The formulas may be listed in any order, so each pass adds those whose inputs are known."""
    found = []
    for (instant, resource), together in collect((s[:2], s) for s in samples).items():
        values = {sample.metric: sample.value for sample in together}
        properties = rules.properties(resource, instant)
        before = None
        while before != len(values):
            before = len(values)
            for name, text in ((f["name"], f["expr"]) for f in formulas):
                if name not in values and (value := evaluate(text, values, properties)) is not None:
                    values[name] = value
                    found.append(Sample(instant, resource, name, value, computed=True))
    return found
