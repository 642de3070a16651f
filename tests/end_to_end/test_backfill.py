"""One big file of many months gives the same tables as a reading of it in one piece."""

import random
from datetime import UTC, datetime, timedelta

import duckdb
import pytest
from support.harness import long_csv

from channel import tuning
from channel.formats import content, delimited
from channel.store import parquet

START = datetime(2025, 1, 20, tzinfo=UTC)
SERIES = [(resource, metric) for resource in ("r1", "r2", "r3") for metric in ("m", "n")]


def backfill(rng, order):
    """Rows for 100 days, every three hours."""
    times = [START + timedelta(hours=3 * poll) for poll in range(800)]
    rows = [(time, *key, rng.randrange(1000)) for time in times for key in SERIES]
    if order == "by series":
        rows.sort(key=lambda row: row[1:3])
    elif order == "shuffled":
        rng.shuffle(rows)
    elif order == "with gaps":
        rows = [row for row in rows if rng.random() < 0.9]
    return rows


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(tuning, "BATCH_ROWS", 4000)
    monkeypatch.setattr(content, "BLOCK_BYTES", 30_000)
    monkeypatch.setattr(delimited, "_STRETCH_LINES", 510)
    monkeypatch.setattr(parquet, "_LONG_SERIES", 100)


def as_csv(rows):
    return long_csv(*(f"{time:%FT%TZ},{r},{m},{value}" for time, r, m, value in rows))


@pytest.mark.usefixtures("small_batches")
@pytest.mark.parametrize("order", ["by time", "by series", "shuffled", "with gaps"])
def test_each_month_is_a_batch_and_every_reading_is_kept(home, order):
    rows = backfill(random.Random(order), order)
    home.load(as_csv(rows))

    stored = f"'{home.path}/store/readings/*/*/*.parquet'"
    found = duckdb.sql(f"select epoch(timestamp), resource, metric, value from {stored}").fetchall()
    assert sorted(found) == sorted((time.timestamp(), *rest) for time, *rest in rows)
    assert len(list((home.staging / "cme.1/done").iterdir())) == 4
    monthly = "select month(day), sum(sum) from resource_monthly group by 1 order by 1"
    assert home.query(monthly) == [
        (month, sum(row[3] for row in rows if row[0].month == month)) for month in (1, 2, 3, 4)
    ]


@pytest.mark.usefixtures("small_batches")
def test_a_row_that_a_much_later_one_displaces_is_set_aside_by_its_line(home):
    rows = backfill(random.Random(1), "by time")
    home.drop("year.csv", as_csv([*rows, (*rows[2000][:3], -1)]))
    home.run(status=3)

    [_, reject] = (home.staging / "failed/year.csv.rejects.csv").read_text().splitlines()
    assert reject.startswith("2002,")
    assert f"line {len(rows) + 2} gives another value" in reject
    assert home.query("select min(value), count(*) from readings") == [(-1, len(rows))]
