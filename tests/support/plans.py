"""A random configuration and inventory for a network.

Gauges often sit exactly on their limits. Rates, means and formulas' results never do, since their
last bit is not defined.
"""

from datetime import timedelta

from support.network import RESOURCES, SHADOWED, UPTIME
from support.reference import Rules
from support.reference.expressions import inputs

GROUPS = [
    {"by": "site"},
    {"by": "role"},
    {"name": "core", "match": "core-*"},
    {"name": "everything", "match": "*"},
    {"name": "access", "where": {"role": "access"}},
]
FORMULAS = [
    {"name": "load", "expr": "100 * 8 * in_octets / resource.speed"},
    {"name": "traffic", "expr": "in_octets + out_octets"},
    {"name": "per-error", "expr": "utilization / errors"},
    {"name": "kilopackets", "expr": "`pkts-32` / 1000"},
    {"name": SHADOWED, "expr": "if(signal < -20, -signal, sqrt(signal) * 2)"},
    {"name": "strain", "expr": "max(load, 1) * abs(utilization)"},
]
THRESHOLDS = {
    "hot": {"metric": "utilization", "above": 70},
    "very hot": {"metric": "utilization", "above": 90, "severity": "critical"},
    "weak": {"metric": "signal", "below": -20, "severity": "minor"},
    "errors": {"metric": "errors", "above": 0},
    "busy": {"metric": "*_octets", "above": 31.41592653},
    "quiet": {"metric": "out_octets", "below": 2.718281828},
    "loaded": {"metric": "load", "above": 3.141592653, "clear": 0.271828182},
    "sticky": {"metric": "utilization", "above": 85, "clear": 70},
    "fading": {"metric": "signal", "below": -40, "clear": -20, "for": "10m"},
    "lasting": {"metric": "utilization", "above": 70, "for": "20m"},
    "hot at ams": {"metric": "utilization", "above": 60, "group": "site=ams"},
    "warm": {"metric": "utilization", "above": 68.31415926, "average": "30m"},
    "busy day": {"metric": "*_octets", "above": 14.14213562, "average": "26h", "for": "1h"},
    "faint": {
        "metric": "signal",
        "below": -17.32050807,
        "clear": -7.389056098,
        "average": "1h",
        "group": "access",
    },
    "day's budget": {"metric": "utilization", "above": 70, "allowance": "30m", "per": "day"},
    "week's budget": {"metric": "signal", "below": -20, "allowance": "5h", "per": "week"},
    "month's budget": {
        "metric": "*_octets",
        "above": 1.414213562,
        "allowance": "2h",
        "per": "month",
        "group": "access",
    },
    "unusual": {"metric": "utilization", "baseline": 1.61803398},
    "unusually low": {"metric": "signal", "baseline": 0.7853981, "days": 2, "side": "below"},
    "unusually high": {
        "metric": "*_octets",
        "baseline": 0.31830988,
        "days": 4,
        "side": "above",
        "for": "10m",
    },
    "unlike yesterday": {"metric": "signal", "baseline": 2.2360679, "days": 1, "group": "access"},
}
GROUP_RULES = {"site=ams": GROUPS[0], "access": GROUPS[-1]}
HISTORIES = [["*"], ["*"], ["*"], ["*_octets", "load", "signal"], ["util*", "pkts-32"], []]


def generate(rng, zone, subchannels, times):
    """`times` are the network's poll times, among which resources change their properties."""
    groups = some(rng, GROUPS)
    thresholds = [
        {"name": name} | rule
        for name, rule in THRESHOLDS.items()
        if "group" not in rule or GROUP_RULES[rule["group"]] in groups
    ]
    conf = {
        "channel": {"timezone": zone, "subchannels": subchannels},
        "metric": metrics(rng),
        "formula": formulas(rng),
        "group": groups,
        "threshold": some(rng, thresholds, rng.choice([0.15, 0.5, 0.8])),
        "history": {"metrics": rng.choice(HISTORIES)},
    }
    listed = [name for name in RESOURCES if rng.random() < (0.4 if "=" in name else 0.85)]
    return Rules(conf, {name: inventory_rows(rng, times) for name in listed})


def some(rng, choices, chance=0.7):
    return [choice for choice in choices if rng.random() < chance]


def metrics(rng):
    def counter(match, **fixed):
        options = {
            "max_rate": rng.choice([250, "resource.speed / 8"]),
            "max_gap": rng.choice(["15m", "1h", "3d"]),
            "uptime": UPTIME,
            "interval": "5m",
        }
        return {"match": match, "kind": "counter"} | dict(some(rng, options.items(), 0.5)) | fixed

    narrow = rng.choice([3_000_000, "resource.speed * 1000"])
    return [
        *some(rng, [counter("in_octets")], 0.3),
        *some(rng, [counter("*_octets"), counter("pkts-32", bits=32, max_rate=narrow)], 0.85),
        *some(rng, [counter("disk_bytes")], 0.2),
        *some(rng, [{"match": "utilization", "interval": "10m"}]),
        *some(rng, [{"match": "*", "interval": "7m"}], 0.3),
    ]


def formulas(rng):
    chosen = some(rng, FORMULAS, rng.choice([0, 0.7, 0.7, 1]))
    dropped = {formula["name"] for formula in FORMULAS if formula not in chosen}
    usable = [formula for formula in chosen if not inputs(formula["expr"]) & dropped]
    return rng.sample(usable, len(usable))


def inventory_rows(rng, times):
    """Changes fall on a poll, or between two."""
    polls = rng.sample(times, rng.choice([0, 0, 1, 2]))
    changes = {
        poll.replace(microsecond=0) + timedelta(seconds=rng.choice([0, 30])) for poll in polls
    }
    first = [] if changes and rng.random() < 0.2 else [None]
    return [
        {
            "valid_from": since,
            "site": rng.choice(["ams", "ams", "fra", ""]),
            "role": rng.choice(["access", "access", "trunk"]),
            "speed": rng.choice(["800", "2e3", "10000", "10000", "0", ""]),
        }
        for since in [*first, *sorted(changes)]
    ]
