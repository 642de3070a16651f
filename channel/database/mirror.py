"""The tables in one schema of a database, and the list of the tiles that they hold."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import xxhash

from channel import parallel
from channel.database import DatabaseError, encoding
from channel.store import tables
from channel.store.tables import Table
from channel.store.tiles import Tile

if TYPE_CHECKING:
    from channel.database.session import Session

TABLES = {
    table.name: table for table in (*tables.AGGREGATES, tables.VIOLATIONS, *tables.EWMA.values())
}
LEDGER = "channel_tiles"

# The comment on every table that the loader has created. It writes to no other.
MARK = "Loaded by channel, format 1. Keep this comment."

_TYPES = {
    tables.INSTANT: "timestamptz",
    pa.date32(): "date",
    pa.float64(): "double precision",
    pa.int64(): "bigint",
    pa.string(): 'text collate "C"',
}
_LEDGER_COLUMNS = """
    table_name text not null, tile bigint not null, file text not null, rows bigint not null,
    loaded timestamptz not null default now(), primary key (table_name, tile)
"""
_RELATIONS = """
    select c.relname, obj_description(c.oid, 'pg_class')
    from pg_namespace n left join pg_class c on c.relnamespace = n.oid and c.relname = any(%s)
    where n.nspname = %s
"""
# One look in the index for each tile, however many rows it has.
_TILES_WITH_ROWS = """
    with recursive found(tile) as (
        select min(tile) from {table}
        union all
        select (select min(tile) from {table} where tile > found.tile) from found
        where found.tile is not null
    )
    select tile from found where tile is not null
"""


def tile_id(tile: Tile) -> int:
    return _number(tile.path.name)


class Mirror:
    """Call everything inside one of the session's transactions, and `claim` first."""

    def __init__(self, session: "Session", schema: str) -> None:
        self._session = session
        self._schema = schema
        self._ledger = self._named(LEDGER)

    def claim(self, wanted: Sequence[Table]) -> None:
        """Be the schema's only loader until the transaction ends, and create what is missing."""
        run = self._session.run
        run("select pg_advisory_xact_lock(%s)", [_number(f"channel {self._schema}")])
        found = dict(run(_RELATIONS, [[LEDGER, *(table.name for table in wanted)], self._schema]))
        if foreign := sorted(name for name, comment in found.items() if name and comment != MARK):
            raise DatabaseError(
                f"{self._schema}.{foreign[0]} is there already, and channel did not create it. "
                "Choose another `schema`."
            )
        if not found:
            run(f"create schema {_quoted(self._schema)}")
        if LEDGER not in found:
            self._create(LEDGER, _LEDGER_COLUMNS)
        for table in wanted:
            if table.name not in found:
                self._create_table(table)

    def loaded(self, table: Table) -> list[Tile]:
        """The tiles that are both listed and present. What is only one of these is cleared."""
        run = self._session.run
        listed = run(f"select tile, file from {self._ledger} where table_name = %s", [table.name])
        present = {row[0] for row in run(_TILES_WITH_ROWS.format(table=self._named(table.name)))}
        named = {number: Tile.named(table, Path(), file) for number, file in listed}
        sound = {number: tile for number, tile in named.items() if tile and number in present}
        for number in (present | named.keys()) - sound.keys():
            self._delete(table, number)
        return list(sound.values())

    def delete(self, tile: Tile) -> None:
        self._delete(tile.table, tile_id(tile))

    def load(self, tile: Tile, check: Callable[[], None]) -> None:
        """`check` is called between row groups, and may raise to give up."""
        table, number = tile.table, tile_id(tile)

        def encoded(group: int) -> pa.Buffer:
            (frame,) = tile.frames([group], None)
            return encoding.rows(table, frame, number)

        def blocks() -> Iterator[object]:
            yield encoding.HEADER
            for block in ahead:
                check()
                yield block
            yield encoding.TRAILER

        names = ", ".join(_quoted(field.name) for field in encoding.fields(table))
        statement = f"copy {self._named(table.name)} ({names}, tile) from stdin (format binary)"
        with closing(parallel.stream(encoded, range(len(tile.footer.groups)))) as ahead:
            self._session.copy(statement, blocks())
        self._session.run(
            f"insert into {self._ledger} (table_name, tile, file, rows) values (%s, %s, %s, %s)",
            [table.name, number, tile.path.name, tile.rows],
        )

    def _delete(self, table: Table, number: int) -> None:
        self._session.run(f"delete from {self._named(table.name)} where tile = %s", [number])
        self._session.run(
            f"delete from {self._ledger} where table_name = %s and tile = %s", [table.name, number]
        )

    def _create_table(self, table: Table) -> None:
        columns = [
            f"{_quoted(field.name)} {_TYPES[field.type]}{'' if field.nullable else ' not null'}"
            for field in encoding.fields(table)
        ]
        self._create(table.name, ", ".join([*columns, "tile bigint not null"]))
        time = "started" if table is tables.VIOLATIONS else table.time.name
        for keys in (f"{table.key}, metric, {_quoted(time)}", "tile"):
            self._session.run(f"create index on {self._named(table.name)} ({keys})")

    def _create(self, name: str, columns: str) -> None:
        self._session.run(f"create table {self._named(name)} ({columns})")
        self._session.run(f"comment on table {self._named(name)} is '{MARK}'")

    def _named(self, name: str) -> str:
        return f"{_quoted(self._schema)}.{_quoted(name)}"


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _number(text: str) -> int:
    return xxhash.xxh3_64_intdigest(text.encode()) >> 1
