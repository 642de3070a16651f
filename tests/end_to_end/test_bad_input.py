"""Bad files and rows go to staging/failed with a reason, and the rest load."""

import gzip
from datetime import UTC, datetime, timedelta

import pytest
from support.harness import HEADER, long_csv, polls

UNLOADABLE = {
    "empty.csv": b"",
    "prose.csv": b"Dear operator,\nthe poller is down.\n",
    "binary.csv": bytes(range(256)) * 4,
    "no-times.csv": b"resource,metric,value\nr1,m,1\n",
    "bad-times.csv": long_csv("yesterday,r1,m,1", "today,r1,m,2").encode(),
    "bad-values.csv": long_csv("2025-03-02T10:00:00Z,r1,m,oops").encode(),
    "cut-short.csv.gz": gzip.compress(long_csv(*polls(500)).encode())[:40],
    "cut-short.parquet": b"PAR1" + bytes(100),
}


@pytest.mark.parametrize("name", UNLOADABLE)
def test_a_file_of_which_nothing_loads_is_refused(home, name):
    home.drop("before.csv", long_csv(*polls(2, ["before"])))
    home.drop(name, UNLOADABLE[name])
    home.drop("after.csv", long_csv(*polls(2, ["after"])))
    outcome = home.run(status=3)

    assert (home.staging / "failed" / name).read_bytes() == UNLOADABLE[name]
    assert home.error(name).strip()
    assert "Traceback" not in home.error(name)
    assert "failed" in outcome.stdout + outcome.stderr
    assert home.names("do") == []
    assert home.names("done") == ["after.csv", "before.csv"]
    assert home.value("select count(*) from readings") == 4
    assert home.query(f"select loaded from files where name = '{name}'") == [(0,)]


def test_a_refused_file_never_overwrites_another(home):
    texts = ["first nonsense\n", "second nonsense\n"]
    for text in texts:
        home.load(text, status=3)

    kept = [(home.staging / "failed" / name).read_text() for name in home.names("failed")]
    assert set(texts) <= set(kept)


@pytest.mark.parametrize(
    ("row", "telltale"),
    [
        ("2025-03-02T10:00:00Z,r1,m,oops", "oops"),
        ("2025-13-45T10:00:00Z,r1,m,1", "2025-13-45"),
        (",r1,m,777", "777"),
        ("2025-03-02T10:00:00Z,,m,777", "777"),
        ("2025-03-02T10:00:00Z,r1,,777", "777"),
        ("2025-03-02T10:00:00Z,r1,m,1,surplus", "surplus"),
        ("2025-03-02T10:00:00Z,lonely", "lonely"),
    ],
)
def test_a_bad_row_is_set_aside_with_its_line_text_and_reason(home, row, telltale):
    home.load(long_csv(*polls(5), row, *polls(5, start=5)), status=3)

    [reject] = home.rejects("data.csv")
    assert reject["line"] == "7"
    assert telltale in reject["text"]
    assert reject["reason"]
    assert home.names("done") == ["data.csv"]
    assert home.query("select rows, loaded, rejected from files") == [(11, 10, 1)]
    assert home.value("select sum(value) from readings") == 45


def test_inside_one_file_the_later_row_wins(home):
    home.load(long_csv("2025-03-02T00:03:00Z,r1,m,777", *polls(10)), status=3)

    [reject] = home.rejects("data.csv")
    assert reject["line"] == "2"
    assert "777" in reject["text"]
    assert home.query("select count, max from resource_hourly") == [(10, 9)]


def with_displaced_rows(displaced, rows):
    """A file in which that many of the rows give way to a later one."""
    losers = [f"2025-03-02T00:00:00Z,r1,m,{1000 + n}" for n in range(displaced)]
    return long_csv(*losers, *polls(rows - displaced))


def test_a_file_in_which_under_a_third_of_the_rows_clash_loads(home):
    home.load(with_displaced_rows(9, rows=30), status=3)

    assert len(home.rejects("data.csv")) == 9
    assert home.value("select count(*) from readings") == 21


def test_a_file_in_which_over_a_third_of_the_rows_clash_is_refused(home):
    home.load(with_displaced_rows(11, rows=30), status=3)

    assert "resource" in home.error("data.csv")
    assert home.names("done") == []
    assert home.value("select count(*) from readings") == 0


def test_a_reading_over_a_day_in_the_future_is_set_aside(home):
    now = datetime.now(UTC)
    rows = [f"{(now + timedelta(hours=h)).isoformat()},r1,m,{h}" for h in (-1, 0, 23, 25)]
    home.load(long_csv(*rows), status=3)

    [reject] = home.rejects("data.csv")
    assert reject["line"] == "5"
    assert "future" in reject["reason"]
    assert home.query("select value from readings order by value") == [(-1,), (0,), (23,)]


def test_input_set_aside_by_an_earlier_run_does_not_mark_the_next(home):
    home.load("nonsense\n", "bad.csv", status=3)

    assert home.run(status=None).status == 0
    assert home.load(long_csv(*polls(1)), status=None).status == 0


def test_a_header_alone_does_not_stay_waiting(home):
    home.load(HEADER, status=(0, 3))

    assert home.names("do") == []
    assert "data.csv" in home.names("done") + home.names("failed")
    assert home.value("select count(*) from readings") == 0
