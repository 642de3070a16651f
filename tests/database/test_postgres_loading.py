"""A real PostgreSQL ends up with the store's tables, whatever happens on the way."""

import io
import secrets
import sys
import time
from collections import Counter
from contextlib import closing

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cluster import Cluster, programs
from support.harness import long_csv, python_rows
from support.servers import Proxy

from channel import tuning
from channel.database import encoding, swaps
from channel.database.mirror import TABLES, Mirror
from channel.plan import database as entries
from channel.spool.home import Home
from channel.stages.database import DatabaseLoader

pytest.importorskip("psycopg", reason="the postgres extra is not installed")
pytestmark = pytest.mark.skipif(not programs(), reason="PostgreSQL's server is not installed")

CONF = """
[[metric]]
match = "octets"
kind = "counter"
[[group]]
name = "all"
match = "*"
[[threshold]]
name = "hot"
metric = "load"
above = 90
[[database]]
name = "pg"
url_env = "TEST_DATABASE"
"""


@pytest.fixture(scope="module")
def cluster():
    with Cluster() as cluster:
        yield cluster


@pytest.fixture
def server(cluster, home, monkeypatch):
    cluster.start()
    cluster.sql("drop schema if exists channel cascade")
    monkeypatch.setenv("TEST_DATABASE", cluster.url())
    home.configure(CONF)
    return cluster


@pytest.fixture
def loader(home, server):
    with closing(DatabaseLoader(Home(home.path), "dldr.pg")) as loader:
        yield loader


def day(number, load=95):
    return long_csv(
        *(
            f"2025-03-{number:02d}T{hour:02d}:30:00Z,{resource},{metric},{value}"
            for hour in (1, 2, 3)
            for resource in ("r1", "r2")
            for metric, value in (("load", load + hour / 3), ("octets", 1000 * number + hour))
        )
    )


def store_only(home, monkeypatch, content):
    with monkeypatch.context() as patch:
        patch.setattr(DatabaseLoader, "work", lambda _: False)
        home.load(content)


def assert_equal(home, server, names=TABLES):
    with server.connect() as link:
        for name in names:
            stored = home.table(f"from {name}")
            cursor = link.execute(f"select * from channel.{name}")
            assert [column.name for column in cursor.description] == [*stored.column_names, "tile"]
            assert Counter(row[:-1] for row in cursor) == Counter(python_rows(stored)), name


def assert_no_doubles(server):
    for name, time_column in (("resource_hourly", "hour"), ("violations", "started")):
        keys = f"resource, metric, {time_column}"
        assert not server.sql(
            f"select {keys} from channel.{name} group by {keys} having count(*) > 1"
        )


def test_every_table_that_can_be_asked_for_can_be_loaded():
    assert set(entries.TABLES) == set(TABLES)


def test_late_data_compaction_and_retention(home, server, monkeypatch):
    monkeypatch.setattr(tuning, "MERGE_FILES", 2)
    home.load(day(3))
    assert all(server.sql(f"select 1 from channel.{name}") for name in TABLES)
    assert_equal(home, server)
    home.load(day(5))
    home.load(day(4, load=10))
    home.load(day(3, load=20))
    assert_equal(home, server)
    home.configure(CONF + '[retention]\nresource_hourly = "1d"\n')
    home.load(day(9))
    assert server.sql("select count(*) from channel.resource_hourly") == [(12,)]
    assert_equal(home, server)


@pytest.mark.parametrize("most", [1, 10_000])
def test_small_steps_never_show_a_row_twice(home, server, loader, monkeypatch, most):
    monkeypatch.setattr(tuning, "TILE_ROWS", 16)
    monkeypatch.setattr(swaps, "STEP_ROWS", 1)
    monkeypatch.setattr(swaps, "SWAP_ROWS", most)
    home.configure(CONF + 'tables = ["resource_hourly", "violations"]')
    home.load(day(3))
    store_only(home, monkeypatch, day(3, load=96) + day(4, load=1).partition("\n")[2])
    counts = []
    while loader.step():
        assert_no_doubles(server)
        counts += server.sql("select count(*) from channel.resource_hourly")[0]
    assert len(counts) >= 2
    assert (min(counts) >= 10) == (most > 1), "only a swap that is too big leaves a gap"
    assert_equal(home, server, ["resource_hourly", "violations"])
    assert server.sql("select to_regclass('channel.ewma_day')") == [(None,)]


def test_a_kill_in_mid_load_changes_nothing(home, server, monkeypatch):
    home.load(day(3))
    everything = "select * from channel.resource_hourly order by 1, 2, 3"
    before = server.sql(everything)
    store_only(home, monkeypatch, day(3, load=7))
    for table in ("resource_daily", "ewma_year"):
        with server.connect() as link, link.transaction():
            link.execute(f"lock channel.{table} in share mode")
            with home.start("run", "dldr.pg") as process:
                deadline = time.monotonic() + 60
                while not server.sql("select 1 from pg_locks where not granted"):
                    assert time.monotonic() < deadline and process.poll() is None
                process.kill()
        assert server.sql(everything) == before
    home.run()
    assert_equal(home, server)


def test_a_database_that_is_down_delays_only_itself(home, server, loader, monkeypatch):
    home.load(day(3))
    assert not loader.step()
    server.stop()
    outcome = home.load(day(4))
    assert outcome.stderr.count("will be tried again") == 1
    assert server.password not in outcome.stderr
    assert home.value("select count(distinct day) from resource_daily") == 2
    server.start()
    assert loader.step() and loader.trouble is None  # its connection is from before the restart
    assert_equal(home, server)


def test_a_server_that_hangs_is_left_and_a_slow_one_is_awaited(home, server, loader, monkeypatch):
    monkeypatch.setattr("channel.database.session.PATIENCE", 2.0)
    monkeypatch.setattr("channel.stages.database._FIRST_RETRY", 0.0)
    said = []
    loader.say = said.append
    store_only(home, monkeypatch, day(3))
    load = Mirror.load
    with Proxy(server.port) as proxy:
        monkeypatch.setenv("TEST_DATABASE", server.url(proxy.port))

        def stalling(mirror, *arguments):
            proxy.stalled = True
            load(mirror, *arguments)

        monkeypatch.setattr(Mirror, "load", stalling)
        started = time.monotonic()
        assert not loader.step()
        assert time.monotonic() - started < 60
        assert loader.trouble == "the server has stopped answering"

        def slow(mirror, *arguments):
            monkeypatch.setattr(Mirror, "load", load)
            mirror._session.run("select pg_sleep(3)")
            load(mirror, *arguments)

        proxy.mend()
        monkeypatch.setattr(Mirror, "load", slow)
        server.sql(
            "select pg_terminate_backend(pid, 60000) from pg_locks where locktype = 'advisory'"
        )
        assert loader.step() and loader.trouble is None
    assert len(said) == 2
    assert_equal(home, server)


def test_an_idle_step_leaves_the_database_alone(home, server, loader, monkeypatch):
    home.load(day(3))
    with Proxy(server.port) as proxy:
        monkeypatch.setenv("TEST_DATABASE", server.url(proxy.port))
        assert not loader.step()
        carried = proxy.carried
        assert not loader.step()
        assert proxy.carried == carried > 0


@pytest.mark.parametrize(
    "damage",
    [
        "truncate channel.resource_hourly; drop table channel.violations",
        "drop table channel.channel_tiles",
        "drop schema channel cascade",
    ],
)
def test_an_emptied_database_is_filled_again(home, server, damage):
    home.load(day(3))
    server.sql(damage)
    home.run()
    assert_equal(home, server)


def test_a_table_of_someone_elses_is_left_alone(home, server):
    server.sql("create schema channel; create table channel.violations as select 7 as tile")
    assert "channel.violations is there already" in home.load(day(3)).stderr
    assert server.sql("select * from channel.violations") == [(7,)]


def test_awkward_names(home, server):
    long = secrets.token_hex(300) + "é" * 2000
    plain = ["q\"\\N\t'; --", "%s 東京"]
    names = [*plain, "a\0b", long + "1", long + "2"]
    times, ones = ["2025-03-03T00:00:00Z"] * 5, [1.0] * 5
    content = io.BytesIO()
    rows = pa.table({"timestamp": times, "resource": names, "metric": names, "value": ones})
    pq.write_table(rows, content)
    home.configure(CONF.replace('"all"', r'"a\u0000ll"'))
    home.load(content.getvalue(), "names.parquet")
    assert server.sql("select distinct group_name from channel.group_hourly") == [("a␀ll",)]
    found = server.sql("select resource, metric from channel.resource_hourly")
    assert all(resource == metric for resource, metric in found)
    loaded = {resource for resource, _ in found}
    cut = loaded - {*plain, "a b"}  # the readers make a space of NUL
    assert (len(loaded), len(cut)) == (5, 2)
    assert all(n[:700] == long[:700] and len(n.encode()) <= encoding.LONGEST_NAME for n in cut)


@pytest.mark.parametrize("password", ["hunter%zz", "a@hunter", "hunter/2", "hunter"])
def test_a_password_is_never_shown(home, server, monkeypatch, password):
    monkeypatch.setenv("TEST_DATABASE", server.url().replace(server.password, password))
    said = home.load(day(3)).stderr
    assert "will be tried again" in said
    assert "hunter" not in said


def test_what_is_missing_is_named(home, server, monkeypatch):
    monkeypatch.setitem(sys.modules, "channel.database.session", None)
    assert "pip install '.[postgres]'" in home.load(day(3)).stderr
    monkeypatch.delenv("TEST_DATABASE")
    assert "TEST_DATABASE is not set" in home.run().stderr
