"""One series' violations of one threshold."""

import math
from datetime import timedelta
from typing import NamedTuple

from support.reference.periods import DAY, bounds, duration, period
from support.reference.values import CARRIED_ROUNDING, Near, collect, near


class Verdict(NamedTuple):
    """What a threshold makes of one sample."""

    raises: bool  # it starts a run
    holds: bool  # it carries a run on
    badness: float
    peak: Near  # the run's peak, if this is its worst sample


INSIDE = Verdict(False, False, 0, near(0))


def violations(rules, threshold, samples):
    judge = against_baseline if "baseline" in threshold else against_limit
    verdicts = [
        verdict if "group" not in threshold or threshold["group"] in rules.groups(s) else INSIDE
        for s, verdict in zip(samples, judge(threshold, samples, rules.zone), strict=True)
    ]
    find = over_allowance if "allowance" in threshold else runs
    times = [sample.timestamp for sample in samples]
    return [
        {
            "threshold": threshold["name"],
            "resource": samples[0].resource,
            "metric": samples[0].metric,
            "severity": threshold.get("severity", "warning"),
            "started": started,
            "ended": ended,
            "samples": count,
            "peak": max(counted, key=lambda verdict: verdict.badness).peak,
            "seconds": near(length.total_seconds()),
        }
        for started, ended, count, counted, length in find(threshold, times, verdicts, rules.zone)
    ]


def against_limit(threshold, samples, _zone):
    sign, limit = (1, threshold["above"]) if "above" in threshold else (-1, threshold["below"])
    clear = threshold.get("clear", limit)
    scale = max(abs(sample.value) for sample in samples)
    for sample in samples:
        value, peak = sample.value, near(sample.value)
        if "average" in threshold:
            since = sample.timestamp - duration(threshold["average"])
            window = [s.value for s in samples if since < s.timestamp <= sample.timestamp]
            value = math.fsum(window) / len(window)
            peak = Near(value, scale * CARRIED_ROUNDING)
        yield Verdict(sign * value > sign * limit, sign * value > sign * clear, sign * value, peak)


def against_baseline(threshold, samples, zone):
    days, side = threshold.get("days", 7), threshold.get("side", "both")
    clocks = [sample.timestamp.astimezone(zone) for sample in samples]
    hours = collect(((c.date(), c.hour), s.value) for c, s in zip(clocks, samples, strict=True))
    for clock, sample in zip(clocks, samples, strict=True):
        keys = [(clock.date() - back * DAY, clock.hour) for back in range(1, days + 1)]
        earlier = [hours[key] for key in keys if key in hours]
        if len(earlier) < min(3, days):
            yield INSIDE
            continue
        values = [value for hour in earlier for value in hour]
        mean = math.fsum(values) / len(values)
        sd = math.sqrt(math.fsum((value - mean) ** 2 for value in values) / len(values))
        rise = sample.value - mean
        distance = {"above": rise, "below": -rise, "both": abs(rise)}[side]
        beyond = distance > threshold["baseline"] * sd + 1e-9 * abs(mean)
        yield Verdict(beyond, beyond, distance, near(sample.value))


def runs(threshold, times, verdicts, _zone):
    first = 0
    while first < len(times):
        after = first + 1
        if verdicts[first].raises:
            while after < len(times) and verdicts[after].holds:
                after += 1
            started, last = times[first], times[after - 1]
            ended = times[after] if after < len(times) else None
            if last - started >= duration(threshold.get("for", "0s")):
                length = (ended or last) - started
                yield started, ended, after - first, verdicts[first:after], length
        first = after


def over_allowance(threshold, times, verdicts, zone):
    per, allowance = threshold.get("per", "day"), duration(threshold["allowance"])
    stretches = []
    for start, end, verdict in zip(times, times[1:], verdicts, strict=False):
        while verdict.raises and start < end:
            limits = bounds(per, period(per, start, zone), zone)
            stretches.append((limits, (start, min(end, limits[1]) - start, verdict)))
            start = limits[1]
    for (opens, closes), pieces in collect(stretches).items():
        total, started = timedelta(), None
        for start, length, _ in pieces:
            if started is None and total + length > allowance:
                started = start + (allowance - total)
            total += length
        if started:
            pairs = zip(times, verdicts, strict=True)
            stamped = [verdict for t, verdict in pairs if verdict.raises and opens <= t < closes]
            ended = next((time for time in times if time >= closes), None)
            yield started, ended, len(stamped), stamped + [piece[2] for piece in pieces], total
