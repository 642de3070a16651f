"""When a cluster fails or runs short of room, no file is blamed, lost or overtaken."""

import signal

import pytest
from manager.running import until
from support.cluster import dask_cluster
from support.harness import finish, long_csv

from channel import tuning

pytest.importorskip("distributed", reason="the cluster extra is not installed")

POLL = long_csv("2025-03-02T00:00Z,r1,m,1")


@pytest.fixture
def cluster(tmp_path_factory):
    with dask_cluster(tmp_path_factory.mktemp("dask"), workers=1) as running:
        yield running


def test_a_run_stops_with_its_files_still_waiting(home, cluster):
    home.drop("a.csv", POLL)
    with cluster.losing_a_worker_in("prepare"):
        run = home.start("run", "--scheduler", cluster.address)
        until(lambda: cluster.workers[0].poll())
    cluster.scheduler.kill()

    assert "scheduler went away" in finish(run, status=1).stderr
    assert (home.names("do"), home.names("failed")) == (["a.csv"], [])
    home.run()
    assert home.value("select count(*) from readings") == 1


def test_a_run_stops_when_no_worker_is_left(home, cluster, monkeypatch):
    monkeypatch.setattr("channel.cluster.connection._PATIENCE", 5)
    home.drop("a.csv", POLL)
    with cluster.losing_a_worker_in("prepare"):
        outcome = home.run("--scheduler", cluster.address, status=1)

    assert "lost all its workers" in outcome.stderr
    assert (home.names("do"), home.names("failed")) == (["a.csv"], [])


def test_a_correction_does_not_overtake_a_file_that_found_no_room(home, cluster, monkeypatch):
    from distributed import Client

    def leave_room_for_one_file():
        from channel.faults import disk

        disk.room = lambda *_: disk.cost(1)

    with Client(cluster.address, set_as_default=False) as client:
        client.run(leave_room_for_one_file)
    monkeypatch.setattr(tuning, "BATCH_FILES", 2)
    for name, row in {"a": "other,m,0", "b": "r1,m,1", "c": "r1,m,2"}.items():
        home.drop(f"{name}.csv", long_csv(f"2025-03-02T00:00Z,{row}"))
    home.run("--scheduler", cluster.address)

    assert home.value("select value from readings where resource = 'r1'") == 2


def test_a_watcher_goes_on_when_the_scheduler_is_back(home, cluster):
    home.drop("a.csv", POLL)
    watcher = home.start("run", "--watch", "--scheduler", cluster.address)
    try:
        until(lambda: home.query("select count(*) from resource_daily") == [(1,)])
        for process in (cluster.scheduler, *cluster.workers):
            process.kill()
            process.wait()
        home.drop("b.csv", POLL.replace("r1", "r2"))
        cluster.start_scheduler(port=cluster.address.rpartition(":")[2])
        cluster.add_worker()
        until(lambda: home.query("select count(*) from resource_hourly") == [(2,)])
    finally:
        watcher.send_signal(signal.SIGTERM)
        finish(watcher)
    assert home.names("failed") == []


def test_a_file_is_not_blamed_for_a_fault_of_the_workers(home, cluster, monkeypatch):
    monkeypatch.setattr("channel.cluster.tasks.prepare", lambda *_: 1 / 0)
    home.drop("a.csv", POLL)
    home.run("--scheduler", cluster.address)

    assert home.value("select count(*) from resource_daily") == 1
