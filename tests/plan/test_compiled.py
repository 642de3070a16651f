"""A plan survives Parquet, and its differences from another are put in words."""

from dataclasses import replace

import pyarrow.parquet as pq
import pytest

from channel.plan import inventory
from channel.plan.compiled import changes, from_table, to_table
from channel.plan.model import Formula, Group, Metric, Plan, Source, Threshold
from channel.units import DAY, MINUTE


def listing(text):
    return inventory.parse(text, "UTC", "inventory.csv")


HOT = Threshold("hot", "load", above=90.0)
FULL = Plan(
    number=7,
    timezone="Asia/Kolkata",
    subchannels=3,
    sources=(Source("*.csv", timestamp=1, resource=("host", 2), metrics=("bytes-*",)),),
    metrics=(Metric("*_octets", "counter", 32, "resource.speed", MINUTE), Metric()),
    formulas=(Formula("a", "2 * m"), Formula("b", "3 * m")),
    retention=(("readings", 90 * DAY),),
    groups=(Group(by="site"), Group(name="core", match=("c*",), where=(("role", "p"),))),
    thresholds=(HOT,),
    history=(),
    inventory=listing("resource,valid_from,site,role\na,,ams,p\na,2026-03-01,fra,\nb,,007,p\n"),
)


@pytest.mark.parametrize("plan", [Plan(), FULL], ids=["default", "full"])
def test_a_plan_comes_back_from_parquet(plan, tmp_path):
    pq.write_table(to_table(plan), tmp_path / "plan.parquet")
    back = from_table(pq.read_table(tmp_path / "plan.parquet"))

    assert back == plan
    assert hash(back) == hash(plan)
    assert back.inventory == plan.inventory
    assert changes(plan, back) == []


@pytest.mark.parametrize(
    ("fields", "sentences"),
    [
        ({"number": 8}, []),
        ({"subchannels": 1}, ["[channel] subchannels changed from 3 to 1."]),
        ({"history": ("*",)}, ['[history] metrics changed from [] to ["*"].']),
        ({"formulas": FULL.formulas[::-1]}, []),
        (
            {"retention": (("done", 14 * DAY),)},
            [
                '[retention] readings changed from "90d" to unset.',
                '[retention] done changed from unset to "2w".',
            ],
        ),
        (
            {"thresholds": (replace(HOT, lasting=90 * MINUTE),)},
            ['[[threshold]] name = "hot": for changed from unset to "1h30m".'],
        ),
        ({"sources": ()}, ['[[source]] match = "*.csv" was removed.']),
        ({"groups": (*FULL.groups, Group(by="role"))}, ['[[group]] by = "role" was added.']),
        ({"metrics": FULL.metrics[::-1]}, ["[[metric]] entries are in another order."]),
        (
            {"thresholds": (replace(HOT, above=80.0),)},
            ['[[threshold]] name = "hot": above changed from 90.0 to 80.0.'],
        ),
    ],
)
def test_changed_settings_are_described(fields, sentences):
    assert changes(FULL, replace(FULL, **fields)) == sentences


@pytest.mark.parametrize(
    ("text", "phrases"),
    [
        ("role,site,valid_from,resource\np,007,,b\n,fra,2026-03-01,a\np,ams,,a\n", []),
        (
            "resource,valid_from,site,role\na,,ams,p\na,2026-03-02,fra,\nb,,007,p\n",
            ["changed for 1 resource (a)"],
        ),
        (
            "resource,site,speed\nb,7,\nc,,\nd,,\ne,,\nf,,\n",
            [
                'lost the property "role"',
                'gained the property "speed"',
                "lost 1 resource (a)",
                "gained 4 resources (c, d, e, …)",
                "changed for 1 resource (b)",
            ],
        ),
        ("", ['lost the property "role"', 'lost the property "site"', "lost 2 resources (a, b)"]),
    ],
)
def test_a_changed_inventory_is_described(text, phrases):
    found = changes(FULL, replace(FULL, inventory=listing(text)))

    assert found == [f"The inventory {phrase}." for phrase in phrases]


def test_a_first_inventory_is_described():
    found = changes(Plan(), Plan(inventory=listing("resource\na\n")))

    assert found == ["The inventory gained 1 resource (a)."]
