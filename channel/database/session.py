"""A connection that never waits long for a server that has stopped answering."""

import os
import re
import socket
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from channel.database import DatabaseError, DroppedError

# In seconds: for a connection, for a lock, and for an answer before asking what delays it.
PATIENCE = 3.0

_PIECE = 1 << 17  # bytes sent at a time

# The last three free the locks of a loader that has been cut off.
_BEGIN = """
    begin isolation level read committed;
    select pg_backend_pid(),
           set_config('lock_timeout', '{lock_ms}', true),
           set_config('enable_seqscan', 'off', true),
           set_config('jit', 'off', true),
           set_config('statement_timeout', '15min', true),
           set_config('idle_in_transaction_session_timeout', '1min', true),
           set_config('tcp_keepalives_idle', '30', true)
"""
_BUSY = """
    select 1 from pg_stat_activity
    where pid = %s and state = 'active' and wait_event_type is distinct from 'Client'
"""


class Session:
    """Raises `DatabaseError` for whatever the server or the network does, and is then useless."""

    def __init__(self, url: str) -> None:
        self.url = url
        self._backend: int | None = None  # the server's process, during a transaction
        self._asked: float | None = None  # when the wait for the server began
        self._silent = False
        given = _parameters(url)
        self._password = str(given.get("password") or "")
        defaults = {"connect_timeout": round(PATIENCE), "application_name": "channel"}
        settings: dict[str, Any] = defaults | given | {"client_encoding": "UTF8"}
        try:
            self._link = psycopg.connect(autocommit=True, prepare_threshold=None, **settings)
        except (psycopg.Error, UnicodeError) as error:
            raise DatabaseError(self._describe(error)) from None
        if self._link.info.parameter_status("server_encoding") not in ("UTF8", "SQL_ASCII"):
            self.close()
            raise DatabaseError("the database cannot hold every name. Create it with UTF8.")

    def close(self) -> None:
        self._link.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Commits at the end. After an exception, close the session, which rolls back."""
        with self._watched():
            with self._waiting():
                begun = self._link.execute(_BEGIN.format(lock_ms=round(PATIENCE * 1000)))
                begun.nextset()
                self._backend = begun.fetchall()[0][0]
            yield
            self.run("commit")

    def run(self, statement: str, values: Sequence[object] | None = None) -> list[tuple[Any, ...]]:
        with self._waiting():
            cursor = self._link.execute(statement, values)
            return cursor.fetchall() if cursor.description is not None else []

    def copy(self, statement: str, blocks: Iterable[Any]) -> None:
        with self._waiting(), self._link.cursor() as cursor, cursor.copy(statement) as copy:
            self._asked = None  # the time that it takes to make a block is not the server's
            try:
                for block in blocks:
                    view = memoryview(block).cast("B")
                    for start in range(0, len(view), _PIECE):
                        self._asked = time.monotonic()
                        copy.write(view[start : start + _PIECE])
                    self._asked = None
            finally:
                self._asked = time.monotonic()

    @contextmanager
    def _waiting(self) -> Iterator[None]:
        self._asked = time.monotonic()
        try:
            yield
        except psycopg.Error as error:
            if self._silent:
                raise DatabaseError("the server has stopped answering") from None
            kind = DroppedError if self._link.broken else DatabaseError
            raise kind(self._describe(error)) from None
        finally:
            self._asked = None

    @contextmanager
    def _watched(self) -> Iterator[None]:
        """Cut the connection if an answer is overdue, and the server is not working on it."""
        over = threading.Event()
        line = socket.socket(fileno=os.dup(self._link.fileno()))

        def watch() -> None:
            with line:
                while not over.wait(PATIENCE / 10):
                    asked = self._asked
                    if asked is None or time.monotonic() < asked + PATIENCE:
                        continue
                    if self._is_busy():
                        over.wait(PATIENCE)
                    elif not over.wait(PATIENCE / 10) and self._asked == asked:
                        self._silent = True
                        with suppress(OSError):
                            line.shutdown(socket.SHUT_RDWR)
                        return

        threading.Thread(target=watch, name="database watch", daemon=True).start()
        try:
            yield
        finally:
            self._backend = None
            over.set()

    def _is_busy(self) -> bool:
        """Ask over a second connection, which is watched too."""
        if (backend := self._backend) is None:
            return False
        try:
            with closing(Session(self.url)) as other, other._watched():
                return bool(other.run(_BUSY, [backend]))
        except DatabaseError:
            return False

    def _describe(self, error: Exception) -> str:
        text = str(error).strip().partition("\n")[0]
        return text.replace(self._password, "***") if self._password else text


def _parameters(url: str) -> dict[str, Any]:
    """The driver's own complaints would quote the URL, or a misplaced part of its password."""
    with suppress(psycopg.Error, UnicodeError):
        given: dict[str, Any] = conninfo_to_dict(url)
        misplaced = "@" in f"{given.get('host')}{given.get('dbname')}"
        if not misplaced and re.fullmatch(r"[\d,]*", given.get("port", "")):
            return given
    raise DatabaseError(
        "the URL is not like postgresql://USER:PASSWORD@HOST:PORT/DATABASE. In a password, "
        "write @ as %40, / as %2F and % as %25."
    )
