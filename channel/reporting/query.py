"""SQL over the store, with embedded DuckDB."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from channel.errors import ChannelError, ConfigError
from channel.plan.model import Plan
from channel.reporting.completeness import hours_sql, sources_of
from channel.reporting.statistics import table_stats
from channel.reporting.views import VIEWS
from channel.spool.commit import observe
from channel.spool.home import Home
from channel.store import plans
from channel.store.snapshot import Snapshot
from channel.store.tables import SAMPLES, Table
from channel.store.tiles import Tile
from channel.units import HOUR, iso, now

TABLES = (*VIEWS, "last_hour", "hours", "table_stats")

_SQL_TYPES = {
    "timestamp[us, tz=UTC]": "timestamptz",
    "date32[day]": "date",
    "int64": "bigint",
    "uint64": "ubigint",
    "string": "varchar",
}


def query(home: Path, sql: str) -> pa.Table:
    with result_of(Home(home), sql) as rows:
        return rows.to_arrow_table()


@contextmanager
def result_of(
    home: Home, sql: str, parameters: Mapping[str, Any] | None = None
) -> Iterator[duckdb.DuckDBPyRelation]:
    """The rows of a query on the store as it stands at one moment, however long it is read for."""
    words = set(re.findall(r"\w+", sql.lower()))
    wanted = [name for name in TABLES if name in words] or list(TABLES)
    views = {name: VIEWS[name] for name in wanted if name in VIEWS}
    if "last_hour" in wanted:
        views["samples"] = VIEWS["samples"]
    if "hours" in wanted:
        views["resource_hourly"] = VIEWS["resource_hourly"]

    def look() -> tuple[dict[Table, list[Tile]], dict[str, pa.Table]]:
        snapshot = Snapshot(home)
        sources = {table for view in views.values() for table in view.sources}
        opened = {
            table: [tile for tile in snapshot.listed(table) if tile.file] for table in sources
        }
        small = {"table_stats": table_stats(snapshot)} if "table_stats" in wanted else {}
        return opened, small | ({"hours": sources_of(home, plan)} if "hours" in wanted else {})

    plan = plans.current(home)
    opened, small = observe(home, look)
    scans = {table.name: _scan(table, tiles) for table, tiles in opened.items()}
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        try:
            connection.execute(
                f"set TimeZone = {_quoted(plan.timezone)}; set enable_progress_bar = false"
            )
            for name, view in views.items():
                connection.execute(f"create view {name} as {view.sql.format_map(scans)}")
            if "last_hour" in wanted:
                connection.execute(f"create view last_hour as {_last_hour(plan, opened)}")
            if "table_stats" in wanted:
                connection.register("table_stats", small["table_stats"])
            if "hours" in wanted:
                _create_hours(connection, plan, small["hours"])
            rows = connection.sql(sql, params=parameters)
            if rows is None:
                raise ConfigError("That statement gives no rows. Give a query, such as SELECT.")
            yield rows
        except duckdb.CatalogException as error:
            raise ConfigError(f"{error}\n\nThe tables are: {', '.join(TABLES)}.") from error
        except (duckdb.ProgrammingError, duckdb.DataError, duckdb.NotSupportedError) as error:
            raise ConfigError(_with_paths(str(error), opened)) from error
        except duckdb.Error as error:
            raise ChannelError(_with_paths(str(error), opened)) from error


def _create_hours(connection: duckdb.DuckDBPyConnection, plan: Plan, sources: pa.Table) -> None:
    """The sources are kept in a variable, since a table of them would be listed with the rest."""
    connection.register("_sources", sources)
    connection.execute("set variable _sources = (select list(_sources) from _sources)")
    connection.unregister("_sources")
    connection.execute(
        f"""create view hours as
            with _sources as (select unnest(getvariable('_sources'), recursive := true))
            from ({hours_sql(plan)}) order by hour"""
    )


def _last_hour(plan: Plan, opened: dict[Table, list[Tile]]) -> str:
    newest = max((tile.last for table in SAMPLES for tile in opened[table]), default=0)
    since = _quoted(iso(min(newest, now()) - HOUR))
    globs = ((_quoted(glob), _quoted(glob.replace("\\", "\\\\"))) for glob in plan.history)
    kept = [f"metric = {name} or metric glob {glob}" for name, glob in globs]
    return (
        f"from samples where timestamp > timestamptz {since} and ({' or '.join(kept) or 'false'})"
    )


def _scan(table: Table, tiles: list[Tile]) -> str:
    """DuckDB is given open files, not paths, which a commit could remove while it reads."""
    if tiles:
        files = ", ".join(f"'{_handle(tile)}'" for tile in tiles)
        return f"read_parquet([{files}], hive_partitioning = false)"
    names = [table.key, "metric"] if table.has_metric else [table.key]
    fields = [table.time, *(pa.field(name, pa.string()) for name in names), *table.columns]
    nulls = (f'null::{_SQL_TYPES.get(str(f.type), f.type)} as "{f.name}"' for f in fields)
    return f"(select {', '.join(nulls)} where false)"


def _handle(tile: Tile) -> str:
    return f"/dev/fd/{tile.file.fileno()}"


def _with_paths(message: str, opened: dict[Table, list[Tile]]) -> str:
    paths = {_handle(tile): str(tile.path) for tiles in opened.values() for tile in tiles}
    return re.sub(r"/dev/fd/\d+", lambda match: paths.get(match[0], match[0]), message)


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
