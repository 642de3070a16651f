"""A report's query, run for ranges of resources or groups whose sorted rows are then merged."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import duckdb
import pyarrow as pa

from channel import parallel
from channel.metrics.names import names_of
from channel.metrics.scope import Scope
from channel.reporting.query import result_of
from channel.spool.home import Home
from channel.store import slices, tables
from channel.store.compaction import keys_in
from channel.store.snapshot import Snapshot
from channel.store.tables import Table
from channel.units import NEVER

# Stands in a query, in each WHERE, for the test that a row's resource or group is in the part.
IN_PART = "{in_part}"

_TESTS = {
    "names": "{} in (select unnest($names::varchar[]))",
    # These let DuckDB skip the row groups of other parts.
    "lowest": "{} >= $lowest",
    "highest": "{} <= $highest",
    "before": "{} < $before",
}


class Source(NamedTuple):
    """A table from `start` up to `end`, which are dates if its rows are timed by date."""

    table: Table
    start: int
    end: int


@dataclass(frozen=True)
class Query:
    """Each row of `sql` must come from one resource or group alone, and `order` leave no ties."""

    sql: str
    parameters: Mapping[str, Any]
    sources: Sequence[Source]  # they size the parts
    order: str  # SQL over the result's columns
    count: int | None
    names: Sequence[str] | None = None  # the only resources or groups, if not all

    @property
    def key(self) -> str:
        return self.sources[0].table.key


class Part(NamedTuple):
    """The resources or groups that pass the `_TESTS` for which it has a value."""

    names: Sequence[str] | None = None
    lowest: str | None = None
    highest: str | None = None
    before: str | None = None

    @staticmethod
    def of(names: Sequence[str] | None) -> "Part":
        return Part(names, min(names), max(names)) if names else Part(names)


def cut(store: Snapshot, query: Query) -> list[Part]:
    """Ranges with about a slice of stored rows each. Without a cluster there is only one, since
    DuckDB shares a query among this machine's cores."""
    whole = [Part.of(query.names)]
    if not parallel.cluster:
        return whole
    found = [t for table, start, end in query.sources for t in store.tiles([table], start, end - 1)]
    if query.names is not None:
        names = names_of(sorted(set(query.names)))
    else:
        names = keys_in(store.tiles([tables.RESOURCES]) if query.key == "resource" else found)
    pieces = slices.by_resource(found, Scope.between(names, end=NEVER + 1))
    if len(pieces) < 2:
        return whole
    if query.names is not None:
        return [Part.of(piece.resources.to_pylist()) for piece in pieces]
    # The ranges meet and the outer two are open, so a name that is loaded meanwhile is in one.
    edges = [piece.resources[0].as_py() for piece in pieces[1:]]
    ranges = zip([None, *edges], [*edges, None], strict=True)
    return [Part(lowest=lowest, before=before) for lowest, before in ranges]


def gather(home: Home, query: Query, parts: Sequence[Part]) -> pa.Table:
    work = partial(_rows_of, home, replace(query, names=None))  # each part has its own names
    if not parallel.cluster:
        return _merged(map(work, parts), query)  # on this thread, so that Ctrl-C stops it
    with closing(parallel.scatter(work, parts)) as arriving:
        return _merged(arriving, query)


def _rows_of(home: Home, query: Query, part: Part) -> pa.Table:
    given = {name: value for name, value in part._asdict().items() if value is not None}
    test = " and ".join(_TESTS[name].format(query.key) for name in given) or "true"
    sql = _first(query.sql.replace(IN_PART, test), query)
    if parallel.threads() == 1:  # as on a worker, where each task has one core
        sql = f"set threads = 1; {sql}"
    with result_of(home, sql, {**query.parameters, **given, "count": query.count}) as rows:
        return rows.to_arrow_table()


def _merged(arriving: Iterable[pa.Table], query: Query) -> pa.Table:
    """With a count, no more than that many rows are held from one part to the next."""
    held: list[pa.Table] = []
    for rows in arriving:
        held.append(rows)
        if query.count is not None and sum(map(len, held)) > query.count:
            held = [_as_one(held, query)]
    return _as_one(held, query)


def _as_one(held: Sequence[pa.Table], query: Query) -> pa.Table:
    if len(held) == 1:
        return held[0]
    with duckdb.connect() as connection:
        connection.execute("set enable_progress_bar = false")
        connection.register("held", pa.concat_tables(held))
        rows = connection.sql(_first("from held", query), params={"count": query.count})
        return rows.to_arrow_table().cast(held[0].schema)


def _first(sql: str, query: Query) -> str:
    return f"from ({sql}) order by {query.order} limit $count"
