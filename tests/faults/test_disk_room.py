"""A disk that is full or nearly so, and the folders that are trimmed."""

import os
import shutil
import subprocess
import time

import pytest
from support.harness import Home, long_csv, polls

TOTAL = "select sum(count) from resource_daily"


@pytest.fixture
def small(tmp_path):
    """A home on a file system of 8 MB."""
    mount = ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", tmp_path]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("this user cannot mount a tmpfs")
    yield Home(tmp_path / "home")
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def fill(home, leaving=0):
    path = home.path / "ballast"
    path.write_bytes(bytes(shutil.disk_usage(home.path).free - leaving))
    return path


def test_intake_pauses_while_later_stages_drain(small):
    small.drop("a.csv", long_csv(*polls(5)))
    small.run("collector")
    small.drop("b.csv", long_csv(*polls(5, start=5)))
    ballast = fill(small, leaving=300_000)
    assert "nearly full" in small.run(status=1).stderr
    assert (small.value(TOTAL), small.names("do")) == (5, ["b.csv"])
    ballast.unlink()
    small.run()
    assert small.value(TOTAL) == 10


@pytest.mark.parametrize("steps", range(6))
def test_a_full_disk_loses_nothing_and_still_answers(small, steps):
    small.configure('[staging]\ndone_size = "0B"\n')
    small.load(long_csv(*polls(5)))
    small.drop("b.csv", long_csv(*polls(5, start=5)))
    for component in ["collector", "fte", "cme", "fte", "ldr"][:steps]:
        small.run(component)
    ballast = fill(small)
    assert "full" in small.run(status=1).stderr
    assert small.value(TOTAL) == 5
    ballast.unlink()
    small.run()
    assert (small.value(TOTAL), small.names("failed")) == (10, [])


def test_a_full_disk_takes_room_from_the_inner_done_folders(small):
    small.load(long_csv(*polls(5)))
    small.drop("b.csv", long_csv(*polls(5, start=5)))
    small.run("collector")
    (small.staging / "alerter" / "done" / "old.jsonl").write_bytes(bytes(2_000_000))
    fill(small)
    small.run()
    assert small.value(TOTAL) == 10


def test_the_reserve_is_a_setting(home):
    home.configure('[staging]\nreserve = "900000TB"\n')
    assert "reserve" in home.load(long_csv(*polls(5)), status=1).stderr
    home.configure('[staging]\nreserve = "lots"\n')
    assert "500MB" in home.run(status=2).stderr
    home.configure('[staging]\nreserve = "1MiB"\n')
    home.run()
    assert home.value(TOTAL) == 5


def test_only_inner_done_folders_are_trimmed_by_age(home):
    home.load(long_csv(*polls(5)))
    (home.staging / "alerter" / "done" / "old.jsonl").write_text("{}\n")
    for path in home.staging.glob("**/done/*"):
        os.utime(path, (time.time() - 3 * 86_400,) * 2)
    home.load(long_csv(*polls(5, start=5)), "new.csv")
    assert {name[:10] for name in home.names("ldr/done")} == {"0000000002"}
    assert home.names("alerter/done") == []
    assert home.names("done") == ["data.csv", "new.csv"]
    assert home.value(TOTAL) == 10
