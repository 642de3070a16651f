"""The reports from a real Dask cluster on loopback, beside those made on one machine."""

import random

import pytest
from support.cluster import dask_cluster
from support.harness import Home, long_csv

from channel import tuning
from channel.api import Channel
from channel.cluster.connection import connected
from channel.reports import REPORTS

pytest.importorskip("distributed", reason="the cluster extra is not installed")

CONF = """
[channel]
timezone = "Europe/Amsterdam"
subchannels = 2
[[metric]]
match = "load"
interval = "4h"
[[group]]
by = "site"
[[threshold]]
name = "hot"
metric = "*"
above = 60
"""
NAMES = [*(f"r{n:02d}" for n in range(18)), "Z", "it's", "{in_part}", "é", "\uff5e", "\U0001f600"]
MONTH = {"start": "2026-03-01", "end": "2026-04-01"}
DAYS = {"start": "2026-03-02", "end": "2026-03-05"}
HOURS_AND_DAYS = {"start": "2026-03-02T07:00", "end": "2026-03-04T13:00"}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with dask_cluster(tmp_path_factory.mktemp("dask"), workers=2) as running:
        yield running


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Every fifth resource reads the same, so that ties cross the parts. Some fall silent."""
    home, rows = Home(tmp_path_factory.mktemp("network")), []
    for number, name in enumerate(NAMES):
        values = random.Random(number % 5)
        rows += [
            f"2026-03-0{day}T{hour:02d}:00,{name},{metric},{values.uniform(0, 100)}"
            for day in (2, 3, 4)[: 3 if number % 7 else 1]
            for hour in range(0, 24, 4)
            for metric in ("load", "other")
        ]
    # The first three give 0 or 1, by the order of adding.
    rows += [f"2026-03-02T0{n}:00,r00,wide,{v}" for n, v in enumerate([1e16, -1e16, 1])]
    rows += [f"2026-03-02T0{n}:00,r17,wide,{v}" for n, v in enumerate([1, 1e16, -1e16])]
    sites = "".join(f"{name},s{number % 4},\n" for number, name in enumerate(NAMES))
    home.configure(CONF, f"resource,site,valid_from\n{sites}r00,later,2026-06-01T00:00Z\n")
    home.load(long_csv(*rows))
    return home


def here_and_there(home, cluster, kind, options):
    """A report without the cluster and with it, and the tasks that the workers ran for it."""
    channel = Channel(home.path)
    here, before = REPORTS[kind](channel, **options), cluster.tasks_done()
    with connected(cluster.address, str(home.path)):
        there = REPORTS[kind](channel, **options)
    return here, there, cluster.tasks_done() - before


@pytest.mark.parametrize(
    ("kind", "options", "slice_rows"),
    [
        ("top", {"metric": "load", "by": "p95", "count": 7, **MONTH}, 150),
        ("top", {"metric": "load", "lowest": True, "count": 100, **DAYS}, 400),
        ("top", {"metric": "load", "by": "sum", **HOURS_AND_DAYS}, 900),
        ("top", {"metric": "load", "group": "site=s2", "count": 4}, 600),
        ("top", {"metric": "load", "of_groups": True, "by": "max", "count": 3, **DAYS}, 25),
        ("busy-hour", DAYS, 600),
        ("busy-hour", {"daily": True, "metric": "load", "count": 30, **DAYS}, 600),
        ("violations", HOURS_AND_DAYS, 200),
        ("violations", {"group": "site=s3", "count": 5, **DAYS}, 200),
        ("completeness", {"start": "2026-03-04", "end": "2026-03-05"}, 800),
        ("completeness", {"group": "site=s0", "count": 5, **DAYS}, 800),
    ],
)
def test_a_report_in_parts_is_the_same(home, cluster, monkeypatch, kind, options, slice_rows):
    monkeypatch.setattr(tuning, "SLICE_ROWS", slice_rows)
    here, there, tasks = here_and_there(home, cluster, kind, options)

    assert len(here) > 1
    assert there.equals(here)
    assert tasks > 2


@pytest.mark.parametrize(
    ("kind", "options", "rows"),
    [
        ("top", {"metric": "none", **DAYS}, 0),
        ("top", {"metric": "load", "group": "site=later", **DAYS}, 0),
        ("busy-hour", {"group": "site=s2", **DAYS}, 2),
        ("busy-hour", {"start": "2020-01-01", "end": "2020-01-02"}, 0),
        ("violations", {"resource": "it's", **DAYS}, 2),
    ],
)
def test_a_report_of_little_or_nothing_is_the_same(home, cluster, monkeypatch, kind, options, rows):
    monkeypatch.setattr(tuning, "SLICE_ROWS", 400)
    here, there, _ = here_and_there(home, cluster, kind, options)

    assert len(here) == rows
    assert there.equals(here)


def test_a_sum_does_not_depend_on_the_order_of_its_rows(home):
    top = Channel(home.path).top("wide", by="sum", start="2026-03-02", end="2026-03-02T03:00")

    assert top["value"][0] == top["value"][1]


@pytest.mark.parametrize(
    "command", [["top", "--metric", "load"], ["busy-hour"], ["violations"], ["completeness"]]
)
def test_each_command_takes_a_scheduler(home, cluster, command):
    here, before = home.channel("report", *command).stdout, cluster.tasks_done()

    assert home.channel("report", *command, "--scheduler", cluster.address).stdout == here
    assert cluster.tasks_done() > before
