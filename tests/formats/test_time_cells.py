"""Spellings of time, the order of day and month, and local time."""

import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from reading import HEADER, read, timed

from channel.errors import RefusedFileError
from channel.formats import content

BERLIN = "Europe/Berlin"
SPELLINGS = """\
2026-03-13T14:05:00Z|2026-03-13 14:05|2026-03-13t14:05:00z|2026-03-13T19:35:00+05:30
2026-03-13 15:05:00 +0100|2026-03-13 14:05:00 UTC|2026-03-13 15:05:00 CET|2026/3/13 14:05
2026-03-13T14:05:00.000000001Z|2026-03-13 14:05:00,000|2026-03-13 15:05:00 +0100 CET
13.03.2026 14:05|13/03/2026 14:05:00|3/13/2026 2:05 PM|3/13/26, 2:05 pm|13.03.26 14:05
13-Mar-2026 14:05|13-MAR-26 02.05.00 PM|March 13, 2026 14:05|13th March 2026 14:05
Fri, 13 Mar 2026 14:05:00 GMT|Fri Mar 13 14:05:00 UTC 2026|13/Mar/2026:09:05:00 -0500
20260313T140500Z|20260313140500|202603131405|1773410700|1773410700000|1773410700000000
1773410700000000000|1773410700.0|1.7734107000E9"""


@pytest.mark.parametrize("cell", SPELLINGS.replace("\n", "|").split("|"))
def test_spellings(tmp_path, cell):
    assert read(tmp_path, timed([cell])).times == ["2026-03-13T14:05:00Z"]


@pytest.mark.parametrize(
    "cell",
    [
        *("2026-02-29", "2026-03-13 25:00", "2026-03-13 10:00 IST", "2026-03-13 13:00 PM"),
        *("46094.5", "0", "1.77E+09", "0001-01-01T00:00:00Z", "10:00", "9" * 30, "31/31/2026"),
    ],
)
def test_what_is_no_time_is_set_aside(tmp_path, cell):
    result = read(tmp_path, timed(["2026-03-13", cell]))

    assert (len(result.rows), [reject[0] for reject in result.rejects]) == (1, [3])


@pytest.mark.parametrize("others", [[], ["", "junk", "?"]], ids=["clean", "among junk"])
@pytest.mark.parametrize(
    ("cell", "neighbour", "time"),
    [
        ("2026-03-13T14Z", "2026-03-14T00:00Z", "2026-03-13T14:00:00Z"),
        ("2026-03-13 14", "2026-03-14 00:00", "2026-03-13T14:00:00Z"),
        ("2026-03-13T14+01", "2026-03-14T00:00Z", "2026-03-13T13:00:00Z"),
        ("2026-03-13T14-05:00", "2026-03-14T00:00Z", "2026-03-13T19:00:00Z"),
        ("2026-03-13T23:00+23:00", "2026-03-14T00:00Z", "2026-03-13T00:00:00Z"),
        ("2026-03-13T14-15", "2026-03-14T00:00Z", None),
        ("0" * 12 + "1773410700", "1773446400", "2026-03-13T14:05:00Z"),
        (hex(1773410700), "1773446400", None),
    ],
)
def test_a_time_is_read_alike_beside_any_others(tmp_path, cell, neighbour, time, others):
    times = read(tmp_path, timed([cell, neighbour, *others])).times

    assert times == [*filter(None, [time]), "2026-03-14T00:00:00Z"]


@pytest.mark.parametrize("seed", range(6))
def test_times_that_come_in_runs(tmp_path, seed):
    rng, start = random.Random(seed), datetime(2026, 3, 2, tzinfo=UTC)
    polls = [start + timedelta(seconds=rng.choice([0, 1, 60, 86_400])) for _ in range(40)]
    times = [f"{at:%FT%TZ}" for at in polls for _ in range(rng.choice([1, 2, 12]))]
    times = times[:1] * 10 + times
    cells = [time.replace(":00Z", "Z") for time in times] if seed % 2 else times

    assert read(tmp_path, timed(cells)).times == times


@pytest.mark.parametrize(
    ("time_format", "cell", "time"),
    [
        ("day-first", "02/03/2026 10:00", "2026-03-02T10:00:00Z"),
        ("month-first", "02/03/2026 10:00", "2026-02-03T10:00:00Z"),
        ("year-first", "26/03/02", "2026-03-02T00:00:00Z"),
        ("%d/%m/%Y %H:%M", "02/03/2026 10:00", "2026-03-02T10:00:00Z"),
        ("%Y%m%d%H", "2026030210", "2026-03-02T10:00:00Z"),
        ("%Y.%j %T.%f%z", "2026.061 11:00:00.5+0100", "2026-03-02T10:00:00.500000Z"),
        ("epoch_ms", "1500", "1970-01-01T00:00:01.500000Z"),
    ],
)
def test_a_stated_format(tmp_path, time_format, cell, time):
    assert read(tmp_path, timed([cell]), time_format=time_format).times == [time]


@pytest.mark.parametrize("cells", [["02/03/2026"], ["13/03/26"], ["13/03/2026", "03/14/2026"]])
def test_an_order_in_doubt_needs_a_rule(tmp_path, cells):
    with pytest.raises(RefusedFileError, match='time_format = "day-first"'):
        read(tmp_path, timed(cells))


def test_the_last_row_settles_the_order_of_the_first(tmp_path, monkeypatch):
    monkeypatch.setattr(content, "BLOCK_BYTES", 100)

    assert read(tmp_path, timed(["02/03/2026"] * 40 + ["02/13/2026"])).times[0][:10] == "2026-02-03"


@pytest.mark.parametrize("zone", ["UTC", BERLIN, "Australia/Lord_Howe", "America/Santiago"])
@pytest.mark.parametrize("style", ["%Y-%m-%d %H:%M:%S", "%m/%d/%Y %I:%M:%S %p", "%d %b %Y %T%z"])
def test_random_local_times(tmp_path, zone, style):
    rng, start = random.Random(zone + style), datetime(2000, 1, 1, tzinfo=UTC)
    instants = [start + timedelta(seconds=rng.randrange(10**9)) for _ in range(300)]
    local = [instant.astimezone(ZoneInfo(zone)) for instant in instants]
    local = [t for t in local if t.replace(fold=0).utcoffset() == t.replace(fold=1).utcoffset()]
    result = read(tmp_path, timed(t.strftime(style) for t in local), zone=zone)

    assert result.times == [f"{t.astimezone(UTC):%FT%TZ}" for t in local]


@pytest.mark.parametrize("minutes", [15, 60])
@pytest.mark.parametrize("order", ["by time", "by series", "newest first"])
def test_row_order_settles_the_repeated_hour(tmp_path, monkeypatch, order, minutes):
    monkeypatch.setattr(content, "BLOCK_BYTES", 150)
    start = datetime(2025, 10, 25, 23, tzinfo=UTC)
    rows = [(start + timedelta(minutes=m), name) for m in range(0, 240, minutes) for name in "ab"]
    rows.sort(key=lambda row: row[order == "by series"], reverse=order == "newest first")
    text = "".join(f"{t.astimezone(ZoneInfo(BERLIN)):%F %T},{name},m,1\n" for t, name in rows)

    assert read(tmp_path, HEADER + text, zone=BERLIN).times == [f"{t:%FT%TZ}" for t, _ in rows]


def test_skipped_and_unsettled_local_times_are_set_aside(tmp_path):
    cells = ["2025-03-30 01:30", "2025-03-30 02:30", "2025-10-26 02:30"]
    result = read(tmp_path, timed(cells), timezone=BERLIN)

    assert result.times == ["2025-03-30T00:30:00Z"]
    assert "does not exist" in result.rejects[0][2]
    assert "occurs twice" in result.rejects[1][2]


@pytest.mark.parametrize(
    ("header", "time"), [("Time", "09:00"), ("Time (UTC)", "10:00"), ("Time (GMT+5:30)", "04:30")]
)
def test_the_header_may_state_the_zone(tmp_path, header, time):
    result = read(tmp_path, f"{header},v\n2026-03-02 10:00,1\n", zone=BERLIN)

    assert result.times == [f"2026-03-02T{time}:00Z"]


@pytest.mark.parametrize("stray", ["26-03-02T10:00:00Z", "026-03-02T10:00:00Z", "02/03/2026 10:00"])
def test_one_garbled_date_is_one_rejected_row(tmp_path, stray):
    good = "2026-03-02T10:00:00Z"
    result = read(tmp_path, timed([good, stray, good]))

    assert (result.times, [line for line, *_ in result.rejects]) == ([good, good], [3])
