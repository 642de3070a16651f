"""The dldr's link to one PostgreSQL database, which it keeps equal to the store."""

import os
import time
from typing import TYPE_CHECKING

from channel.database import DatabaseError, DroppedError, swaps
from channel.database.mirror import TABLES, Mirror
from channel.database.swaps import Swap
from channel.errors import missing_extra
from channel.plan.database import Database
from channel.spool.commit import observe
from channel.spool.home import Home
from channel.stages.base import Stage
from channel.store import plans
from channel.store.snapshot import Snapshot
from channel.store.tables import Table
from channel.store.tiles import Tile

if TYPE_CHECKING:
    from channel.database.session import Session

# In seconds.
_FIRST_RETRY, _LAST_RETRY = 2.0, 30.0
_LOOK_EVERY = 60.0  # at a table that has not changed in the store, in case it was emptied


class _StoppedError(Exception):
    """The stage was told to stop in mid-transaction."""


class DatabaseLoader(Stage):
    """Named `dldr.NAME`. The database says what it holds, so nothing is queued or kept here."""

    def __init__(self, home: Home, name: str) -> None:
        super().__init__(home, name)
        self.trouble: str | None = None  # why the database cannot be loaded
        self._database: Database | None = None
        self._session: Session | None = None
        self._delay, self._next_try, self._next_look = _FIRST_RETRY, 0.0, 0.0
        self._equal: dict[Table, set[str]] = {}  # the tiles of tables that were found up to date
        self._served: dict[Table, float] = {}  # when each table last had a share of a step

    def work(self) -> bool:
        name = self.name.partition(".")[2]
        database = next((d for d in plans.current(self.home).databases if d.name == name), None)
        if database != self._database:
            self.close()
            self._database, self.trouble = database, None
            self._delay, self._next_try = _FIRST_RETRY, 0.0
        if database is None or time.monotonic() < self._next_try:
            return False
        if not (due := self._due(database)):
            return False
        try:
            worked = self._load_or_reconnect(database, due)
        except DatabaseError as error:
            self._note_trouble(str(error))
            return False
        except _StoppedError:
            return False
        if self.trouble:
            self.say(f"{self.name}: the database is being loaded again.")
        self.trouble, self._delay = None, _FIRST_RETRY
        return worked

    def close(self) -> None:
        session, self._session = self._session, None
        self._equal.clear()
        if session:
            session.close()

    def _due(self, database: Database) -> list[Table]:
        """The tables that may differ, with the one that has waited longest first."""
        if time.monotonic() >= self._next_look:
            self._equal.clear()
            self._next_look = time.monotonic() + _LOOK_EVERY
        wanted = [TABLES[name] for name in dict.fromkeys(database.tables or TABLES)]
        stored = observe(self.home, lambda: self._listed(wanted))
        due = [table for table in wanted if _names(stored[table]) != self._equal.get(table)]
        return sorted(due, key=lambda table: self._served.get(table, 0.0))

    def _load_or_reconnect(self, database: Database, due: list[Table]) -> bool:
        """A connection that was kept from an earlier step may be to a server since restarted."""
        kept = self._session is not None
        try:
            return self._load(database, due)
        except DroppedError:
            if not kept:
                raise
        return self._load(database, self._due(database))

    def _load(self, database: Database, due: list[Table]) -> bool:
        """One transaction."""
        session = self._session = self._session or _connect(database)
        mirror = Mirror(session, database.schema)
        try:
            with session.transaction():
                mirror.claim(due)
                loaded = {table: mirror.loaded(table) for table in due}
                stored, step = observe(self.home, lambda: self._next_step(loaded))
                for tile in step.gone:
                    self._check_running()
                    mirror.delete(tile)
                for tile in step.new:
                    mirror.load(tile, self._check_running)
        except BaseException:
            self.close()
            raise
        for table in due:
            changed = _names([tile for tile in (*step.gone, *step.new) if tile.table is table])
            if changed:
                self._served[table] = time.monotonic()
            self._equal.pop(table, None)
            if _names(loaded[table]) ^ changed == _names(stored[table]):
                self._equal[table] = _names(stored[table])
        if step.new:
            self.tally["rows copied"] += sum(tile.rows for tile in step.new)
        return bool(step)

    def _next_step(self, loaded: dict[Table, list[Tile]]) -> tuple[dict[Table, list[Tile]], Swap]:
        """The store's tiles, and what to do about them. Call this inside `observe`."""
        stored = self._listed(list(loaded))
        step = swaps.one_step(
            swap for table in loaded for swap in swaps.between(loaded[table], stored[table])
        )
        step.new = [tile for tile in step.new if tile.file]  # opened, so no commit can take them
        return stored, step

    def _listed(self, wanted: list[Table]) -> dict[Table, list[Tile]]:
        snapshot = Snapshot(self.home)
        return {table: snapshot.listed(table) for table in wanted}

    def _check_running(self) -> None:
        if self.should_stop():
            raise _StoppedError

    def _note_trouble(self, trouble: str) -> None:
        self.close()
        if self.trouble is None:
            self.say(f"{self.name}: the database is not loaded, and will be tried again: {trouble}")
        self.trouble = trouble
        self._next_try = time.monotonic() + self._delay
        self._delay = min(2 * self._delay, _LAST_RETRY)


def _connect(database: Database) -> "Session":
    url = database.url or os.environ.get(database.url_env or "", "").strip()
    if not url:
        raise DatabaseError(f"the environment variable {database.url_env} is not set.")
    try:
        from channel.database.session import Session
    except ImportError as error:
        raise DatabaseError(missing_extra("PostgreSQL", "postgres", error)) from None
    return Session(url)


def _names(tiles: list[Tile]) -> set[str]:
    return {tile.path.name for tile in tiles}
