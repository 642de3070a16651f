"""A network's polls as they might arrive over days: some late, some repeated, some corrected."""

from datetime import UTC, datetime, timedelta
from itertools import accumulate

from support import network, plans, raw_files
from support.deliveries import corrected
from support.scenario import Scenario


def generate(rng, files, subchannels):
    steps = (timedelta(minutes=rng.choice([5, 15, 15, 60])) for _ in range(files // 2 + 3))
    times = list(accumulate(steps, initial=datetime(2024, 10, 26, 18, tzinfo=UTC)))
    rules = plans.generate(rng, "Europe/Berlin", subchannels, times)
    cells = network.readings(rng, rng.sample(network.RESOURCES, 6), times)
    cells = [cell for cell in cells if cell.value is not None]

    fresh = files * 3 // 4
    ends = [len(cells) * n // fresh for n in range(fresh + 1)]
    due = [
        (n + rng.choice([0, 0, 0, 0, 3, 20]), cells[ends[n] : ends[n + 1]]) for n in range(fresh)
    ]
    parts = [part for _, part in sorted(due, key=lambda one: one[0])]
    while len(parts) < files:
        at = rng.randrange(1, len(parts))
        again = rng.choice(parts[max(at - 30, 0) : at])
        if len(parts) % 2:
            again = [corrected(rng, cell) if rng.random() < 0.5 else cell for cell in again]
        parts.insert(at, again)
    written = [
        raw_files.write(rng, f"{rng.randrange(1000):03d}-{n}", part, rules.zone)
        for n, part in enumerate(parts)
    ]
    return Scenario(rules, times, written)
