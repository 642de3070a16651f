"""Errors and deaths in a step: which set a file aside, and which must not."""

import errno
import os
import signal

import pytest
from support.harness import long_csv, polls

from channel.formats import RawFile

# Run by every Python that the test starts, the workers' children too.
POISON = """
import os, signal
from channel.formats import RawFile
from channel.store.draft import Draft

def die():
    os.kill(os.getpid(), signal.SIGKILL)

read, borrow = RawFile.__iter__, Draft.borrow

def reading(self):
    return die() if self.path.name == "kills-collector.csv" else read(self)

def borrowing(self, table, path):
    tile = borrow(self, table, path)
    is_batch = table.name == "gauges" and tile.rows
    return die() if is_batch and b"kills-cme.csv" in path.read_bytes() else tile

RawFile.__iter__, Draft.borrow = reading, borrowing
"""


@pytest.fixture
def poisoned(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(POISON)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)


def fail_reading(monkeypatch, name, error, times):
    read, left = RawFile.__iter__, [error] * times

    def reading(self):
        if self.path.name == name and left:
            raise left.pop()
        return read(self)

    monkeypatch.setattr(RawFile, "__iter__", reading)


def drop_three(home, middle, then=lambda: None):
    for name, resource in (("a.csv", "a"), (middle, "b"), ("c.csv", "c")):
        home.drop(name, long_csv(*polls(2, [resource])))
        then()


def loaded(home):
    return "".join(name for (name,) in home.query("select resource from resource_daily order by 1"))


@pytest.mark.parametrize("code", [errno.EIO, errno.ESTALE, errno.EMFILE])
def test_a_passing_error_is_retried(home, monkeypatch, code):
    drop_three(home, "b.csv")
    fail_reading(monkeypatch, "b.csv", OSError(code, os.strerror(code)), 2)
    home.run()
    assert loaded(home) == "abc"


def test_a_lasting_disk_error_sets_nothing_aside(home, monkeypatch):
    drop_three(home, "b.csv")
    fail_reading(monkeypatch, "b.csv", OSError(errno.EIO, "Input/output error"), 6)
    home.run(status=1)
    assert home.names("failed") == []
    home.run()
    assert loaded(home) == "abc"


def test_a_failing_reader_refuses_one_file_until_it_is_moved_back(home, monkeypatch):
    drop_three(home, "b.csv")
    fail_reading(monkeypatch, "b.csv", IndexError("no such column"), 1)
    home.run(status=3)
    assert loaded(home) == "ac"
    assert "IndexError: no such column" in home.error("b.csv")
    (home.staging / "failed" / "b.csv").rename(home.staging / "do" / "b.csv")
    home.run()
    assert loaded(home) == "abc"
    assert home.names("failed") == []


@pytest.mark.usefixtures("poisoned")
def test_a_file_that_kills_the_collector_is_set_aside(home):
    drop_three(home, "kills-collector.csv")
    for _ in range(3):
        home.process("run", status=-signal.SIGKILL)
    home.process("run", status=3)
    assert loaded(home) == "ac"
    assert "stopped its worker 3 times" in home.error("kills-collector.csv")


@pytest.mark.usefixtures("poisoned")
def test_a_parcel_that_kills_its_cme_is_set_aside(home):
    drop_three(home, "kills-cme.csv", lambda: home.run("collector"))
    home.run("fte")
    for _ in range(3):
        home.process("run", "cme", status=-signal.SIGKILL)
    home.process("run", status=3)
    assert loaded(home) == "ac"
    [note] = home.staging.glob("failed/*.error.txt")
    assert "staging/done/kills-cme.csv" in note.read_text()


def test_any_number_of_kills_blames_no_healthy_file(home):
    home.run()
    drop_three(home, "b.csv")
    for stage in ("collector", "cme.1", "ldr", "dldr"):
        (home.staging / ".work" / f"{stage}.busy").write_text("." * 500)
    home.run()
    assert loaded(home) == "abc"
    assert home.names("failed") == []
    assert not list(home.staging.glob(".work/*.busy"))


def test_a_damaged_stored_tile_sets_nothing_aside(home):
    home.load(long_csv(*polls(2)))
    for path in home.store.glob("readings/**/*.parquet"):
        path.write_bytes(b"rubbish")
    assert "damaged" in home.load(long_csv(*polls(3)), status=1).stderr
    assert home.names("failed") == []
