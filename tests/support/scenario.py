"""A random network, its configuration, and an untidy delivery of its readings, from a seed."""

import csv
import io
import json
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from support import raw_files
from support.reference import Cell, Reference

# Each zone with a day on which its clocks change or, if they never do, a month or year ends.
ZONES = [
    ("UTC", "2024-12-31"),
    ("UTC", "2024-02-29"),
    ("Europe/Berlin", "2024-10-27"),
    ("Europe/Berlin", "2024-03-31"),
    ("America/New_York", "2024-11-03"),
    ("America/Santiago", "2024-09-08"),  # a day with no midnight
    ("Australia/Adelaide", "2024-04-06"),
    ("Asia/Kolkata", "2024-06-30"),
    ("Asia/Kathmandu", "2024-12-31"),
    ("Pacific/Kiritimati", "2024-01-31"),
]
RESOURCES = [
    *(f"core-{n}" for n in range(3)),
    *(f"edge-{n}/Gi0/{n}" for n in range(5)),
    "007",
    "NA",
    "Zürich, 'a'",
    "site=ams,cell=4",
]
GAUGES = ["utilization", "signal", "errors", "disk_bytes"]
COUNTERS = ["in_octets", "out_octets"]
GROUPS = [
    {"by": "site"},
    {"by": "role"},
    {"name": "core", "match": "core-*"},
    {"name": "everything", "match": "*"},
    {"name": "access", "where": {"role": "access"}},
]
# Gauges often sit exactly on their limits. Rates never do, since their last bit is not defined.
THRESHOLDS = [
    {"name": "hot", "metric": "utilization", "above": 70},
    {"name": "very hot", "metric": "utilization", "above": 90, "severity": "critical"},
    {"name": "weak", "metric": "signal", "below": -20, "severity": "minor"},
    {"name": "errors", "metric": "errors", "above": 0},
    {"name": "busy", "metric": "in_octets", "above": 31.41592653},
    {"name": "quiet", "metric": "out_octets", "below": 2.718281828},
]


@dataclass(frozen=True)
class Scenario:
    conf: dict
    inventory: dict
    files: list

    @property
    def components(self):
        cmes = [f"cme.{n + 1}" for n in range(self.conf["channel"]["subchannels"])]
        return ["pbl", "collector", "fte", *cmes, "ldr", "dldr"]

    def configure(self, home):
        """Write the home's conf/, and return a reference to which nothing is delivered yet."""
        home.configure(as_toml(self.conf), as_inventory(self.inventory))
        return Reference(self.conf, self.inventory)


def deliver(file, home, reference):
    home.drop(file.name, file.content)
    reference.deliver(file.name, file.cells)


def generate(rng, subchannels=None):
    zone, day = rng.choice(ZONES)
    resources = rng.sample(RESOURCES, rng.randint(2, 7))
    conf = {
        "channel": {"timezone": zone, "subchannels": subchannels or rng.randint(1, 4)},
        "metric": [{"match": "*_octets", "kind": "counter"}],
        "group": some(rng, GROUPS),
        "threshold": some(rng, THRESHOLDS),
    }
    inventory = {
        name: {"site": rng.choice(["ams", "fra", ""]), "role": rng.choice(["access", "trunk"])}
        for name in RESOURCES
        if "=" not in name and rng.random() < 0.85
    }
    start = datetime.fromisoformat(day).replace(tzinfo=UTC) - timedelta(hours=rng.randint(0, 6))
    cells = network(rng, resources, timeline(rng, start))
    files = [
        # Names are in no order, so that only modification times tell which file is later.
        raw_files.write(rng, f"{rng.randrange(1000):03d}-{n}", part, ZoneInfo(zone))
        for n, part in enumerate(deliveries(rng, cells))
    ]
    return Scenario(conf, inventory, files)


def some(rng, choices):
    return [choice for choice in choices if rng.random() < 0.7]


def timeline(rng, start):
    """Poll times: mostly minutes apart, with bursts and a few gaps of hours to months."""
    steps = {60: 10, 300: 40, 900: 20, 3600: 20, 7 * 3600: 5, 2 * 86_400: 1.5}
    if rng.random() < 0.4:
        steps |= {0.25: 4, 0.000001: 2}
    seconds = rng.choices(list(steps), list(steps.values()), k=rng.randint(15, 70))
    for _ in range(rng.choice([0, 0, 1, 2])):
        seconds[rng.randrange(len(seconds))] = rng.randint(20, 100) * 86_400
    times = [start]
    for step in seconds:
        times.append(times[-1] + timedelta(seconds=step))
    return times


def network(rng, resources, times):
    """Readings in time order, of series that start late, stop early and fall silent."""
    metrics = rng.sample(GAUGES, rng.randint(1, 3)) + rng.sample(COUNTERS, rng.randint(1, 2))
    cells = []
    for resource in resources:
        lag = timedelta(seconds=rng.choice([0, 0, 0, 1, 59]))
        for metric in metrics:
            polled = times
            if rng.random() < 0.5:
                a, b = sorted(rng.sample(range(1, len(times)), 2))
                polled = rng.choice([times[a:], times[:b], times[a:b], times[:a] + times[b:]])
            values = counter(rng) if metric in COUNTERS else gauge(rng, metric)
            for time, value in zip(polled, values, strict=False):
                if rng.random() < 0.95:
                    value = None if rng.random() < 0.03 else value
                    cells.append(Cell(time + lag, resource, metric, value))
    return sorted(cells, key=lambda cell: cell.timestamp)


def gauge(rng, metric):
    """Values that hold a level for a while, so that violations span hours, days and files."""
    level = rng.random()
    while True:
        level = rng.random() if rng.random() < 0.2 else level
        if metric == "utilization":
            yield rng.choice([70, 90, 0, *[round(level * 50 + 45 + rng.gauss(0, 2), 2)] * 12])
        elif metric == "signal":
            yield rng.choice([-20, 0, rng.gauss(0, 1e-3), *[rng.gauss(level * 90 - 60, 3)] * 9])
        elif metric == "errors":
            yield 0 if level < 0.6 else rng.randint(1, 5)
        else:
            yield int(2 ** (level * 63)) + rng.randrange(1000)


def counter(rng):
    value = rng.choice([0, 10**6, 2**32 - 10**5, 2**53 - 10**5, 2**63 - 10**5, 2**64 - 10**6])
    while True:
        yield value
        value += rng.choice([0, 1, rng.randrange(1000), rng.randrange(100_000)])
        if value >= 2**64 or rng.random() < 0.04:
            value = rng.choice([0, rng.randrange(1000), min(value, 2**64) // 2])


def deliveries(rng, cells):
    """The cells cut into files, with repeats and corrections, in the order of delivery."""
    cut = rng.choice(["time", "time", "series", "anyhow"])
    if cut == "series":
        cells = sorted(cells, key=lambda cell: cell[1:3])
    elif cut == "anyhow":
        cells = rng.sample(cells, len(cells))
    ends = sorted(rng.sample(range(1, len(cells)), min(rng.randint(1, 9), len(cells) - 1)))
    parts = [cells[a:b] for a, b in zip([0, *ends], [*ends, len(cells)], strict=True)]
    if rng.random() < 0.6:
        rng.shuffle(parts)
    for _ in range(rng.randint(0, 4)):
        if rng.random() < 0.3:
            again = rng.choice(parts)
        else:
            picked = rng.sample(cells, rng.randint(1, min(20, len(cells))))
            again = [corrected(rng, cell) if rng.random() < 0.6 else cell for cell in picked]
        parts.insert(rng.randint(len(parts) // 2, len(parts)), again)
    parts = [rng.sample(part, len(part)) if rng.random() < 0.3 else part for part in parts]
    parts = [with_clash(rng, part) if rng.random() < 0.15 else part for part in parts]
    return [part for part in parts if any(cell.value is not None for cell in part)]


def corrected(rng, cell):
    """Another value for the same series and instant, sometimes differing in the last digit only."""
    old = cell.value or 0
    choices = {old + 1, old - 1, 0, 95, old // 2} - {cell.value}
    if cell.metric in COUNTERS:
        choices = {value for value in choices if value >= 0}
    return cell._replace(value=rng.choice(sorted(value for value in choices if value < 2**64)))


def with_clash(rng, cells):
    """The cells with a second value for one reading, if that leaves the file far from refused."""
    present = [cell for cell in cells if cell.value is not None]
    if len(present) < 10:
        return cells
    at = rng.randint(0, len(cells))
    return [*cells[:at], corrected(rng, rng.choice(present)), *cells[at:]]


def as_toml(conf):
    lines = []
    for section, content in conf.items():
        for table in content if isinstance(content, list) else [content]:
            lines.append(f"[[{section}]]" if isinstance(content, list) else f"[{section}]")
            lines += [f"{key} = {toml_value(value)}" for key, value in table.items()]
    return "\n".join(lines) + "\n"


def toml_value(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{k} = {toml_value(v)}" for k, v in value.items()) + " }"
    return json.dumps(value)


def as_inventory(inventory):
    out = io.StringIO()
    writer = csv.DictWriter(out, ["resource", "site", "role"], lineterminator="\n")
    writer.writeheader()
    writer.writerows({"resource": name} | properties for name, properties in inventory.items())
    return out.getvalue()
