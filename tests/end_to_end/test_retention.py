"""`[retention]` removes old rows and files, and nothing that is kept is the worse for it."""

import random
import time

import pytest
from support import scenario as scenarios
from support.compare import assert_rows
from support.harness import long_csv
from support.reference.aggregates import LENGTHS
from support.sizes import shrink_sizes

SEEDS = scenarios.SEEDS[: len(scenarios.SEEDS) * 2 // 5]
AGGREGATES = [f"{owner}_{suffix}" for owner in ("resource", "group") for suffix in LENGTHS]
GROUP = '[[group]]\nname = "all"\nmatch = "*"\n'


def noons(*days, value=1):
    """A reading at noon on each of these days of a month whose 3rd is a Monday."""
    return long_csv(*(f"2025-03-{day:02d}T12:00:00Z,r1,m,{value}" for day in days))


@pytest.mark.parametrize("seed", SEEDS, ids=lambda seed: f"seed{seed}-")
def test_what_is_kept_equals_the_reference(home, monkeypatch, seed):
    rng = random.Random(f"retention {seed}")
    scenario = scenarios.generate(rng)
    # Ages at which some of the polls are too old, and some are not.
    ages = [scenario.times[-1] - time for time in scenario.times[len(scenario.times) // 3 : -1]]

    def keep():
        return f"{int(rng.choice(ages).total_seconds()) // 3600 + 1}h"

    tables = rng.sample([*AGGREGATES, "violations"], rng.choice([0, 2, 5, 9]))
    retention = {table: keep() for table in tables}
    if seed % 4:
        retention["readings"] = keep()
    scenario.rules.conf["retention"] = retention
    reference = scenario.configure(home)
    if seed % 2:
        shrink_sizes(rng, monkeypatch)

    for file in scenario.files:
        scenarios.deliver(file, home, reference)
        home.run(status=3 if reference.files[-1]["rejected"] else 0)
        reference.purge()

    assert_rows(home, reference.tables())


def test_readings_are_purged_by_whole_local_days(home):
    home.configure('[channel]\ntimezone = "Asia/Kolkata"\n[retention]\nreadings = "2d"\n')
    times = ["2025-03-07T18:29:59Z", "2025-03-07T18:30:00Z", "2025-03-10T12:00:00Z"]
    home.load(long_csv(*(f"{time},r1,m,{n}" for n, time in enumerate(times))))

    assert home.query("select value from readings order by 1") == [(1,), (2,)]
    assert home.value("select sum(count) from resource_daily") == 3


def test_a_reading_from_before_the_horizon_is_set_aside(home):
    home.configure('[retention]\nreadings = "2d"\n')
    home.load(noons(3, 4, 9))
    home.load(noons(4, 8, value=5), "late.csv", status=3)

    [reject] = home.rejects("late.csv")
    assert "retention" in reject["reason"]
    assert "2025-03-04" in reject["text"]
    assert home.query("select sum from resource_daily order by day") == [(1,), (1,), (5,), (1,)]


@pytest.mark.parametrize(
    "tables",
    [
        ["readings"],
        ["resource_hourly", "group_hourly"],
        ["resource_daily", "group_daily"],
        ["readings", "resource_hourly", "group_hourly", "resource_daily", "group_daily"],
    ],
    ids="+".join,
)
def test_no_week_or_month_shrinks(home, tables):
    home.configure(GROUP + "[retention]\n" + "".join(f'{table} = "2d"\n' for table in tables))
    home.load(noons(3, 4, 5))
    home.load(noons(9))
    home.load(noons(8, value=5))
    sql = " union all ".join(
        f"select count, sum, max from {t}" for t in AGGREGATES[2:4] + AGGREGATES[6:]
    )

    assert home.query(sql) == [(5, 9, 5)] * 4
    home.channel("replay")
    assert home.query(sql) == [(5, 9, 5)] * 4


def test_an_open_violation_is_never_purged(home):
    home.configure(
        '[[threshold]]\nname = "hot"\nmetric = "m"\nabove = 1\n[retention]\nviolations = "1d"\n'
    )
    home.load(long_csv(*(f"2025-03-01T0{n}:00:00Z,r2,m,{v}" for n, v in enumerate([5, 0, 7]))))
    assert home.value("select count(*) from violations") == 2
    home.load(noons(20))

    assert home.query("select peak, ended from violations") == [(7, None)]


@pytest.mark.parametrize(("keep", "left"), [("1s", ["new.csv"]), ("1h", ["new.csv", "old.csv"])])
def test_files_age_from_when_they_were_received(home, keep, left):
    conf = '[retention]\nfiles = "{0}"\ndone = "{0}"\n'
    home.configure(conf.format("1h"))
    home.load(noons(3), "old.csv")
    home.configure(conf.format(keep))
    time.sleep(1.1)
    home.run()
    home.configure(conf.format("1h"))
    home.load(noons(20), "new.csv")

    assert home.names("done") == left
    assert home.query("select name from files order by 1") == [(name,) for name in left]
    assert home.value("select count(*) from readings") == 2
