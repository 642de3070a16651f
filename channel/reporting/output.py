"""A query's rows as a file."""

import shutil
import sys
import tempfile
from pathlib import Path

import duckdb
import pyarrow as pa

_SHOWN_AS_TEXT = ("date", "time", "interval", "list", "array", "struct", "map")


def print_rows(rows: duckdb.DuckDBPyRelation, file_format: str) -> None:
    """As `save`, to standard output."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "result")
        save(rows, file_format, path)
        with path.open("rb") as file:
            shutil.copyfileobj(file, sys.stdout.buffer)
        sys.stdout.buffer.flush()


def print_json(table: pa.Table, zone: str) -> None:
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        connection.execute("set TimeZone = ?", [zone])
        print_rows(connection.from_arrow(table), "json")


def save(rows: duckdb.DuckDBPyRelation, file_format: str, path: Path) -> None:
    """Write "csv", "json" (an array of objects) or "parquet", streamed."""
    if file_format == "parquet":
        rows.write_parquet(str(path), compression="zstd")
        return
    options = "format csv, header" if file_format == "csv" else "format json, array true"
    target = str(path).replace("'", "''")
    _readable(rows, file_format).query("result", f"copy result to '{target}' ({options})")


def for_display(rows: duckdb.DuckDBPyRelation) -> pa.Table:
    """Times, intervals and nested values as DuckDB spells them: Python cannot hold them all."""
    return _readable(rows, "table").to_arrow_table()


def _readable(rows: duckdb.DuckDBPyRelation, file_format: str) -> duckdb.DuckDBPyRelation:
    """Instants as ISO 8601 in the channel's zone. JSON has no NaN or infinity, so they are null."""
    columns = []
    for position, (name, kind) in enumerate(zip(rows.columns, rows.types, strict=True), 1):
        column = f"#{position}"
        if str(kind) == "TIMESTAMP WITH TIME ZONE":
            text = f"{column}::varchar"
            if file_format != "table":
                text = f"replace({text}, ' ', 'T')"
            column = rf"regexp_replace({text}, '([+-]\d\d)$', '\1:00')"
        elif file_format == "table" and kind.id.startswith(_SHOWN_AS_TEXT):
            column = f"{column}::varchar"
        elif file_format == "json" and str(kind) in ("DOUBLE", "FLOAT"):
            column = f"if(isfinite({column}), {column}, null)"
        columns.append(f'{column} as "{name.replace(chr(34), chr(34) * 2)}"')
    return rows.project(", ".join(columns))
