"""A query's rows as a file."""

import re
import shutil
import sys
import tempfile
from pathlib import Path

import duckdb
import pyarrow as pa

_SHOWN_AS_TEXT = ("date", "time", "interval", "list", "array", "struct", "map")
_NOT_FINITE = re.compile(r"[:,\[]\s*-?(?:nan|inf)", re.IGNORECASE)
_STRING_OR_NOT_FINITE = re.compile(r'("(?:[^"\\]|\\.)*+")|-?(?:nan|inf(?:inity)?)', re.IGNORECASE)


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
    elif file_format == "csv":
        _readable(rows, file_format).write_csv(str(path), header=True)
    else:
        _save_json(_readable(rows, file_format), path)


def _save_json(rows: duckdb.DuckDBPyRelation, path: Path) -> None:
    """Not by COPY, which needs the rows as a view, and `show tables` would list that."""
    with tempfile.TemporaryDirectory() as folder:
        lines = Path(folder, "objects")
        objects = rows.project("to_json(struct_pack(*columns(*)))")
        objects.write_csv(str(lines), header=False, sep="\t", quotechar="", escapechar="")
        with lines.open(encoding="utf-8") as source, path.open("w", encoding="utf-8") as file:
            file.write("[\n\t")
            between = ""
            while block := source.read(1 << 20) + source.readline():
                file.write(between + _finite(block[:-1]).replace("\n", ",\n\t"))
                between = ",\n\t"
            file.write("\n]\n")


def _finite(text: str) -> str:
    """JSON has no NaN or infinity, so they are null, however deep they lie."""
    if not _NOT_FINITE.search(text):
        return text
    return _STRING_OR_NOT_FINITE.sub(lambda found: found[1] or "null", text)


def for_display(rows: duckdb.DuckDBPyRelation) -> pa.Table:
    """Times, intervals and nested values as DuckDB spells them: Python cannot hold them all."""
    return _readable(rows, "table").to_arrow_table()


def _readable(rows: duckdb.DuckDBPyRelation, file_format: str) -> duckdb.DuckDBPyRelation:
    """Instants as ISO 8601 in the channel's zone."""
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
        columns.append(f'{column} as "{name.replace(chr(34), chr(34) * 2)}"')
    return rows.project(", ".join(columns))
