"""Results depend only on the readings delivered, not on how they came or how they were run.

CHANNEL_TEST_SEEDS=500 tries more seeds. A seed always gives the same scenario, so
`pytest -k 'seed17-'` repeats a failure.
"""

import random

import pytest
from support import scenario as scenarios
from support.compare import assert_plain_store, assert_tables
from support.scenario import SEEDS
from support.sizes import shrink_sizes


@pytest.mark.parametrize(
    "seed", SEEDS, ids=lambda seed: f"seed{seed}-{'small' if seed % 2 else 'default'}-sizes"
)
def test_every_table_equals_the_reference(home, monkeypatch, seed):
    rng = random.Random(seed)
    scenario = scenarios.generate(rng)
    reference = scenario.configure(home)
    if seed % 2:
        shrink_sizes(rng, monkeypatch)
    by_component = rng.random() < 0.35
    chance_of_a_run = rng.choice([0, 0.3, 0.6, 1])
    checkpoint = rng.choice(scenario.files)

    rejected = False
    for file in scenario.files:
        scenarios.deliver(file, home, reference)
        rejected |= reference.files[-1]["rejected"] > 0
        last = file is scenario.files[-1]
        if not last and rng.random() >= chance_of_a_run:
            continue
        if not by_component:
            home.run(status=3 if rejected else 0)
            rejected = False
            if file is checkpoint and not last:
                assert_tables(home, reference)
        elif last:
            home.settle([*scenario.components, "cme"], rng.shuffle)
        else:
            # Work is left waiting at every stage while more files arrive.
            for component in rng.choices([*scenario.components, "fte"], k=rng.randint(1, 12)):
                home.run(component, status=(0, 3))

    assert_tables(home, reference)
    assert_plain_store(home, reference)
