"""A scheduler that goes away is blamed, and no file is."""

import signal

import pytest
from manager.running import until
from support.cluster import dask_cluster
from support.harness import finish, long_csv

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
