"""The hourly, daily, weekly and monthly tables of resources and of groups."""

import math
from fractions import Fraction

from support.reference.periods import bounds, duration, period
from support.reference.values import ROUNDING, SKETCH_ERROR, Near, OneOf, collect, near

LENGTHS = {"hourly": "hour", "daily": "day", "weekly": "week", "monthly": "month"}
PERCENTILES = (50, 95, 99)


def tables(rules, samples):
    memberships = [(group, sample) for sample in samples for group in rules.groups(sample)]
    found = {}
    for suffix, length in LENGTHS.items():
        found[f"resource_{suffix}"] = list(resource_rows(rules, samples, length))
        found[f"group_{suffix}"] = list(group_rows(rules.zone, memberships, length))
    return found


def time_column(length):
    return "hour" if length == "hour" else "day"


def resource_rows(rules, samples, length):
    zone = rules.zone
    keyed = (((period(length, s.timestamp, zone), s.resource, s.metric), s) for s in samples)
    for (first, resource, metric), pool in collect(keyed).items():
        row = {time_column(length): first, "resource": resource, "metric": metric}
        row |= stats(pool) | {"increase": increase(pool)}
        if length != "hour":
            start, end = bounds(length, first, zone)
            interval = rules.metric(metric).get("interval")
            row |= percentiles(pool, ROUNDING + (0 if length == "day" else SKETCH_ERROR))
            row["busy_hour"] = busy_hour(pool, zone)
            row["coverage"] = interval and near(len(pool) / ((end - start) / duration(interval)))
        yield row


def group_rows(zone, memberships, length):
    keyed = (((period(length, s.timestamp, zone), group, s.metric), s) for group, s in memberships)
    for (first, group, metric), pool in collect(keyed).items():
        yield (
            {time_column(length): first, "group_name": group, "metric": metric}
            | stats(pool)
            | {"resources": len({sample.resource for sample in pool})}
            | percentiles(pool, SKETCH_ERROR + ROUNDING)
        )


def stats(samples):
    values = [sample.value for sample in samples]
    total, error = math.fsum(values), math.fsum(map(abs, values)) * ROUNDING
    return {
        "count": len(values),
        "sum": Near(total, error),
        "min": near(min(values)),
        "max": near(max(values)),
        "mean": Near(total / len(values), error / len(values)),
    }


def increase(samples):
    if samples[0].increase is None:
        return None
    return near(math.fsum(sample.increase for sample in samples))


def percentiles(samples, error):
    values = sorted(sample.value for sample in samples)
    return {
        f"p{p}": near(values[math.ceil(Fraction(p, 100) * len(values)) - 1], error)
        for p in PERCENTILES
    }


def busy_hour(samples, zone):
    """The earliest wins a tie of small whole numbers. Rounding may decide any other."""
    hours = collect((period("hour", s.timestamp, zone), s.value) for s in samples)
    means = {hour: math.fsum(values) / len(values) for hour, values in hours.items()}
    highest = near(max(means.values()))
    best = sorted(hour for hour, mean in means.items() if highest == mean)
    whole = all(v.is_integer() and abs(v) < 2**20 for hour in best for v in hours[hour])
    return best[0] if whole or len(best) == 1 else OneOf(tuple(best))
