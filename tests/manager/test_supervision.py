"""`channel start`, `stop` and `bounce`."""

import os
import signal

import pytest
from running import component, loaded, logged, pids, report, staying, until
from support.harness import long_csv, polls


@pytest.fixture(autouse=True)
def stopped_afterwards(home):
    yield
    home.process("stop")
    assert (pids(home), report(home)["supervisor_pid"]) == ({}, None)


def test_components_are_started_restarted_bounced_and_stopped(home):
    home.configure("[channel]\nsubchannels = 2\n")
    home.process("start")
    first = pids(home)
    assert len(set(first.values())) == 7

    os.kill(first["ldr"], signal.SIGKILL)
    home.drop("a.csv", long_csv(*polls(3, "abcd")))
    loaded(home, 12, 12, "resource_daily")
    assert component(home, "ldr")["restarts"] == 1
    assert "signal 9" in component(home, "ldr")["last_error"]

    home.process("bounce", "cme.*")
    home.process("stop", "dldr")
    assert {name for name in first if pids(home).get(name) == first[name]} == {
        "pbl",
        "collector",
        "fte",
    }
    assert component(home, "dldr")["state"] == "stopped"
    assert report(home, 0)["healthy"]


def test_subchannels_follow_the_plan_and_a_wrong_conf_kills_nothing(home):
    home.process("start")
    collector = pids(home)["collector"]
    home.configure("[channel]\nsubchannels = 2\n")
    until(lambda: "cme.2" in pids(home))

    home.configure("[channel\n")
    home.drop("a.csv", long_csv(*polls(3, "abcd")))
    loaded(home, 12, 12)
    until(lambda: logged(home, "pbl", "conf"))
    assert report(home, 2)["conf_error"]

    home.configure("[channel]\nsubchannels = 1\n")
    home.drop("b.csv", long_csv(*polls(1, "abcd", start=10)))
    loaded(home, 16, 52)
    until(lambda: logged(home, "cme.2", "stopped"))
    assert pids(home)["collector"] == collector
    assert len(logged(home, "pbl", "conf") + logged(home, "collector", "conf")) == 1


def test_children_end_with_a_killed_supervisor(home):
    home.process("start", "fte", "ldr")
    os.kill(report(home, 0)["supervisor_pid"], signal.SIGKILL)
    until(lambda: not pids(home))

    dead = [row["component"] for row in report(home, 1)["components"] if row["state"] == "dead"]
    assert dead == ["fte", "ldr"]
    home.process("start", "fte", "ldr")
    assert report(home, 0)["healthy"]


def test_the_foreground_supervisor_is_the_only_one_and_stops_on_sigterm(home):
    with staying(home, "start", "--foreground", "collector") as process:
        assert report(home)["supervisor_pid"] == process.pid
        assert "already" in home.process("start", "--foreground", status=1).stderr
        assert list(pids(home)) == ["collector"]
    assert pids(home) == {}
    assert report(home, 0)["healthy"]


@pytest.mark.parametrize("command", ["start", "stop", "bounce"])
def test_an_unknown_component_is_a_usage_error(home, command):
    assert "loader9" in home.channel(command, "loader9", status=2).stderr


def test_bounce_tells_what_it_restarted_from_what_it_started(home):
    assert home.process("bounce", "fte").stderr == "Started: fte\n"
    assert home.process("bounce", "fte", "ldr").stderr == "Restarted: fte\nStarted: ldr\n"
