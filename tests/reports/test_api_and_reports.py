"""The Python API, and the reports and exports that are made with it."""

import json
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from reports import small_network
from reports.small_network import ODD
from support.harness import Home, python_rows

from channel import tuning
from channel.api import Channel
from channel.errors import ChannelError, ConfigError
from channel.reports import export, write_csv

DAY = {"start": "2026-03-03", "end": "2026-03-04"}
DAY_OPTIONS = "--from", "2026-03-03", "--to", "2026-03-04"
MIDNIGHT = datetime(2026, 3, 2, 23, tzinfo=UTC)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return small_network.load(Home(tmp_path_factory.mktemp("network")))


@pytest.fixture
def channel(home):
    return Channel(home.path)


def report(home, *arguments):
    return home.channel("report", *arguments, "--format", "csv").stdout.splitlines()[1:]


@pytest.mark.parametrize(
    ("start", "grain", "rows"),
    [
        ("2026-03-04", b"sample", 48),
        ("2026-02-20", b"hour", 72),
        ("2025-03-05", b"day", 3),
        ("2020-01-01", b"week", 1),
        ("2000-01-01", b"month", 1),
    ],
)
def test_the_tier_suits_the_range(channel, start, grain, rows):
    table = channel.series("load", resource="a", start=start, end="2026-03-05")

    assert (table.schema.metadata[b"grain"], len(table)) == (grain, rows)
    assert max(table["max"].to_pylist()) == 23


def test_days_are_in_the_channels_zone(channel):
    table = channel.series("load", group="site=ams", grain="day", **DAY)

    assert python_rows(table) == [(MIDNIGHT, 48, 0, 23, 11.5)]


def test_top(channel):
    def ranked(**options):
        month = {"start": "2026-03-01", "end": "2026-04-01"}
        return [row[:2] for row in python_rows(channel.top("load", **month | options))]

    assert ranked() == [("a", 11.5), ("b", 5), (ODD, -1)]
    assert ranked(lowest=True, count=1) == [(ODD, -1)]
    assert ranked(by="p95", group="site=ams", **DAY) == [("a", 22)]
    assert ranked(by="max", of_groups=True) == [("site=ams", 23), ("site=fra", 5)]
    assert ranked(start="2026-03-03T01:00", end="2026-03-03T03:00") == [("b", 5), ("a", 1.5)]
    with pytest.raises(ConfigError, match="whole day"):
        ranked(by="p95", start="2026-03-03")


def test_top_over_hours_and_whole_days_counts_each_sample_once(channel):
    span = {"start": "2026-03-02T22:00", "end": "2026-03-04T02:00", "by": "sum"}

    assert [row[:3] for row in python_rows(channel.top("load", **span))] == [
        ("a", 2 * (22 + 23 + sum(range(24)) + 1), 56),
        ("b", 280, 56),
        (ODD, -4, 4),
    ]
    assert channel.top("load", of_groups=True, **span)["count"].to_pylist() == [60, 56]


def test_members_and_violations(channel):
    assert python_rows(channel.members("site=ams")) == [("a", None, None), ("b", None, MIDNIGHT)]
    assert channel.members("site=ams", **DAY)["resource"].to_pylist() == ["a"]
    assert [len(channel.violations(is_open=flag)) for flag in (None, True, False)] == [3, 1, 2]
    assert channel.violations(**DAY)["seconds"].to_pylist() == [7200]
    assert not len(channel.violations(resource="' or true --"))


def test_the_top_report_keeps_a_name_as_text(home):
    options = "top", "--metric", "load", "--month", "2026-03", "--lowest", "--count", 1

    assert report(home, *options) == [f"'{ODD},-1,48,-1,-1,-1"]
    assert report(home, *options, "--exact-names") == [f"{ODD},-1,48,-1,-1,-1"]
    [row] = json.loads(home.channel("report", *options, "--format", "json").stdout)
    assert row["resource"] == ODD


def test_the_busy_hour_report(home):
    assert report(home, "busy-hour", "--metric", "load", *DAY_OPTIONS) == [
        "a,load,2026-03-03T23:00:00+01:00,23,23",
        "b,load,2026-03-03T00:00:00+01:00,5,5",
    ]
    assert report(home, "busy-hour", "--group", "site=ams", "--daily", *DAY_OPTIONS) == [
        "2026-03-03,site=ams,load,2026-03-03T23:00:00+01:00,23,23"
    ]


def test_the_violations_report_counts_only_the_time_in_range(home):
    [row] = report(home, "violations", "--from", "2026-03-03T23:00", "--group", "site=ams")

    assert row.startswith("hot,warning,a,load,2,1,9000,23,")
    assert report(home, "violations", "--resource", "b") == []


def test_the_completeness_report_lists_silent_series(home):
    assert report(home, "completeness", *DAY_OPTIONS) == [
        f"'{ODD},load,0,24,0,48,0",
        "a,other,0,24,0,,",
        "a,load,24,24,48,48,1",
        "b,load,24,24,48,48,1",
    ]


@pytest.mark.parametrize(
    ("options", "source"),
    [
        (["--grain", "reading"], "readings"),
        (["--grain", "sample"], "samples"),
        ([], "resource_hourly"),
        (["--grain", "day"], "resource_daily"),
        (["--grain", "week", "--of-groups"], "group_weekly"),
        (["--grain", "month", *DAY_OPTIONS], "resource_monthly"),
        (["--resource", "[ab]", "--metric", "o*"], "resource_hourly where metric = 'other'"),
        (["--last", "1h", "--grain", "sample"], "samples where timestamp >= '2026-03-04 23:00'"),
        (
            ["--group", "*fra", "--resource", "b", "--grain", "sample"],
            "samples where resource = 'b' and timestamp >= '2026-03-03'",
        ),
        (["--month", "2020-01"], "resource_hourly where false"),
    ],
)
def test_an_export_in_many_parts_equals_a_query(home, tmp_path, monkeypatch, options, source):
    monkeypatch.setattr(tuning, "SLICE_ROWS", 100)
    home.channel("export", *options, "--out", tmp_path / "x.parquet")
    table, expected = pq.read_table(tmp_path / "x.parquet"), home.table(f"from {source}")

    assert table.column_names == expected.column_names
    assert sorted(python_rows(table)) == sorted(python_rows(expected))


def test_a_delimited_export(home):
    options = "export", "--grain", "sample", "--resource", ODD, "--to", "2026-03-02T00:30"

    assert home.channel(*options, "--delimiter", ";").stdout == (
        f"timestamp;resource;metric;value\n2026-03-02T00:00:00+01:00;'{ODD};load;-1\n"
    )
    assert f"\t{ODD}\t" in home.channel(*options, "--format", "tsv", "--exact-names").stdout


def test_a_saved_export_is_written_and_uploaded(home):
    home.channel("export", "ams")
    text = (home.path / "exports/ams.csv").read_text()

    assert [line[:20] for line in text.splitlines()[1:]] == [
        "2026-03-03,a,load,48",
        "2026-03-04,a,load,48",
    ]
    assert (home.path / "sent/ams.csv").read_text() == text
    assert 'Did you mean "ams"' in home.channel("export", "amss", status=2).stderr


def test_a_failed_export_leaves_the_old_file(home, tmp_path, monkeypatch):
    def fail(part):
        raise ChannelError("The disk is gone.")

    (tmp_path / "x.csv").write_text("old")
    monkeypatch.setattr(export, "rows_of", fail)
    home.channel("export", "--out", tmp_path / "x.csv", status=1)

    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_csv_for_a_spreadsheet(tmp_path):
    names = ["+a", "-b", "@c", " =d", 'e,"f', "g;=h", None]
    write_csv(pa.table({"=x": names, "n": [-1.5] * 7, "l": [[1]] * 7}), tmp_path / "x.csv")

    assert (tmp_path / "x.csv").read_text().splitlines() == [
        "'=x,n,l",
        *(f"{c},-1.5,[1]" for c in ["'+a", "'-b", "'@c", "' =d", '"e,""f"', '"g;=h"', ""]),
    ]
