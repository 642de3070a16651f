"""A random network's readings."""

from datetime import timedelta

from support.reference import Cell

RESOURCES = [
    *(f"core-{n}" for n in range(3)),
    *(f"edge-{n}/Gi0/{n}" for n in range(5)),
    "007",
    "NA",
    "Zürich, 'a'",
    "site=ams,cell=4",
]
GAUGES = ["utilization", "signal", "errors", "disk_bytes"]
COUNTERS = ["in_octets", "out_octets", "pkts-32"]
UPTIME = "sys_uptime"
SHADOWED = "margin"  # delivered, and in some plans a formula's name too


def timeline(rng, midnight):
    """Poll times around a day that starts at `midnight` in UTC."""
    return (daily if rng.random() < 0.4 else wandering)(rng, midnight)


def wandering(rng, midnight):
    """Mostly minutes apart, with bursts and a few gaps of hours to more than a year."""
    steps = {60: 10, 300: 40, 900: 20, 3600: 20, 7 * 3600: 5, 2 * 86_400: 1.5}
    if rng.random() < 0.4:
        steps |= {0.25: 4, 0.000001: 2}
    seconds = rng.choices(list(steps), list(steps.values()), k=rng.randint(15, 50))
    for _ in range(rng.choice([0, 0, 1, 2])):
        seconds[rng.randrange(len(seconds))] = rng.randint(8, 50) * 86_400
    if rng.random() < 0.2:
        seconds[rng.randrange(len(seconds))] = 370 * 86_400
    times = [midnight - timedelta(hours=rng.randint(0, 6))]
    for step in seconds:
        times.append(times[-1] + timedelta(seconds=step))
    return times


def daily(rng, midnight):
    """The same few hours on most days of a week or so, which gives baselines something to go on."""
    start = midnight + timedelta(hours=rng.choice([-6, -2, -1, 0, 0, 3, 5, 15, 18]))
    days = [day for day in range(-4, rng.randint(2, 5)) if day <= 0 or rng.random() < 0.8]
    return [
        start + timedelta(days=day, minutes=minute)
        for day in days
        for minute in sorted(rng.sample(range(0, 130, 10), rng.randint(4, 7)))
    ]


def readings(rng, resources, times):
    """Readings in time order, of series that start late, stop early and fall silent."""
    metrics = [
        *rng.sample(GAUGES[:2], rng.randint(1, 2)),
        *rng.sample([*GAUGES[2:], SHADOWED], rng.randint(0, 2)),
        *rng.sample(COUNTERS, rng.randint(1, 2)),
        *rng.choice([[], [UPTIME]]),
    ]
    cells = []
    for resource in resources:
        lag = timedelta(seconds=rng.choice([0, 0, 0, 1, 59]))
        for metric in metrics:
            polled = times
            if rng.random() < 0.4:
                a, b = sorted(rng.sample(range(1, len(times)), 2))
                polled = rng.choice([times[a:], times[:b], times[a:b], times[:a] + times[b:]])
            if metric == UPTIME and rng.random() < 0.4:
                polled = [time - timedelta(seconds=20) for time in polled]
            for time, value in zip(polled, values(rng, metric), strict=False):
                if rng.random() < 0.95:
                    value = None if rng.random() < 0.03 else value
                    cells.append(Cell(time + lag, resource, metric, value))
    return sorted(cells, key=lambda cell: cell.timestamp)


def values(rng, metric):
    special = {UPTIME: uptime, "pkts-32": narrow_counter}
    if metric in special:
        return special[metric](rng)
    return counter(rng) if metric in COUNTERS else gauge(rng, metric)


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


def narrow_counter(rng):
    """It wraps every few polls, and now and then reads more than 32 bits can hold."""
    value = rng.randrange(2**32)
    while True:
        yield value + 2**33 if rng.random() < 0.04 else value
        value = (value + rng.choice([0, rng.randrange(10**6), rng.randrange(2**31)])) % 2**32


def uptime(rng):
    value = rng.randrange(10**6)
    while True:
        yield value
        value = rng.randrange(100) if rng.random() < 0.12 else value + rng.choice([0, 300, 300])
