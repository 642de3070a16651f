"""Check a home's tables against the reference's, and name the first rows that differ."""

from collections import Counter

import duckdb
import pyarrow.parquet as pq

from support.harness import python_rows
from support.reference.aggregates import LENGTHS, time_column
from support.reference.history import TIERS

# The columns that tell one row of a table from another.
KEYS = {
    "readings": ("timestamp", "resource", "metric"),
    "samples": ("timestamp", "resource", "metric"),
    **dict.fromkeys([*TIERS, "last_hour"], ("timestamp", "resource", "metric")),
    **{
        f"{owner}_{suffix}": (time_column(length), name, "metric")
        for owner, name in [("resource", "resource"), ("group", "group_name")]
        for suffix, length in LENGTHS.items()
    },
    "violations": ("threshold", "resource", "metric", "started"),
    "files": ("name",),
}
SHOWN = 5


def as_dicts(table):
    return [dict(zip(table.column_names, row, strict=True)) for row in python_rows(table)]


def differences(name, found, expected):
    """What is wrong with a table's rows. Columns that the reference lacks are not looked at."""

    def key(row):
        return tuple(row[column] for column in KEYS[name])

    def label(key):
        return f"{name} ({', '.join(map(str, key))})"

    times = Counter(map(key, found))
    found, expected = {key(r): r for r in found}, {key(r): r for r in expected}
    return [
        *(f"{label(k)}: appears {n} times" for k, n in times.items() if n > 1),
        *(f"{label(k)}: missing" for k in expected if k not in found),
        *(f"{label(k)}: should not exist" for k in found if k not in expected),
        *(
            f"{label(k)}: {column} is {found[k][column]!r}, expected {value!r}"
            for k, row in expected.items()
            if k in found
            for column, value in row.items()
            if value != found[k][column]
        ),
    ]


def assert_tables(home, reference):
    """Every table that `channel query` gives equals the reference's."""
    assert_rows(home, reference.tables())


def assert_rows(home, tables, chosen=lambda name, row: True):
    """The home's tables equal these, as far as the chosen rows go."""
    problems = []
    for name, expected in tables.items():
        sides = as_dicts(home.table(f"select * from {name}")), expected
        found, expected = ([row for row in rows if chosen(name, row)] for rows in sides)
        problems += differences(name, found, expected)[:SHOWN]
    assert not problems, "\n".join(problems)


def assert_plain_store(home, reference):
    """Readers that know nothing of the channel see each row once in the store's files."""
    tables = reference.tables()
    for name in ("readings", "resource_hourly"):
        files = sorted(str(path) for path in (home.store / name).glob("**/*.parquet"))
        assert sum(pq.read_table(file).num_rows for file in files) == len(tables[name]), name
        if files:
            with duckdb.connect() as database:
                sql = "select * from read_parquet(?, union_by_name = true)"
                table = database.sql(sql, params=[files]).to_arrow_table()
            problems = differences(name, as_dicts(table), tables[name])[:SHOWN]
            assert not problems, "\n".join(problems)
