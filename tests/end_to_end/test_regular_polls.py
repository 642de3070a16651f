"""Polls that repeat their keys are handled as matrices, and give the same tables as any others."""

import random
from datetime import UTC, datetime

import pytest
from support import network, plans, raw_files
from support import scenario as scenarios
from support.compare import assert_tables
from support.harness import long_csv
from support.reference import Cell

from channel import tuning
from channel.formats import lookup

METRICS = ["utilization", "signal", "errors", "in_octets", "out_octets"]


def polled(rng, resources, times):
    """A list of cells for each instant, with the series in one order throughout."""
    series = [(resource, metric) for resource in resources for metric in METRICS]
    rng.shuffle(series)
    values = {key: network.values(rng, key[1]) for key in series}
    return [[Cell(time, *key, next(values[key])) for key in series] for time in times]


@pytest.mark.parametrize("seed", scenarios.SEEDS[:12])
def test_every_table_equals_the_reference(home, monkeypatch, seed):
    rng = random.Random(seed)
    zone, day = rng.choice(scenarios.ZONES)
    times = network.daily(rng, datetime.fromisoformat(day).replace(tzinfo=UTC))
    rules = plans.generate(rng, zone, rng.randint(1, 2), times)
    resources, each = rng.sample(network.RESOURCES, 8), rng.choice([1, 1, 3])
    pollers = [polled(rng, own, times) for own in (resources[:4], resources[4:])][: 1 + seed % 2]
    parts = [
        [cell for poll in polls[at : at + each] for cell in poll]
        for at in range(0, len(times), each)
        for polls in pollers
    ]
    if seed % 4 > 1:  # rows are shuffled, and a few are missing
        parts = [rng.sample(part, len(part) - rng.randrange(3)) for part in parts]
    if seed % 3 == 0:  # a poll is corrected, and another is late
        at = rng.randrange(len(parts))
        parts.insert(at + 1, [cell._replace(value=7) for cell in parts[at]])
        parts.append(parts.pop(rng.randrange(len(parts) // 2)))
    monkeypatch.setattr(tuning, "MATRIX_ROWS", 1)
    monkeypatch.setattr(lookup, "_LEAST_BYTES", 1)
    monkeypatch.setattr(tuning, "BATCH_ROWS", rng.choice([250, 400, 10_000]))
    reference = scenarios.Scenario(rules, times, []).configure(home)

    for number, cells in enumerate(parts):
        content = raw_files.as_csv(rng, raw_files.long(cells)[0], rules.zone)
        scenarios.deliver(raw_files.RawFile(f"{number}.csv", content, cells), home, reference)
        if rng.random() < 0.08:
            home.run()
    home.run()

    assert_tables(home, reference)


def test_big_shuffled_polls_keep_each_value_with_its_series_and_time(home):
    rng, written = random.Random(1), []
    for poll in range(6):
        rows = [
            (f"2026-03-02T10:{5 * poll:02}:{n % 60:02}Z", f"rtr{n}/Gi0/{n % 48}", metric, n + m / 4)
            for n in range(100 * poll, 9000 + 100 * poll)
            for m, metric in enumerate(METRICS[:3])
        ]
        rows = rng.sample(rows, len(rows) - 270)
        home.drop(f"{poll}.csv", long_csv(*(",".join(map(str, row)) for row in rows)))
        written += [(datetime.fromisoformat(time), *rest) for time, *rest in rows]
    home.run()

    found = home.query("select timestamp, resource, metric, value from readings")
    assert sorted(found) == sorted(written)
