"""The EWMA tiers."""

import math
from datetime import timedelta

from support.reference.periods import EPOCH
from support.reference.values import CARRIED_ROUNDING, Near

# Each tier's interval, and how long it keeps a row.
TIERS = {
    "ewma_day": (timedelta(minutes=15), timedelta(days=1)),
    "ewma_week": (timedelta(hours=2), timedelta(days=7)),
    "ewma_month": (timedelta(hours=8), timedelta(days=31)),
    "ewma_year": (timedelta(days=4), timedelta(days=366)),
}


def tables(series, origin):
    return {
        name: [row for samples in series for row in rows(samples, interval, origin - keep)]
        for name, (interval, keep) in TIERS.items()
    }


def rows(samples, interval, oldest):
    for start in sorted({s.timestamp - (s.timestamp - EPOCH) % interval for s in samples}):
        if start < oldest:
            continue
        end = start + interval
        terms = [
            (math.exp((s.timestamp - end) / interval), s.value)
            for s in samples
            if s.timestamp < end
        ]
        weight = math.fsum(w for w, _ in terms)
        mean = math.fsum(w * value for w, value in terms) / weight
        size = math.fsum(w * abs(value) for w, value in terms) / weight
        yield {
            "timestamp": start,
            "resource": samples[0].resource,
            "metric": samples[0].metric,
            # A sum that has all but decayed to nothing has no relative accuracy.
            "value": Near(mean, size * CARRIED_ROUNDING + 1e-200),
        }
