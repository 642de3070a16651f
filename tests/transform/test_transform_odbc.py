"""`channel transform` on a query's result, through the SQLite ODBC driver."""

import sqlite3
import sys
from contextlib import closing
from decimal import Decimal

import pyarrow as pa
import pytest
from support.harness import long_csv

from channel.transform import odbc

T = "2025-03-02T10:00:00Z"


@pytest.fixture
def connection(tmp_path):
    pyodbc = pytest.importorskip(
        "pyodbc", reason="pyodbc or unixODBC is absent", exc_type=ImportError
    )
    if "SQLite3" not in pyodbc.drivers():
        pytest.skip("the SQLite ODBC driver (libsqliteodbc) is absent")
    with closing(sqlite3.connect(tmp_path / "nms.db")) as database, database:
        database.execute(
            "create table polls (ts timestamp, device text, octets integer, load real)"
        )
        rows = [("007", 2**63 - 1, 0.25), ("Zürich", 1.5, None)]
        database.executemany("insert into polls values ('2025-03-02 11:00:00', ?, ?, ?)", rows)
    return f"Driver=SQLite3;Database={tmp_path}/nms.db;PWD=hunter2"


def test_a_query_corrects_the_files(home, tmp_path, connection):
    path, out = tmp_path / "a.csv", tmp_path / "o.csv"
    path.write_text(long_csv(f"{T},007,load,9", f"{T},Zürich,load,3"))
    query = "--odbc", connection, "--sql", "select * from polls", "--timezone", "Europe/Paris"
    home.process("transform", path, *query, "--out", out)

    assert out.read_text() == long_csv(
        f"{T},007,load,0.25",
        f"{T},007,octets,{2**63 - 1}",
        f"{T},Zürich,load,3",
        f"{T},Zürich,octets,1.5",
    )


def test_the_connection_comes_from_the_environment(home, tmp_path, monkeypatch, connection):
    monkeypatch.setenv("CHANNEL_ODBC", connection)
    monkeypatch.setattr(odbc, "_CELLS", 1)
    sql = f"select '{T}' as time, '{2**64 - 1}' as n union all select '{T}', 'oops'"
    outcome = home.channel("transform", "--sql", sql, "--out", tmp_path / "o.csv", status=3)

    assert (tmp_path / "o.csv").read_text() == long_csv(f"{T},query,n,{2**64 - 1}")
    assert "hunter2" not in outcome.stderr + home.channel("transform", "--help").stdout


@pytest.mark.parametrize(
    ("sql", "word", "status"),
    [("select * from hunter2", "no such table", 1), ("delete from polls", "no rows", 2)],
)
def test_a_wrong_query_changes_nothing(home, tmp_path, connection, sql, word, status):
    options = "--odbc", connection, "--sql", sql, "--out", tmp_path / "o.csv"
    message = home.channel("transform", *options, status=status).stderr

    assert word in message
    assert "hunter2" not in message
    assert not (tmp_path / "o.csv").exists()
    with closing(sqlite3.connect(tmp_path / "nms.db")) as database:
        assert database.execute("select count(*) from polls").fetchall() == [(2,)]


def test_a_missing_extra_is_named(home, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyodbc", None)
    options = "--odbc", "DSN=x", "--sql", "select 1", "--out", tmp_path / "o.csv"

    assert ".[odbc]" in home.channel("transform", *options, status=2).stderr


def test_a_message_repeats_no_setting():
    query = odbc.Query("Driver=Pg; UID=ann;PWD={a;b}}c}", "")

    assert query.masked("Pg: ann cannot use 'a;b}c'") == "Pg: *** cannot use '***'"


@pytest.mark.parametrize("cells", [(1, None), (2**64 - 1, -1), (Decimal(2**64 - 1), Decimal(3))])
def test_typed_numbers_keep_their_digits(cells):
    expected = [None if cell is None else str(cell) for cell in cells]

    assert odbc._column(cells, pa.string()).to_pylist() == expected
