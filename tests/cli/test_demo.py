"""`channel demo` tells a true story, and keeps to its own folder."""

from datetime import UTC, datetime

import pytest
from support.harness import Home, long_csv, polls

from channel import demo
from channel.cli.demo import MARKER

READINGS = 60 * 5 * 3 * 288 - 1  # interfaces, metrics, days and polls, less the garbled row


def test_the_network_is_the_same_every_time():
    assert demo.generate() == demo.generate()


def test_the_tables_show_the_cut_the_restart_the_late_hour_and_the_bad_row(home):
    shown = home.channel("demo", home.path).stdout
    cut = datetime(2025, 3, 4, 19, 10, tzinfo=UTC), datetime(2025, 3, 4, 20, 40, tzinfo=UTC)

    assert home.value("select count(*) from readings") == READINGS
    assert home.query("select threshold, resource, started, ended from violations order by 1") == [
        ("congested", "fra-core-2/et-0/0/0", *cut),
        ("silent", "fra-core-1/et-0/0/0", *cut),
        ("slow", "fra-core-2/et-0/0/0", *cut),
    ]
    # No rate for any counter's first reading, nor across the restart of a router with 4 ports.
    assert home.value("select count(*) from samples") == READINGS + 60 * 3 * 288 - 3 * (60 + 4)
    assert home.query(
        "select distinct count from group_hourly where group_name = 'site=par' "
        "and metric = 'utilization'"
    ) == [(12 * 12,)]
    [reject] = home.rejects("mad-2025-03-03.csv")
    assert "timeout" in reject["text"]
    for word in ("site=fra", "congested", "terabytes_in", "mad-2025-03-03.csv"):
        assert word in shown


def test_a_second_demo_keeps_what_the_user_added(home):
    first = home.channel("demo", home.path).stdout
    home.drop("mine.csv", long_csv(*polls(3)))

    assert home.channel("demo", home.path).stdout == first
    assert home.value("select count(*) from readings") == READINGS + 3
    assert "mine.csv" in home.names("done")


def test_an_interrupted_demo_is_completed(home):
    (home.path / MARKER).touch()
    name, content = next(iter(demo.generate().punctual.items()))
    home.drop(name, content)
    home.channel("demo", home.path)

    assert home.value("select count(*) from readings") == READINGS


def test_a_folder_with_other_files_is_left_alone(home, tmp_path):
    other = Home(tmp_path / "other")
    other.configure("# mine\n")
    before = set(other.path.rglob("*"))

    assert "channel demo DIR" in home.channel("demo", other.path, status=2).stderr
    assert set(other.path.rglob("*")) == before
    assert (other.path / "conf/channel.toml").read_text() == "# mine\n"


@pytest.mark.parametrize("words", [("--home", "{}", "demo"), ("demo", "--home", "{}")])
def test_the_home_option_names_the_folder(home, words):
    home.configure("# mine\n")
    outcome = home.channel(*(word.format(home.path) for word in words), status=2)

    assert f"{home.path} holds other files" in outcome.stderr
