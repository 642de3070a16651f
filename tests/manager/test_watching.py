"""`channel run --watch`, and plain runs that overlap or are interrupted."""

import fcntl
import signal
import time
from contextlib import suppress

import pytest
from running import component, loaded, logged, pids, report, staying, until
from support.harness import finish, long_csv, polls

from channel.manager import logs
from channel.manager.runner import Runner
from channel.spool.home import Home
from channel.stages.collector import Collector

WATCH = "run", "--watch"


@pytest.mark.parametrize("events", ["on", "off"])
def test_arrivals_reach_every_table(home, monkeypatch, events):
    monkeypatch.setenv("CHANNEL_EVENTS", events)
    with staying(home, *WATCH):
        home.drop("a.csv", long_csv(*polls(3)))
        loaded(home, 3, 3)
        (home.staging / "do/site").mkdir()
        with (home.staging / "do/site/b.csv").open("w") as upload:
            upload.write(long_csv() + "2025-03-02T05:00:00Z,r1,m,12")
            upload.flush()
            time.sleep(0.5)
            upload.write("34\n")
        loaded(home, 4, 1237, "resource_daily")
        until(lambda: component(home, "collector")["per_minute"] == 4 / 5)
        assert report(home, 0)["healthy"]
    assert bool(logged(home, "watch", "scanning")) == (events == "off")
    assert {row["state"] for row in report(home, 0)["components"]} == {"stopped"}


def test_an_idle_watcher_writes_nothing(home):
    def files():
        with suppress(FileNotFoundError):  # one that was being written
            return {path: path.stat().st_mtime_ns for path in home.path.rglob("*")}

    def at_rest():
        before = files()
        time.sleep(2)
        return files() == before and before

    with staying(home, *WATCH) as process:
        until(lambda: len(pids(home)) == 6)
        before = until(at_rest)
        time.sleep(6)
        assert files() == before
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0


def test_conf_is_followed_but_not_while_wrong_half_saved_or_missing(home):
    home.configure("[channel]\nsubchannels = 2\n")
    path = home.path / "conf/channel.toml"
    with staying(home, *WATCH):
        path.unlink()
        time.sleep(2.5)
        with path.open("w") as file:
            file.write("[channel]\n")
            file.flush()
            time.sleep(2.5)
            assert report(home)["plan"] == 1
            file.write("subchanels = 3\n")
        until(lambda: logged(home, "pbl", "conf"))
        home.drop("a.csv", long_csv(*polls(3, "abcd")))
        loaded(home, 12, 12)
        assert "subchanels" in report(home, 2)["conf_error"]

        home.configure("[channel]\nsubchannels = 3\n")
        until(lambda: "cme.3" in pids(home))
        home.drop("b.csv", long_csv(*polls(1, "abcdefgh", start=10)))
        loaded(home, 20, 92)
        assert report(home, 0)["plan"] == 2
    assert len(logged(home, "pbl", "conf")) == 1


def test_a_wrong_conf_with_no_earlier_plan_is_told_at_once(home):
    home.configure("[channel]\nsubchanels = 3\n")
    assert "subchanels" in home.process(*WATCH, status=2).stderr


def test_a_failing_stage_is_shown_and_retried_while_the_others_go_on(home):
    obstacle = home.staging / ".work/ldr.lock"
    obstacle.mkdir(parents=True)
    with staying(home, *WATCH):
        home.drop("a.csv", long_csv(*polls(3)))
        until(lambda: component(home, "ldr")["waiting"])
        until(lambda: component(home, "ldr")["state"] == "failing")
        assert "ldr.lock" in report(home, 1)["problems"][0]
        obstacle.rmdir()
        loaded(home, 3, 3)
        until(lambda: report(home)["healthy"])
        assert "ldr.lock" in component(home, "ldr")["last_error"]
    assert len(logged(home, "ldr", "failed")) == 1


def test_runs_at_once_do_no_harm(home):
    home.configure("[channel]\nsubchannels = 2\n")
    for n in range(60):
        home.drop(f"{n}.csv", long_csv(*polls(5, "abcd", start=5 * n)))
    for process in [home.start("run") for _ in range(3)]:
        finish(process)

    expected = [(1200, 4 * sum(range(300)))]
    assert home.query("select sum(count), sum(sum) from resource_daily") == expected
    assert home.query("select count(*), sum(loaded), sum(repeated) from files") == [(60, 1200, 0)]
    assert len(home.names("done")) == 60


@pytest.mark.parametrize(
    ("name", "content", "components", "status"),
    [
        ("a.csv", long_csv(*polls(3), "oops"), (), 3),
        ("site/a.csv", "nonsense\n", ("collector",), 3),
        ("a.csv", long_csv(*polls(3)), (), 0),
        ("a.csv", "nonsense\n", ("cme",), 0),
    ],
)
def test_a_plain_run_answers_for_files_that_a_watcher_takes_first(
    home, monkeypatch, name, content, components, status
):
    home.load("nonsense\n", "earlier.csv", status=3)
    (home.staging / "do/site").mkdir()
    path, run = home.drop(name, content), Runner.run

    def outrun(runner, tick):
        with staying(home, *WATCH):
            until(lambda: not path.exists())
            run(runner, tick)

    with monkeypatch.context() as patch:
        patch.setattr(Runner, "run", outrun)
        said = home.run(*components, status=status).stderr

    assert (f"staging/failed/{name}" in said) == (status == 3)
    home.run()


def test_sigterm_stops_a_plain_run_and_the_next_one_finishes(home):
    home.drop("a.csv", long_csv(*polls(3)))
    (home.staging / ".work").mkdir()
    with (home.staging / ".work/ldr.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        process = home.start("run")
        until(lambda: home.names("done"))
        process.terminate()
        time.sleep(1)
    assert "Nothing is lost" in finish(process, 1).stderr
    home.run()
    loaded(home, 3, 3, "resource_daily")


def test_a_plain_run_that_ends_paused_says_why(home, monkeypatch):
    def step(self):
        self.paused = "the disk is nearly full"
        return False

    monkeypatch.setattr(Collector, "step", step)
    assert "collector is paused: the disk is nearly full" in home.run(status=1).stderr
    assert report(home, 0)["healthy"]


def test_logs_are_rotated(home, monkeypatch):
    monkeypatch.setattr(logs, "MOST_BYTES", 1)
    log = logs.Log(Home(home.path), "ldr", lambda _: None)
    for number in range(9):
        log.write("info", "work", str(number))

    assert [entry["message"] for entry in logged(home, "ldr", "work")] == ["8"]
    assert len(list(home.path.glob("logs/*"))) == 5
    assert '"message": "4"' in (home.path / "logs/ldr.jsonl.4").read_text()
