"""`channel query`: its tables and its formats."""

import csv
import io
import json
import re
from datetime import UTC, date, datetime

import pytest
from support.harness import long_csv, polls

from channel.reporting.query import TABLES

STATS = "count sum min max mean"
COLUMNS = {
    "readings": "timestamp resource metric value exact",
    "samples": "timestamp resource metric value",
    "resource_hourly": f"hour resource metric {STATS} increase",
    "resource_daily": f"day resource metric {STATS} increase p50 p95 p99",
    "group_hourly": f"hour group_name metric {STATS} resources p50 p95 p99",
    "group_daily": f"day group_name metric {STATS} resources p50 p95 p99",
    "violations": "threshold resource metric severity started ended samples peak",
    "files": "name rows loaded repeated replaced empty rejected",
}
INSTANT = datetime(2025, 3, 2, 10, 0, 0, 250_000, tzinfo=UTC)
NAME = 'Zürich, "a"'
SQL = """select timestamp, day, resource, value, increase
         from readings join resource_daily using (resource, metric)"""


@pytest.fixture
def one_reading(home):
    home.configure('[channel]\ntimezone = "Asia/Kolkata"\n')
    home.load(long_csv('2025-03-02T10:00:00.25Z,"Zürich, ""a""",m,1.5'))
    return home


@pytest.mark.parametrize("name", COLUMNS)
def test_an_empty_home_gives_empty_tables(home, name):
    table = home.table(f"select * from {name}")

    assert table.num_rows == 0
    assert set(COLUMNS[name].split()) <= set(table.column_names)


def test_a_table_has_the_same_columns_empty_or_not(home):
    def schemas():
        described = "select column_name, column_type from (describe {})"
        return {name: home.query(described.format(name)) for name in COLUMNS}

    empty = schemas()
    home.configure("""
        group = [{ name = "all", match = "*" }]
        threshold = [{ name = "hot", metric = "m", above = 1 }]""")
    home.load(long_csv(*polls(3)))

    assert schemas() == empty


def test_an_empty_result_is_still_valid_in_each_format(home):
    sql = "select resource, value from readings"

    assert json.loads(home.channel("query", sql, "--format", "json").stdout) == []
    assert home.channel("query", sql, "--format", "csv").stdout.split() == ["resource,value"]
    assert "resource" in home.channel("query", sql).stdout


def test_parquet(one_reading):
    assert one_reading.query(SQL) == [(INSTANT, date(2025, 3, 2), NAME, 1.5, None)]


def test_parquet_through_a_pipe(one_reading):
    output = one_reading.process("query", SQL, "--format", "parquet").output

    assert output == one_reading.channel("query", SQL, "--format", "parquet").output


def test_json(one_reading):
    [row] = json.loads(one_reading.channel("query", SQL, "--format", "json").stdout)

    assert datetime.fromisoformat(row.pop("timestamp")) == INSTANT
    assert row == {"day": "2025-03-02", "resource": NAME, "value": 1.5, "increase": None}


def test_csv(one_reading):
    [row] = csv.DictReader(io.StringIO(one_reading.channel("query", SQL, "--format", "csv").stdout))

    assert datetime.fromisoformat(row.pop("timestamp")) == INSTANT
    assert row == {"day": "2025-03-02", "resource": NAME, "value": "1.5", "increase": ""}


def test_the_default_format_is_a_table(one_reading):
    text = one_reading.channel("query", SQL).stdout

    assert text == one_reading.channel("query", SQL, "--format", "table").stdout
    for word in ("resource", NAME, "1.5", "2025-03-02"):
        assert word in text


@pytest.mark.parametrize("format", ["table", "csv", "json"])
def test_large_whole_numbers_print_exactly(home, format):
    home.load(long_csv(f"2025-03-02T10:00:00Z,r1,m,{2**64 - 1}"))
    text = home.channel("query", "select exact from readings", "--format", format).stdout

    assert str(2**64 - 1) in text.replace(",", "")


def test_table_stats_describe_the_store(home):
    home.load(long_csv(*polls(90, ["r1", "r2"])))
    stats = {next(iter(row.values())): row for row in home.table("from table_stats").to_pylist()}

    for name, rows in [("readings", 180), ("resource_hourly", 4), ("resource_daily", 2)]:
        files = list((home.store / name).glob("**/*.parquet"))
        assert stats[name]["rows"] == rows
        assert stats[name]["files"] == len(files)
        assert stats[name]["bytes"] == sum(file.stat().st_size for file in files)
    instants = {value for value in stats["readings"].values() if isinstance(value, datetime)}
    assert datetime(2025, 3, 2, 0, 0, tzinfo=UTC) in instants
    assert datetime(2025, 3, 2, 1, 29, tzinfo=UTC) in instants


@pytest.mark.parametrize("format", ["table", "csv", "json"])
@pytest.mark.parametrize("sql", ["show tables", "select table_name from information_schema.tables"])
def test_only_the_documented_tables_are_listed(home, sql, format):
    words = re.findall(r"\w+", home.channel("query", sql, "--format", format).stdout)

    assert set(words) - {"name", "table_name"} == set(TABLES)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("'nan'::double", None),
        ("chr(9) || chr(10) || chr(13) || '#é,inf'", "\t\n\r#é,inf"),
        ("[1.5, 'nan'::double, 'inf'::double, '-inf'::double]", [1.5, None, None, None]),
        ("['inf'::float]::float[1]", [None]),
        ("{'NaN': [{'b': '-inf'::float}], 'c': -1}", {"NaN": [{"b": None}], "c": -1}),
        ("map {'inf'::double: 'nan'::double}", {"inf": None}),
        ("union_value(u := 'nan'::double)", {"u": None}),
        ("'[nan, -inf]'::json", [None, None]),
        ("""{'a': '\\",NaN\\', 'b': 'inf'::double}""", {"a": '\\",NaN\\', "b": None}),
    ],
)
def test_json_has_null_for_what_is_not_finite(home, expression, expected):
    text = home.channel("query", f"select {expression} as x", "--format", "json").stdout

    assert json.loads(text, parse_constant=pytest.fail) == [{"x": expected}]


def test_json_of_many_rows(home):
    text = home.channel("query", "from range(25000)", "--format", "json").stdout

    assert json.loads(text) == [{"range": n} for n in range(25000)]


@pytest.mark.parametrize("format", ["csv", "json"])
def test_a_mistake_that_shows_late_prints_no_rows(home, format):
    sql = "select if(range > 300000, 'x', '1')::int from range(400000)"

    assert home.channel("query", sql, "--format", format, status=2).stdout == ""


def test_files_and_hours_come_in_order(home):
    names = [f"{n * 7 % 20}.csv" for n in range(20)]
    for hour, name in enumerate(names):
        home.drop(name, long_csv(*polls(1, start=60 * hour)))
    home.run()

    assert home.table("from files")["name"].to_pylist() == names
    assert [hour.hour for hour, *_ in home.query("from hours")] == list(range(20))
