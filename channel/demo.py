"""A made-up network, polled every five minutes for three days. It is the same every time.

Load follows the time of day. On the second evening a fibre is cut in Frankfurt, and the other
uplink fills. On the third night a router in London restarts, and its counters with it. One hour
of Paris arrives late, and one row from Madrid is garbled.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from channel.arrays import Array, Flags, Floats
from channel.units import DAY, HOUR, MINUTE, SECOND, from_datetime, iso

SETTINGS = """\
[[metric]]
match = "*_octets"
kind = "counter"

[[formula]]
name = "out_pct"
expr = "100 * 8 * out_octets / resource.speed"

[[group]]
by = "site"

[[group]]
name = "backbone"
where = { role = "uplink" }

[[threshold]]
name = "congested"
metric = "utilization"
above = 90
for = "15m"
severity = "critical"

[[threshold]]
name = "slow"
metric = "latency_ms"
above = 40

[[threshold]]
name = "silent"
metric = "in_octets"
below = 1
severity = "critical"
"""

_SEED = 1
_START = from_datetime(datetime(2025, 3, 3, tzinfo=UTC))
_DAYS = 3
_STEP = 5 * MINUTE
_POLLS = np.arange(0, _DAYS * DAY, _STEP)  # since the start, like the times below

_LATENCY_MS = {"ams": 4.0, "fra": 6.0, "lon": 7.5, "mad": 17.0, "par": 9.0}  # by site, when idle
_CUT_LINK, _SPARE_LINK = "fra-core-1/et-0/0/0", "fra-core-2/et-0/0/0"
_CUT = DAY + 19 * HOUR + 10 * MINUTE, DAY + 20 * HOUR + 40 * MINUTE
_RESTARTED, _RESTART = "lon-edge-1/", 2 * DAY + 3 * HOUR + 20 * MINUTE
_GARBLED_SITE = "mad"
_LATE = DAY + 14 * HOUR, DAY + 15 * HOUR

LATE_SITE = "par"
LATE_HOUR = iso(_START + _LATE[0])

_HEADER = "timestamp,resource,metric,value\n"


class _Interface(NamedTuple):
    resource: str
    site: str
    role: str
    speed: int  # bits a second


@dataclass(frozen=True)
class Network:
    """The inventory, and raw files by name, as CSV."""

    inventory: str
    punctual: dict[str, str]
    late: dict[str, str]


def generate() -> Network:
    rng = np.random.default_rng(_SEED)
    interfaces = list(_interfaces())
    loads = {interface.resource: _load(interface, rng) for interface in interfaces}
    cut = _during(*_CUT)
    loads[_SPARE_LINK][cut] += loads[_CUT_LINK][cut]
    loads[_CUT_LINK][cut] = 0

    punctual, late = {}, {}
    for site in _LATENCY_MS:
        series = {
            f"{interface.resource},{metric}": values.tolist()
            for interface in interfaces
            if interface.site == site
            for metric, values in _metrics(interface, loads[interface.resource], rng).items()
        }
        if site == _GARBLED_SITE:
            series[f"{site}-edge-1/xe-0/0/1,latency_ms"][100] = "timeout"
        delayed = _during(*_LATE) & (site == LATE_SITE)
        for day in range(0, _DAYS * DAY, DAY):
            polls = _during(day, day + DAY) & ~delayed
            punctual[f"{site}-{iso(_START + day)[:10]}.csv"] = _csv(series, polls)
        if delayed.any():
            late[f"{site}-{LATE_HOUR[:13]}.csv"] = _csv(series, delayed)
    inventory = "".join(",".join(map(str, row)) + "\n" for row in [_Interface._fields, *interfaces])
    return Network(inventory, punctual, late)


def _interfaces() -> Iterator[_Interface]:
    for site in _LATENCY_MS:
        for router in ("core-1", "core-2"):
            yield _Interface(f"{site}-{router}/et-0/0/0", site, "uplink", 100 * 10**9)
            yield _Interface(f"{site}-{router}/et-0/0/1", site, "peering", 40 * 10**9)
        for router in ("edge-1", "edge-2"):
            for port, role in enumerate(("business", "business", "homes", "homes")):
                yield _Interface(f"{site}-{router}/xe-0/0/{port}", site, role, 10 * 10**9)


def _during(start: int, end: int) -> Flags:
    return (start <= _POLLS) & (end > _POLLS)


def _load(interface: _Interface, rng: np.random.Generator) -> Floats:
    """The traffic offered at each poll, as a share of the speed."""

    def hump(hour: float, width: float) -> Floats:
        away = (_POLLS / HOUR - hour + 12) % 24 - 12
        return np.exp(-((away / width) ** 2))

    office, evening = hump(12.5, 4.5), hump(20, 3.5)
    mixes = {"business": office, "homes": 0.25 * office + evening}
    curve = 0.15 + 0.85 * mixes.get(interface.role, 0.6 * office + evening)
    peak = rng.uniform(0.55, 0.62) if interface.role == "uplink" else rng.uniform(0.25, 0.68)
    return peak * curve * rng.lognormal(0, 0.035, len(_POLLS))


def _metrics(interface: _Interface, offered: Floats, rng: np.random.Generator) -> dict[str, Array]:
    carried = np.minimum(offered, rng.uniform(0.97, 0.995, len(offered)))
    queueing = 1.5 * carried / (1.01 - carried)
    octets = carried * interface.speed / 8 * (_STEP / SECOND)

    def counter(increases: Floats) -> Array:
        totals: Array = rng.integers(10**13, 10**15) + np.cumsum(increases.astype(np.int64))
        if interface.resource.startswith(_RESTARTED):
            totals[_RESTART // _STEP :] -= totals[_RESTART // _STEP]
        return totals

    latency = _LATENCY_MS[interface.site] + queueing + rng.exponential(0.3, len(offered))
    return {
        "in_octets": counter(octets),
        "out_octets": counter(octets * rng.uniform(0.2, 0.8)),
        "utilization": np.round(100 * carried, 1),
        "latency_ms": np.round(latency, 2),
        "discards": rng.poisson(0.02 + 1e5 * (offered - carried)),
    }


def _csv(series: dict[str, list[object]], polls: Flags) -> str:
    lines = [_HEADER]
    for poll in np.flatnonzero(polls).tolist():
        time = iso(_START + poll * _STEP)
        lines += [f"{time},{key},{values[poll]}\n" for key, values in series.items()]
    return "".join(lines)
