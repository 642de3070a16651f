"""The same tables from a real Dask cluster on loopback, one of whose workers is killed."""

import gzip
import random
import time

import pyarrow.parquet as pq
import pytest
from support import compare, scenario
from support.cluster import dask_cluster
from support.harness import finish, long_csv, polls

from channel import parallel, tuning
from channel.cluster.connection import connected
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
    "function", ["prepare", "daily", "rewritten"], ids=["parsing", "days", "compaction"]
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


@pytest.mark.parametrize("packed", [False, True], ids=["plain", "gzipped"])
def test_a_backlog_is_cut_between_hours_where_the_files_show_them(
    home, cluster, monkeypatch, packed
):
    monkeypatch.setattr(tuning, "BATCH_FILES", 15)
    for poll in range(48):
        text = long_csv(f"2025-03-02T{poll // 12:02d}:{poll % 12 * 5:02d}Z,r1,m,{poll}").encode()
        home.drop(f"{poll:02d}.csv", gzip.compress(text) if packed else text)
    home.run("--scheduler", cluster.address)

    batches = sorted((home.staging / "cme.1/done").iterdir())
    sizes = [pq.read_metadata(path).num_rows for path in batches]
    assert sizes == ([15, 15, 15, 3] if packed else [12, 12, 12, 12])
    means = home.query("select mean from resource_hourly order by hour")
    assert means == [(5.5,), (17.5,), (29.5,), (41.5,)]


@pytest.mark.parametrize("resource", ["r1", "r" * 200], ids=["short", "long"])
def test_a_task_holds_a_batch_of_readings_however_long_their_lines(
    home, cluster, monkeypatch, resource
):
    monkeypatch.setattr(tuning, "BATCH_ROWS", 30)
    for hour in range(6):
        rows = (f"2025-03-02T{hour:02d}:{minute:02d}Z,{resource},m,1" for minute in range(0, 60, 5))
        home.drop(f"{hour}.csv", long_csv(*rows))
    home.run("collector", "--scheduler", cluster.address)

    batches = sorted((home.staging / "output").iterdir())
    # The first is half a batch, to put the two workers out of step.
    assert [pq.read_metadata(path).num_rows for path in batches] == [12, 24, 24, 12]


def test_the_collector_alone_does_not_wait_for_later_stages(home, cluster, monkeypatch):
    monkeypatch.setattr(tuning, "BATCH_FILES", 1)
    monkeypatch.setattr("channel.cluster.stages._PATIENCE", 1e6)
    for hour in range(8):
        home.drop(f"{hour}.csv", long_csv(f"2025-03-02T{hour:02d}:00Z,r1,m,1"))
    home.run("collector", "--scheduler", cluster.address)

    assert len(list((home.staging / "output").iterdir())) == 8


def test_a_task_that_recurses_too_deeply_gives_its_error(home, cluster):
    def endless(depth):
        return endless(depth + 1)

    with connected(cluster.address, str(home.staging.parent)):
        task = parallel.cluster.submit(endless, 0)
        assert isinstance(task.exception(timeout=60), RecursionError)


def test_the_scheduler_needs_none_of_our_code(home, cluster):
    from distributed import Client

    home.drop("a.csv", long_csv("2025-03-02T00:00Z,r1,m,1"))
    home.run("--scheduler", cluster.address)
    with Client(cluster.address, set_as_default=False) as client:
        loaded = client.run_on_scheduler(eval, "list(__import__('sys').modules)")
    assert "distributed" in loaded
    assert "channel" not in loaded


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
