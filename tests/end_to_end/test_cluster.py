"""The same tables from a real Dask cluster on loopback, one of whose workers is killed."""

import random
import time

import pytest
from support import compare, scenario
from support.cluster import dask_cluster
from support.harness import finish, long_csv, polls

from channel import tuning
from channel.spool import locks

pytest.importorskip("distributed", reason="the cluster extra is not installed")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with dask_cluster(tmp_path_factory.mktemp("dask"), workers=2) as running:
        yield running


@pytest.mark.parametrize("seed", [0, 1])
def test_the_tables_equal_the_reference(home, cluster, seed):
    story = scenario.generate(random.Random(seed))
    reference = story.configure(home)
    for number, file in enumerate(story.files):
        scenario.deliver(file, home, reference)
        if number == len(story.files) // 2:
            home.process("run", "--scheduler", cluster.address, status=(0, 3))
    home.process("run", "--scheduler", cluster.address, status=(0, 3))
    compare.assert_tables(home, reference)


def backlog(home):
    """Deliver a story's files. Gives the reference that has them too."""
    story = scenario.generate(random.Random(2))
    reference = story.configure(home)
    for file in story.files:
        scenario.deliver(file, home, reference)
    return reference


@pytest.mark.parametrize("stage", ["cme.1", "ldr"])
def test_a_worker_killed_in_mid_task_loses_nothing(home, cluster, stage):
    reference = backlog(home)
    cluster.add_worker()

    # While the test holds the stage's lock, the worker that has its task waits with it open.
    lock = home.staging / ".work" / f"{stage}.lock"
    with locks.exclusive(lock):
        run = home.start("run", "--scheduler", cluster.address)
        deadline = time.monotonic() + 120
        while not (victim := cluster.worker_with_open(lock)) and time.monotonic() < deadline:
            time.sleep(0.01)
        victim.kill()

    assert finish(run, status=(0, 3))
    compare.assert_tables(home, reference)


@pytest.mark.parametrize(
    "function", ["_prepare", "daily", "rewritten"], ids=["parsing", "days", "compaction"]
)
def test_a_worker_killed_with_a_file_written_aside_loses_nothing(
    home, cluster, monkeypatch, function
):
    # The run, which is in this process, cuts the tasks: several of parsing, and some of merging.
    monkeypatch.setattr(tuning, "BATCH_FILES", 3)
    monkeypatch.setattr(tuning, "MERGE_FILES", 2)
    reference = backlog(home)
    cluster.add_worker()

    with cluster.losing_a_worker_in(function):
        home.run("--scheduler", cluster.address, status=(0, 3))

    compare.assert_tables(home, reference)
    compare.assert_plain_store(home, reference)


def test_age_is_measured_from_the_newest_reading_of_any_task(home, cluster, monkeypatch):
    monkeypatch.setattr(tuning, "BATCH_FILES", 1)
    home.drop("new.csv", long_csv("2025-03-09T00:00Z,r1,m,1"))
    home.drop("old.csv", long_csv("2025-03-02T00:00Z,r2,m,1"))
    home.run("--scheduler", cluster.address)

    assert home.query("select resource from ewma_day") == [("r1",)]


@pytest.mark.parametrize(
    "command",
    [
        ["export", "--grain", "sample", "--from", "2025-03-02"],
        ["report", "billing", "--resource", "r1", "--metric", "m", "--month", "2025-03"],
    ],
)
def test_exports_and_bills_are_the_same_from_the_workers(home, cluster, command):
    home.load(long_csv(*polls(90, ["r1", "r2"])))
    here = home.process(*command).stdout
    assert "r1" in here
    assert home.process(*command, "--scheduler", cluster.address).stdout == here


def test_a_scheduler_that_cannot_be_named_is_a_clear_error(home):
    outcome = home.process("run", "--scheduler", "nonsense://here", status=1)
    assert "no Dask scheduler" in outcome.stderr
