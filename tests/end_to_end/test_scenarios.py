"""The random scenarios put every feature to work, so that agreeing with them means something."""

import random
from dataclasses import replace
from datetime import timedelta
from functools import cache
from itertools import pairwise

import pytest
from support import plans
from support import scenario as scenarios
from support.reference import Reference, Rules
from support.reference.history import TIERS
from support.reference.periods import bounds
from support.reference.samples import by_series
from support.reference.values import Cell

SEEDS = range(40)
ENOUGH = 2


@cache
def delivered(seed):
    scenario = scenarios.generate(random.Random(seed))
    reference = Reference(scenario.rules)
    for file in scenario.files:
        reference.deliver(file.name, file.cells)
    return reference


@cache
def tables(seed):
    return delivered(seed).tables()


def assert_often(holds):
    found = (seed for seed in SEEDS if holds(seed))
    assert len(list(zip(range(ENOUGH), found, strict=False))) == ENOUGH


def without(seed, section, key):
    """The seed's reference with a key left out of every rule in a section, or None if unused."""
    rules = delivered(seed).rules
    fewer = [{k: v for k, v in rule.items() if k != key} for rule in rules.conf[section]]
    if fewer == rules.conf[section]:
        return None
    return replace(delivered(seed), rules=Rules(rules.conf | {section: fewer}, rules.inventory))


def samples(reference):
    return by_series(reference.rules, [Cell(*k, value) for k, value in reference.readings.items()])


@pytest.mark.parametrize("key", ["bits", "max_rate", "max_gap", "uptime"])
def test_each_key_of_a_counter_changes_samples(key):
    def matters(seed):
        other = without(seed, "metric", key)
        return other and samples(other) != samples(delivered(seed))

    assert_often(matters)


@pytest.mark.parametrize(
    "key", ["clear", "for", "average", "group", "allowance", "per", "days", "side"]
)
def test_each_key_of_a_threshold_changes_violations(key):
    def matters(seed):
        other = without(seed, "threshold", key)
        return other and repr(other.tables()["violations"]) != repr(tables(seed)["violations"])

    assert_often(matters)


@pytest.mark.parametrize("name", plans.THRESHOLDS)
def test_each_threshold_is_violated(name):
    assert_often(lambda seed: any(v["threshold"] == name for v in tables(seed)["violations"]))


@pytest.mark.parametrize("formula", plans.FORMULAS, ids=lambda formula: formula["name"])
def test_each_formula_gives_samples(formula):
    assert_often(
        lambda seed: (
            formula in delivered(seed).rules.conf["formula"]
            and any(row["metric"] == formula["name"] for row in tables(seed)["samples"])
        )
    )


@pytest.mark.parametrize("hours", [23, 25])
def test_short_and_long_days_have_coverage(hours):
    def has_one(seed):
        days = {row["day"] for row in tables(seed)["resource_daily"] if row["coverage"]}
        spans = (bounds("day", day, delivered(seed).rules.zone) for day in days)
        return any(end - start == timedelta(hours=hours) for start, end in spans)

    assert_often(has_one)


def test_hours_start_on_the_half_hour():
    assert_often(lambda s: any(row["hour"].minute == 30 for row in tables(s)["resource_hourly"]))


def test_resources_change_group_in_mid_hour():
    def has_one(seed):
        rules = delivered(seed).rules
        return any(
            a.timestamp.astimezone(rules.zone).hour == b.timestamp.astimezone(rules.zone).hour
            and b.timestamp - a.timestamp < timedelta(hours=1)
            and set(rules.groups(a)) != set(rules.groups(b))
            for run in samples(delivered(seed))
            for a, b in pairwise(run)
        )

    assert_often(has_one)


@pytest.mark.parametrize("tier", TIERS)
def test_each_tier_has_rows_and_has_lost_some(tier):
    def has_aged(seed):
        reference = delivered(seed)
        oldest = reference.origin - TIERS[tier][1]
        return tables(seed)[tier] and any(
            row["timestamp"] < oldest and reference.rules.has_history(row["metric"])
            for row in tables(seed)["samples"]
        )

    assert_often(has_aged)
