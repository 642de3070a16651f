"""A finished day is packed losslessly, and late data rewrites little of it."""

import os
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from support.harness import long_csv

from channel import tuning
from channel.spool.home import Home
from channel.stages.dldr import DailyLoader

RESOURCES = [f"r{n:02d}" for n in range(16)]
READINGS = "select timestamp, resource, value from readings order by all"


@pytest.fixture(autouse=True)
def small_tiles(monkeypatch):
    monkeypatch.setattr(tuning, "TILE_ROWS", 100)


def hours(day, which=range(24)):
    return long_csv(
        *(
            f"2025-03-{day:02d}T{hour:02d}:00:00Z,{resource},m,{(day * 24 + hour + n) / 7!r}"
            for hour in which
            for n, resource in enumerate(RESOURCES)
        )
    )


def packed(home):
    return set((home.store / "readings").rglob("*_p*.parquet"))


def test_a_finished_day_is_packed_in_series_order_with_every_digit(home):
    home.load(hours(2, range(12)), "am.csv")
    home.load(hours(2, range(12, 24)), "pm.csv")
    before = home.query(READINGS)
    assert not packed(home)

    home.load(hours(3, [0]), "next.csv")

    assert home.query(READINGS)[: len(before)] == before
    tiles = [pq.ParquetFile(path).read() for path in packed(home)]
    assert sum(map(len, tiles)) == len(before)
    for tile in tiles:
        keys = list(zip(tile["resource"].to_pylist(), tile["timestamp"].to_pylist(), strict=True))
        assert keys == sorted(keys)
        assert len(keys) == 24 * len({resource for resource, _ in keys})


def test_a_late_reading_rewrites_no_packed_file_and_a_correction_only_one(home):
    home.drop("day.csv", hours(2))
    home.load(hours(3, [0]), "next.csv")
    home.load(hours(4, [0]), "later.csv")
    before = packed(home)
    assert len(before) >= 4

    home.load(long_csv("2025-03-02T10:30:00Z,r05,m,1000"), "late.csv")
    assert packed(home) == before
    home.load(long_csv("2025-03-02T11:00:00Z,r05,m,2000"), "correction.csv")
    assert len(before - packed(home)) == 1

    day = "from resource_daily where resource = 'r05' and day = '2025-03-02'"
    assert home.query(f"select count, p95, max {day}") == [(25, 1000, 2000)]


def test_a_backlog_is_packed_while_its_summaries_still_wait(home):
    loader = DailyLoader(Home(home.path), "dldr")
    for day in (2, 3):
        assert not packed(home)
        home.drop(f"{day}.csv", hours(day))
        home.run("collector", "fte", "cme", "ldr")
        loader.pack_ahead()

    assert sum(pq.read_metadata(path).num_rows for path in packed(home)) == 24 * len(RESOURCES)
    assert home.value("select count(*) from resource_daily") == 0
    home.run()
    assert home.query("select count(*), min(count) from resource_daily") == [(32, 24)]


def test_a_backlog_keeps_to_the_limit_on_used_files(home):
    home.configure('[staging]\ndone_size = "1kB"')
    loader, done = DailyLoader(Home(home.path), "dldr"), Home(home.path).trays("cme.1").done
    for day in (2, 3):
        home.drop(f"{day}.csv", hours(day))
        home.run("collector", "fte", "cme", "ldr")
        assert any(done.iterdir())
        loader.pack_ahead()

    assert not any(done.iterdir())
    home.run()
    assert home.query("select count(*), min(count) from resource_daily") == [(32, 24)]


def test_a_backlog_with_late_rows_in_every_file_is_worked_through_once(home, monkeypatch):
    monkeypatch.setattr(tuning, "BATCH_ROWS", 64)
    home.load(hours(2, [0]))
    for hour in range(1, 9):
        home.drop(f"{hour}.csv", hours(3, [hour]) + hours(2, [hour]).partition("\n")[2])
    home.run()

    assert len({path.name[:10] for path in (home.staging / "cme.1/done").iterdir()}) > 3
    assert len(list((home.staging / "ldr/done").glob("*-covered-*"))) == 2  # one from each run
    assert home.query("select sum(count) from resource_daily") == [(17 * len(RESOURCES),)]


def test_late_rows_do_not_stretch_the_tile_of_their_batch(home):
    for name, text in ("late", hours(2, [1])), ("pm", hours(2, [22, 23])), ("am", hours(3, [0])):
        home.drop(f"{name}.csv", text)
    home.run("collector", "fte", "cme")

    tiles = (pq.ParquetFile(path).read() for path in (home.store / "readings").rglob("*.parquet"))
    held = [sorted({instant.hour for instant in tile["timestamp"].to_pylist()}) for tile in tiles]
    assert sorted(held) == [[0], [1], [22, 23]]


def test_a_day_is_packed_when_the_next_readings_come_months_later(home):
    home.load(hours(2))

    home.load(long_csv("2025-08-20T00:00:00Z,r00,m,1"), "august.csv")

    assert sum(pq.read_metadata(path).num_rows for path in packed(home)) == 24 * len(RESOURCES)


def test_late_readings_of_an_old_month_are_merged(home, monkeypatch):
    monkeypatch.setattr(tuning, "MERGE_FILES", 3)
    home.load(long_csv("2025-08-20T00:00:00Z,r00,m,1"))

    for minute in range(3):
        home.load(long_csv(f"2025-03-02T10:0{minute}:00Z,r00,m,1"), f"{minute}.csv")

    (tile,) = (home.store / "readings").glob("*/month=2025-03/*")
    assert pq.read_metadata(tile).num_rows == 3


def test_a_late_reading_lists_no_earlier_month_of_results(home, monkeypatch):
    home.load(hours(2) + "2025-08-19T00:00:00Z,new,m,1\n2025-08-20T00:00:00Z,new,m,1\n")
    listed, listdir = set(), os.listdir
    monkeypatch.setattr(os, "listdir", lambda path: listed.add(Path(path)) or listdir(path))

    home.load(long_csv("2025-08-19T10:00:00Z,new,m,1"), "late.csv")

    assert home.store / "resource_hourly/month=2025-08" in listed
    assert {path.parent.name for path in listed if path.name == "month=2025-03"} <= {"marks"}
