"""`channel inspect` on files that a channel did not write."""

import gzip
import re

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.harness import long_csv, polls

from channel.transform import sample


def facts(outcome):
    return dict(
        re.split("  +", line, maxsplit=1) for line in outcome.stdout.split("\n\n")[0].splitlines()
    )


def test_readings_rejects_and_counts_are_shown_and_nothing_changes(home):
    rows = [f"2025-03-01T0{n}:00:00Z,007,m,{v}" for n, v in enumerate([2**64 - 1, "NaN", "oops"])]
    path = home.drop("a.csv", long_csv(*rows, "2025-03-02T00:00:00Z,r1,m,77", *polls(3)))
    before = {p: p.stat().st_mtime_ns for p in home.path.rglob("*")}
    outcome = home.process("inspect", path)

    found = facts(outcome)
    assert found["readings"].startswith("4 (2 resources, 1 metric, 2025-03-01T00:00:00Z to")
    assert (found["no value"], found["set aside"]) == ("1", "2")
    assert found["looked at"] == "the whole file"
    assert re.search(rf"2 +2025-03-01 00:00:00\+00:00 +007 +m +{2**64 - 1}\n", outcome.stdout)
    assert re.search(r"4 +.*oops.* is not a number.*\n +5 +line 6 gives another", outcome.stdout)
    assert {p: p.stat().st_mtime_ns for p in home.path.rglob("*")} == before


def test_the_homes_rule_settles_a_refusal(home):
    path = home.drop("a.csv", long_csv("02/03/2025 11:00,r,m,1"))
    assert "[[source]]" in home.channel("inspect", path, status=3).stderr

    home.configure(
        '[channel]\ntimezone = "Europe/Paris"\n[[source]]\nmatch = "a.*"\ntime_format = "day-first"'
    )
    outcome = home.channel("inspect", path)
    assert "2025-03-02 10:00:00+00:00" in outcome.stdout
    assert "a.*" in facts(outcome)["rule"]


@pytest.mark.parametrize(
    ("rows", "word"),
    [
        ([f"2025-03-02T10:00:00Z,r,m,{n}" for n in range(2)], "clash"),
        (["2099-03-02T10:00:00Z,r,m,1"], "future"),
        ([], "no readings"),
    ],
)
def test_what_a_run_refuses_is_refused(home, rows, word):
    path = home.drop("a.csv", long_csv(*rows))

    assert word in home.channel("inspect", path, status=3).stderr
    home.run(status=3)
    assert word in home.error("a.csv")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_only_the_start_of_a_big_file_is_read(home, monkeypatch, pack):
    monkeypatch.setattr(sample, "_TEXT_BYTES", 200)
    rows = "".join(f"02/03/2025 10:{n:02d},{n}\n" for n in range(50))
    path = home.drop("edge.csv", pack(f"time,load\n{rows}13/03/2025 10:00,1\n".encode()))
    assert "--whole" in home.channel("inspect", path, status=3).stderr
    assert facts(home.channel("inspect", path, "--whole"))["readings"].startswith("51 ")

    home.configure('[[source]]\nmatch = "*"\ntime_format = "day-first"')
    outcome = home.channel("inspect", path)
    assert facts(outcome)["looked at"] == "the file's start"
    assert facts(outcome)["readings"].startswith("10 ")
    assert re.search(r" edge +load +9\n", outcome.stdout)


def test_only_the_first_rows_of_a_big_parquet_file_are_read(home, monkeypatch):
    monkeypatch.setattr(sample, "_TEXT_BYTES", 200)
    monkeypatch.setattr(sample, "_PARQUET_CELLS", 40)
    path = home.path / "edge.parquet"
    pq.write_table(pa.table({"time": 1_700_000_000 + np.arange(99), "load": np.arange(99)}), path)

    assert facts(home.channel("inspect", path))["readings"].startswith("20 ")
