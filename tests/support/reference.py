"""What every table must hold, straight from the definitions: small, slow and plain.

It shares no code with the product. Instants are aware datetimes in UTC. A whole number is an
`int`, so that it stays exact at any size.
"""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from fnmatch import fnmatchcase
from fractions import Fraction
from itertools import groupby, pairwise
from typing import NamedTuple
from zoneinfo import ZoneInfo

ROUNDING = 1e-11  # relative error allowed for floating-point arithmetic in another order
SKETCH_ERROR = 0.01
PERCENTILES = (50, 95, 99)


class Cell(NamedTuple):
    """A reading, or with `value` None a place for one."""

    timestamp: datetime
    resource: str
    metric: str
    value: int | float | None


class Sample(NamedTuple):
    timestamp: datetime
    resource: str
    metric: str
    value: float
    increase: float | None  # None unless the sample is a counter's rate


@dataclass(frozen=True)
class Near:
    """Equal to any number within `error` of `value`."""

    value: float
    error: float

    def __eq__(self, other):
        return isinstance(other, int | float) and abs(other - self.value) <= self.error


def near(value, relative=ROUNDING):
    return Near(value, abs(value) * relative)


@dataclass
class Reference:
    """`conf` is channel.toml as a dictionary; `inventory` gives each resource's properties."""

    conf: dict = field(default_factory=dict)
    inventory: dict = field(default_factory=dict)
    readings: dict = field(default_factory=dict)  # (timestamp, resource, metric) to value
    files: list = field(default_factory=list)

    def deliver(self, name, cells):
        """Take in the next file, given its cells in order."""
        present = [cell for cell in cells if cell.value is not None]
        winners = {cell[:3]: cell.value for cell in present}
        known = [self.readings[key] == winners[key] for key in winners if key in self.readings]
        self.readings.update(winners)
        self.files.append(
            {
                "name": name,
                "rows": len(cells),
                "loaded": len(winners) - len(known),
                "repeated": known.count(True),
                "replaced": known.count(False),
                "empty": len(cells) - len(present),
                "rejected": len(present) - len(winners),
            }
        )

    def tables(self):
        """Each table's rows, as dictionaries."""
        series = self.samples_by_series()
        samples = [sample for run in series for sample in run]
        return {
            "readings": [reading_row(*key, value) for key, value in self.readings.items()],
            "samples": [sample_row(sample) for sample in samples],
            "resource_hourly": self.resource_rows(samples, "hour"),
            "resource_daily": self.resource_rows(samples, "day"),
            "group_hourly": self.group_rows(samples, "hour"),
            "group_daily": self.group_rows(samples, "day"),
            "violations": [
                row
                for threshold in self.conf.get("threshold", [])
                for run in series
                if run[0].metric == threshold["metric"]
                for row in violations(threshold, run)
            ],
            "files": self.files,
        }

    def samples_by_series(self):
        """A list in time order for each series that has samples."""
        cells = [Cell(*key, value) for key, value in sorted(self.readings.items())]
        series = [
            rates(run) if self.metric_rule(metric).get("kind") == "counter" else gauges(run)
            for (_, metric), run in collect((cell[1:3], cell) for cell in cells)
        ]
        return [samples for samples in series if samples]

    def metric_rule(self, metric):
        rules = self.conf.get("metric", [])
        return next((rule for rule in rules if fnmatchcase(metric, rule["match"])), {})

    def period(self, kind, instant):
        local = instant.astimezone(ZoneInfo(self.conf.get("channel", {}).get("timezone", "UTC")))
        if kind == "day":
            return local.date()
        return local.replace(minute=0, second=0, microsecond=0).astimezone(UTC)

    def properties(self, resource):
        pairs = [part.split("=", 1) for part in resource.split(",")]
        named = dict(pairs) if all(len(pair) == 2 for pair in pairs) else {}
        listed = self.inventory.get(resource, {})
        return named | {key: value for key, value in listed.items() if value}

    def groups(self, resource):
        properties = self.properties(resource)
        for rule in self.conf.get("group", []):
            if "by" in rule:
                if rule["by"] in properties:
                    yield f"{rule['by']}={properties[rule['by']]}"
            elif fnmatchcase(resource, rule.get("match", "*")) and (
                rule.get("where", {}).items() <= properties.items()
            ):
                yield rule["name"]

    def resource_rows(self, samples, kind):
        keyed = (((self.period(kind, s.timestamp), s.resource, s.metric), s) for s in samples)
        return [
            {kind: period, "resource": resource, "metric": metric}
            | stats(pool)
            | {"increase": increase(pool)}
            | (percentiles(pool, ROUNDING) if kind == "day" else {})
            for (period, resource, metric), pool in collect(keyed)
        ]

    def group_rows(self, samples, kind):
        keyed = (
            ((self.period(kind, s.timestamp), group, s.metric), s)
            for s in samples
            for group in self.groups(s.resource)
        )
        return [
            {kind: period, "group_name": group, "metric": metric}
            | stats(pool)
            | {"resources": len({sample.resource for sample in pool})}
            | percentiles(pool, SKETCH_ERROR + ROUNDING)
            for (period, group, metric), pool in collect(keyed)
        ]


def collect(pairs):
    """Each key with the list of its items."""
    lists = defaultdict(list)
    for key, item in pairs:
        lists[key].append(item)
    return lists.items()


def reading_row(timestamp, resource, metric, value):
    return {
        "timestamp": timestamp,
        "resource": resource,
        "metric": metric,
        "value": float(value),
        "exact": int(value) if 2**53 <= value < 2**64 else None,
    }


def sample_row(sample):
    return {
        "timestamp": sample.timestamp,
        "resource": sample.resource,
        "metric": sample.metric,
        "value": sample.value if sample.increase is None else near(sample.value),
    }


def gauges(readings):
    return [Sample(*reading[:3], float(reading.value), None) for reading in readings]


def rates(readings):
    samples = []
    for earlier, later in pairwise(readings):
        step = Fraction(later.value) - Fraction(earlier.value)
        seconds = Fraction((later.timestamp - earlier.timestamp) // timedelta.resolution, 10**6)
        if step >= 0:
            samples.append(Sample(*later[:3], float(step / seconds), float(step)))
    return samples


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


def violations(threshold, samples):
    """One series' violations of one threshold."""
    above = "above" in threshold

    def beyond(sample):
        return sample.value > threshold["above"] if above else sample.value < threshold["below"]

    runs = [(bad, list(run)) for bad, run in groupby(samples, beyond)]
    return [
        {
            "threshold": threshold["name"],
            "resource": run[0].resource,
            "metric": run[0].metric,
            "severity": threshold.get("severity", "warning"),
            "started": run[0].timestamp,
            "ended": runs[i + 1][1][0].timestamp if i + 1 < len(runs) else None,
            "samples": len(run),
            "peak": near((max if above else min)(sample.value for sample in run)),
        }
        for i, (bad, run) in enumerate(runs)
        if bad
    ]
