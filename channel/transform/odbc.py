"""The result of an ODBC query, saved as Parquet so that it is read like any other table."""

import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime
from importlib import import_module
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from channel.errors import ChannelError, ConfigError, missing_extra

_CELLS = 1 << 18  # fetched at once
# Other types go as text, which keeps every digit of an integer or a decimal.
_TYPES = {float: pa.float64(), bool: pa.bool_(), datetime: pa.timestamp("us")}
_SETTING = re.compile(r"([^=;]+)=\s*(?:\{((?:[^}]|\}\})*)\}|([^;]*))")
# The codes of ODBC's types for numbers, dates and times.
_NOT_TEXT = (-7, -6, -5, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 91, 92, 93)


@dataclass(frozen=True)
class Query:
    connection: str = field(repr=False)
    sql: str

    def save(self, path: Path) -> None:
        """Run the query in a transaction that is never committed."""
        try:
            pyodbc = import_module("pyodbc")
        except ImportError as error:
            raise ConfigError(
                missing_extra("--odbc", "odbc", error)
                + " It also needs unixODBC and the database's driver."
            ) from None
        doing = "connection"
        try:
            with closing(pyodbc.connect(self.connection, autocommit=False)) as connection:
                doing = "query"
                # SQLite's columns have no fixed type. Its driver guesses one and cuts values to
                # fit, integers to 32 bits, so the values are taken as text.
                untyped = connection.getinfo(pyodbc.SQL_DBMS_NAME) == "SQLite"
                for code in _NOT_TEXT if untyped else ():
                    connection.add_output_converter(code, _decoded)
                _fetch(connection.cursor().execute(self.sql), path)
        except (pyodbc.Error, UnicodeError) as error:
            cause = error.args[-1] if isinstance(error, pyodbc.Error) else type(error).__name__
            raise ChannelError(f"The ODBC {doing} failed: {self.masked(str(cause))}") from None

    def masked(self, message: str) -> str:
        """A driver's message, less what it repeats of the connection string."""
        hidden = {self.connection}
        for key, braced, plain in _SETTING.findall(self.connection):
            if key.strip().lower() != "driver":
                hidden |= {braced, braced.replace("}}", "}"), plain.strip()}
        for text in sorted(filter(None, hidden), key=len, reverse=True):
            message = re.sub(rf"(?<!\w){re.escape(text)}(?!\w)", "***", message)
        return message


def _decoded(cell: bytes | None) -> str | None:
    return None if cell is None else cell.decode(errors="replace")


def _fetch(cursor: Any, path: Path) -> None:
    while cursor.description is None:
        if not cursor.nextset():
            raise ConfigError("That statement gives no rows. Give a query, such as SELECT.")
    schema = pa.schema([(c[0], _TYPES.get(c[1], pa.string())) for c in cursor.description])
    with pq.ParquetWriter(path, schema) as writer:
        while rows := cursor.fetchmany(max(_CELLS // len(schema), 1)):
            columns = map(_column, zip(*rows, strict=True), schema.types)
            writer.write_batch(pa.record_batch(list(columns), schema=schema))


def _column(cells: Sequence[object], kind: pa.DataType) -> pa.Array:
    try:
        return pa.array(cells, kind)
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        pass
    try:
        return pa.array(cells).cast(kind)
    except (pa.ArrowException, OverflowError):
        return pa.array([None if cell is None else str(cell) for cell in cells]).cast(kind)
