"""Which events a receiver gets."""

import json

import pytest
from receivers import HOT, LONG_AGO, Webhook, at, entry, readings
from support.harness import long_csv

from channel.alerts import ledger
from channel.units import now

TO_THE_TABLE = ("collector", "fte", "cme", "ldr")


@pytest.fixture
def hook(home):
    with Webhook() as server:
        home.configure(HOT + entry(webhook=server.url))
        yield server


def test_a_violation_is_raised_once_and_cleared(home, hook):
    home.load(readings({0: 10, 1: 95}))
    home.load(readings({2: 99}))
    assert hook.heard() == ["raise"]
    summary = home.load(readings({3: 10})).stderr
    home.run()

    assert hook.heard("event", "started", "ended", "samples", "peak") == [
        ("raise", at(1), None, 1, 95),
        ("clear", at(1), at(3), 2, 99),
    ]
    assert set(hook.heard("threshold", "resource", "metric", "severity")) == {
        ("hot", "r1", "m", "major")
    }
    assert len(set(hook.heard("violation"))) == 1
    assert "alerter    events sent: 1" in summary


def test_violations_inside_one_fresh_load_come_in_order(home, hook):
    home.load(readings({0: 95, 1: 10, 2: 95, 3: 10, 4: 95}))

    assert hook.heard("event", "started") == [
        ("raise", at(0)),
        ("clear", at(0)),
        ("raise", at(2)),
        ("clear", at(2)),
        ("raise", at(4)),
    ]


def test_old_finished_violations_page_nobody_even_when_withdrawn(home, hook):
    home.load(readings({0: 95, 1: 10}, LONG_AGO))
    assert home.value("select count(*) from violations") == 1
    home.load(readings({0: 10}, LONG_AGO))

    assert hook.requests == []


def test_an_old_open_violation_is_raised_cleared_and_withdrawn(home, hook):
    for values in ({0: 95}, {1: 10}, {0: 10}):
        home.load(readings(values, LONG_AGO))

    assert hook.heard() == ["raise", "clear", "withdraw"]


def hold_a_raise(home):
    home.drop("first.csv", readings({0: 95}, LONG_AGO))
    home.run(*TO_THE_TABLE)
    home.drop("second.csv", readings({1: 95}, LONG_AGO))
    return home.run("alerter")


def test_a_backlog_that_closes_an_old_violation_later_pages_nobody(home, hook):
    assert "raises held until the backlog is loaded: 1" in hold_a_raise(home).stderr
    home.load(readings({2: 10}, LONG_AGO))

    assert home.value("select count(*) from violations") == 1
    assert hook.requests == []


def test_a_held_raise_goes_when_the_backlog_is_loaded(home, hook):
    hold_a_raise(home)
    assert hook.heard() == []
    home.run()

    assert hook.heard() == ["raise"]


def test_a_held_raise_goes_in_the_end_though_the_channel_is_never_idle(home, hook, monkeypatch):
    hold_a_raise(home)
    later = ledger.LONGEST_HOLD + now()
    monkeypatch.setattr("channel.alerts.sorting.now", lambda: later)
    home.run("alerter")

    assert hook.heard() == ["raise"]


def test_a_fresh_raise_does_not_wait_for_the_backlog(home, hook):
    home.drop("first.csv", readings({0: 95}))
    home.run(*TO_THE_TABLE)
    home.drop("second.csv", readings({1: 95}))
    home.run("alerter")

    assert hook.heard() == ["raise"]


def test_a_violation_that_returns_has_new_ids(home, hook):
    for value in (95, 10, 95, 10):
        home.load(readings({0: value}))

    assert hook.heard() == ["raise", "withdraw", "raise", "withdraw"]
    assert len(set(hook.heard("id"))) == 4
    assert len(set(hook.heard("violation"))) == 1


def test_late_data_moves_a_start_and_reopens_a_violation(home, hook):
    for values in ({5: 95}, {4: 95}, {6: 10}, {6: 95}):
        home.load(readings(values))

    assert hook.heard("event", "started") == [
        ("raise", at(5)),
        ("withdraw", at(5)),
        ("raise", at(4)),
        ("clear", at(4)),
        ("raise", at(4)),
    ]


def test_a_replay_raises_only_what_is_open(home, hook):
    home.load(readings({0: 60, 1: 10, 2: 60}))
    home.configure(HOT.replace("90", "50") + entry(webhook=hook.url))
    home.channel("replay", "--from", at(-60), "--to", at(20))
    home.run()

    assert home.value("select count(*) from violations") == 2
    assert hook.heard("event", "started") == [("raise", at(2))]


def test_a_new_severity_is_a_new_raise(home, hook):
    home.load(readings({0: 95}))
    home.configure(HOT.replace("major", "critical") + entry(webhook=hook.url))
    home.load(readings({1: 95}))
    home.load(readings({2: 10}))

    assert hook.heard("event", "severity") == [
        ("raise", "major"),
        ("withdraw", "major"),
        ("raise", "critical"),
        ("clear", "critical"),
    ]


def test_a_receiver_that_is_added_learns_what_is_open(home, hook):
    home.configure(HOT)
    home.load(readings({0: 95, 1: 10, 2: 95}))
    home.configure(HOT + entry(webhook=hook.url))
    home.run()
    with Webhook() as second:
        home.configure(HOT + entry(webhook=hook.url) + entry("second", webhook=second.url))
        home.run()
        home.load(readings({3: 10}))

    for each in (hook, second):
        assert each.heard("event", "started") == [("raise", at(2)), ("clear", at(2))]


def test_a_receiver_takes_only_its_severities(home, hook):
    warm = '[[threshold]]\nname = "warm"\nmetric = "m"\nabove = 50\n'
    home.configure(HOT + warm + entry(webhook=hook.url, severities=["warning"]))
    home.load(readings({0: 95, 1: 10}))

    assert hook.heard("event", "threshold") == [("raise", "warm"), ("clear", "warm")]


def test_names_stay_text(home, hook):
    name = '../é "{{x}}" \\n'
    home.configure(HOT + entry(name, webhook=hook.url))
    home.load(readings({0: 95}, resource='"' + name.replace('"', '""') + '"'))

    assert hook.heard("resource") == [(name,)]
    assert hook.accepted[0]["receiver"] == name
    assert len(list((home.staging / "alerter/outbox").glob("*/ledger.parquet"))) == 1


def test_a_storm_over_several_subchannels_arrives_whole(home, hook):
    home.configure("[channel]\nsubchannels = 3\n" + HOT + entry(webhook=hook.url))
    names = [f"r{n}" for n in range(1250)]
    for minute, value in enumerate((95, 10)):
        home.load(long_csv(*(f"{at(minute)},{name},m,{value}" for name in names)))

    assert hook.heard() == ["raise"] * 1250 + ["clear"] * 1250
    assert sorted(hook.heard("resource")) == sorted((name,) for name in names * 2)


def test_with_no_receiver_the_alerter_is_silent(home):
    home.configure(HOT)

    assert "alerter" not in home.load(readings({0: 95})).stderr
    assert "alerter" not in home.channel("status").stdout
    assert json.loads(home.channel("status", "--json").stdout)["receivers"] == []
    assert "[[alert]]" in home.run("alerter").stderr
