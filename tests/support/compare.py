"""Check a home's tables against the reference's, and name the first rows that differ."""

from collections import Counter

import duckdb
import pyarrow.parquet as pq

from support.harness import python_rows

# The columns that tell one row of a table from another.
KEYS = {
    "readings": ("timestamp", "resource", "metric"),
    "samples": ("timestamp", "resource", "metric"),
    "resource_hourly": ("hour", "resource", "metric"),
    "resource_daily": ("day", "resource", "metric"),
    "group_hourly": ("hour", "group_name", "metric"),
    "group_daily": ("day", "group_name", "metric"),
    "violations": ("threshold", "resource", "metric", "started"),
    "files": ("name",),
}
SHOWN = 5


def differences(name, table, expected):
    """What is wrong with an Arrow table. Columns that the reference lacks are not looked at."""
    found = [dict(zip(table.column_names, row, strict=True)) for row in python_rows(table)]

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
    problems = [
        problem
        for name, expected in reference.tables().items()
        for problem in differences(name, home.table(f"select * from {name}"), expected)[:SHOWN]
    ]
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
            problems = differences(name, table, tables[name])[:SHOWN]
            assert not problems, "\n".join(problems)
