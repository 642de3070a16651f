"""The centre's tables are those of loading everything directly, whatever befalls the sites.

CHANNEL_TEST_SITE_SEEDS=50 tries more seeds.
"""

import os
import random
import signal

import pytest
from crashes.nursery import Nursery
from sites.estate import BY_HAND, OWNERS, SITES, deliver_share, random_estate
from support.sizes import shrink_sizes

SEEDS = range(int(os.environ.get("CHANNEL_TEST_SITE_SEEDS", "1")))

# For each round, the canisters that change owner before it. None is the collector.
MOVES = [
    {},
    {"ams-1": "fra", "fra-1": None, "direct": "lon", "lon-1": "ams"},
    {"lon-1": "fra"},
    {"ams-1": "ams", "fra-1": "fra", "direct": None},
    {"ams-2": None},
]


def killed_run(nursery, estate, components, call):
    """Run, and die at one of the calls that change the disk. False if the run ended before it."""
    log, trace = (estate.centre.path.parent / name for name in ("log", "trace"))
    pid = nursery.start(
        estate.centre.path, ["run", *components], log, trace=str(trace), stop=["before", call]
    )
    status = nursery.wait(pid)
    assert status in (0, 3, -signal.SIGKILL), log.read_text()
    return status == -signal.SIGKILL


@pytest.mark.parametrize("seed", SEEDS, ids="seed{}-".format)
def test_late_data_outages_moves_and_kills(home, monkeypatch, seed):
    rng = random.Random(seed)
    estate, files = random_estate(rng, home)
    if seed % 4 == 3:
        shrink_sizes(rng, monkeypatch)
    down, inactive = rng.sample(SITES, 2)
    outage, pause = rng.randrange(4), rng.randrange(4)
    kills = 0
    with Nursery() as nursery:
        for number, moves in enumerate(MOVES):
            for canister, site in moves.items():
                estate.move(canister, site)
            estate.set_active(inactive, number != pause)
            deliver_share(estate, files, len(MOVES) - number)
            absent = [down] if number in (outage, outage + 1) else []
            up = [f"preaggregator.{site}" for site in SITES if site not in absent]
            for _ in range(2):
                # Some runs leave summaries on their way while the next round's moves are made.
                central = estate.central_components()
                chosen = rng.choice([central + up, ["pbl", "fte", *up], [rng.choice(up)]])
                kills += killed_run(nursery, estate, chosen, rng.randrange(500))
            if rng.random() < 0.6:
                estate.run(without=absent)
    estate.run()

    assert kills
    estate.assert_tables()
    assert not any(map(estate.untaken, OWNERS))
    always_away = {name for name, site in OWNERS.items() if site} - {"fra-1", "ams-2"}
    theirs = {cell.resource for name in always_away for cell in estate.cells[name]}
    held = {name for (name,) in home.query("select distinct resource from readings")}
    assert not held & theirs
    assert held >= {cell.resource for cell in estate.cells[BY_HAND]}
