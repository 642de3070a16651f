"""`channel replay` applies the current plan to the past."""

import random
from datetime import UTC, datetime

import pytest
from support import conf_files, plans
from support import scenario as scenarios
from support.compare import assert_plain_store, assert_rows, assert_tables
from support.harness import long_csv, polls
from support.reference import Rules
from support.reference.aggregates import LENGTHS, time_column
from support.reference.periods import DAY, bounds, period
from support.sizes import shrink_sizes

SEEDS = scenarios.SEEDS[: len(scenarios.SEEDS) * 2 // 5]
CHANGES = ["metric", "formula", "group", "threshold", "inventory", "history", "channel", "all"]
COUNTER = '[[metric]]\nmatch = "m"\nkind = "counter"\n'
HOT = '[[threshold]]\nname = "hot"\nmetric = "m"\nabove = 1\n'


def changed(rng, scenario, part):
    """The scenario's rules with one part drawn anew, or all of them."""
    old = scenario.rules
    zone = rng.choice([zone for zone, _ in scenarios.ZONES if zone != old.zone.key])
    new = plans.generate(rng, zone, rng.randint(1, 4), scenario.times)
    if part == "all":
        return new
    if part == "inventory":
        return Rules(old.conf, new.inventory)
    conf = old.conf | {part: new.conf[part]}
    conf["threshold"] = [
        rule
        for rule in conf["threshold"]
        if "group" not in rule or plans.GROUP_RULES[rule["group"]] in conf["group"]
    ]
    return Rules(conf, old.inventory)


def load(files, home, reference):
    for file in files:
        scenarios.deliver(file, home, reference)
    home.run(status=(0, 3))


@pytest.mark.parametrize("seed", SEEDS, ids=lambda s: f"seed{s}-{CHANGES[s % len(CHANGES)]}")
def test_replaying_everything_equals_a_fresh_load(home, monkeypatch, seed):
    rng = random.Random(f"replay {seed}")
    scenario = scenarios.generate(rng)
    reference = scenario.configure(home)
    if rng.random() < 0.4:
        shrink_sizes(rng, monkeypatch)
    rules = changed(rng, scenario, CHANGES[seed % len(CHANGES)])
    # Files come under the old plan, under the new one before the replay, and after it. Those
    # whose times have no offset must all be read in the zone that they were written for.
    count = len(scenario.files)
    cuts = sorted(rng.choices(range(count // 2 + 1, count + 1), k=2))
    first, second = cuts if rules.zone == scenario.rules.zone else (count, count)

    load(scenario.files[:first], home, reference)
    conf_files.configure(home, rules)
    reference.rules = rules
    if first < second:
        load(scenario.files[first:second], home, reference)
    home.channel("replay")
    assert_tables(home, reference)

    if second < count:
        load(scenario.files[second:], home, reference)
        assert_tables(home, reference)
    assert_plain_store(home, reference)


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 2], ids=lambda seed: f"seed{seed}-")
def test_replaying_some_days_changes_those_days_only(home, seed):
    rng = random.Random(f"range {seed}")
    scenario = scenarios.generate(rng)
    reference = scenario.configure(home)
    load(scenario.files, home, reference)
    before, zone = reference.tables(), scenario.rules.zone
    new = changed(rng, scenario, "all")
    reference.rules = Rules(new.conf | {"channel": scenario.rules.conf["channel"]}, new.inventory)
    conf_files.configure(home, reference.rules)
    first, last = sorted(period("day", time, zone) for time in rng.sample(scenario.times, 2))
    start, end = bounds("day", first, zone)[0], bounds("day", last, zone)[1]

    home.channel("replay", "--from", first, "--to", last + DAY)

    def span(name, row):
        if name == "samples":
            return row["timestamp"], row["timestamp"] + datetime.resolution
        if name == "violations":
            # An allowance's violation stands for its whole period.
            per = plans.THRESHOLDS[row["threshold"]].get("per")
            opens = per and bounds(per, period(per, row["started"], zone), zone)[0]
            closes = row["ended"] and row["ended"] + datetime.resolution
            return opens or row["started"], closes or datetime.max.replace(tzinfo=UTC)
        length = LENGTHS[name.split("_")[1]]
        return bounds(length, row[time_column(length)], zone)

    def outside(name, row):
        opens, closes = span(name, row)
        return closes <= start or end <= opens

    def inside(name, row):
        opens, closes = span(name, row)
        return start <= opens and closes <= end

    names = ["samples", *(name for name in before if name.endswith(tuple(LENGTHS)))]
    after = reference.tables()
    assert_rows(home, {name: before[name] for name in [*names, "violations"]}, outside)
    assert_rows(home, {name: after[name] for name in names}, inside)


@pytest.mark.parametrize(
    ("arguments", "sums"),
    [
        (["--from", "2025-03-02T02:00"], [60, 30, 30]),
        (["--to", "2025-03-02T02:00"], [30, 60, 60]),
        (["--from", "2025-03-02T02:00", "--to", "2025-03-02T03:00"], [60, 30, 60]),
        (["--from", "2025-03-02T02:00:00Z"], [60, 60, 30]),
        (["--to", "2025-03-02"], [60, 60, 60]),
    ],
)
def test_a_range_is_in_the_channels_zone_and_excludes_its_end(home, arguments, sums):
    conf = '[channel]\ntimezone = "Europe/Berlin"\n[[formula]]\nname = "f"\nexpr = "m * 0 + {}"\n'
    home.configure(conf.format(1))
    home.load(long_csv(*polls(180)))
    home.configure(conf.format(0.5))
    home.channel("replay", *arguments)

    hours = home.query("select sum from resource_hourly where metric = 'f' order by hour")
    assert hours == [(total,) for total in sums]
    assert home.value("select sum from resource_daily where metric = 'f'") == sum(sums)


@pytest.mark.parametrize(
    "arguments", [["--from", "soon"], ["--from", "2025-03-03", "--to", "2025-03-02"]]
)
def test_a_range_that_makes_no_sense_is_a_usage_error(home, arguments):
    home.load(long_csv(*polls(3)))

    assert "--from" in home.channel("replay", *arguments, status=2).stderr


@pytest.mark.parametrize(("conf", "word"), [(COUNTER, "metric"), (HOT, "threshold")])
def test_a_run_says_what_changed_and_leaves_the_past_alone(home, conf, word):
    assert "replay" not in home.load(long_csv(*polls(3))).stderr
    home.configure(conf)
    said = home.run().stderr

    assert word in said
    assert "channel replay" in said
    assert home.query("select count, sum from resource_daily") == [(3, 3)]
    assert home.value("select count(*) from violations") == 0


def test_a_new_time_zone_never_counts_a_sample_in_two_days(home):
    home.load(long_csv("2025-03-02T20:00:00Z,r,m,1"))
    home.configure('[channel]\ntimezone = "Asia/Kolkata"\n')
    home.load(long_csv("2025-03-02T21:00:00Z,r,m,2"))

    assert home.query("select day::varchar, count from resource_daily") == [("2025-03-03", 2)]
    assert home.value("select sum(count) from resource_hourly") == 2


def test_a_correction_finds_its_reading_after_the_metric_has_changed_kind(home):
    home.load(long_csv("2025-03-02T10:00:00Z,r,m,1", "2025-03-02T10:05:00Z,r,m,2"), "first.csv")
    home.configure(COUNTER)
    home.load(long_csv("2025-03-02T10:00:00Z,r,m,1", "2025-03-02T10:05:00Z,r,m,7"), "again.csv")

    assert home.query("select value from readings order by timestamp") == [(1,), (7,)]
    assert home.query("select repeated, replaced from files where name = 'again.csv'") == [(1, 1)]
