"""Readings written as `timestamp, resource, metric, value`, so that they load back unchanged."""

import gzip
import io
import os
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from channel.errors import ConfigError
from channel.formats.buffers import distinct, join, matching, take, text_parts

_FORMATS = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".parquet": "parquet"}
_INSTANT = pa.timestamp("us", "UTC")


@dataclass(frozen=True)
class Output:
    format: str
    gzipped: bool

    @classmethod
    def named(cls, path: Path) -> Self:
        name = path.name.lower()
        extension = os.path.splitext(name.removesuffix(".gz"))[1]
        if extension not in _FORMATS:
            raise ConfigError(
                f"The name {path.name} does not give a format. End it in {', '.join(_FORMATS)}, "
                "or in one of those and .gz."
            )
        return cls(_FORMATS[extension], name.endswith(".gz"))

    def write(self, batches: Iterable[pa.RecordBatch], path: Path, value_type: pa.DataType) -> int:
        """Write the readings and count them. `value_type` is that of Parquet's `value`."""
        with ExitStack() as stack:
            file: io.BufferedIOBase = stack.enter_context(path.open("wb"))
            if self.gzipped:
                file = stack.enter_context(gzip.GzipFile("", "wb", 4, file, mtime=0))
            if self.format == "parquet":
                return _write_parquet(batches, file, value_type)
            if self.format == "csv":
                file.write(b"timestamp,resource,metric,value\n")
            count, lines = 0, _csv_lines if self.format == "csv" else _json_lines
            for rows in batches:
                file.write(text_parts(lines(rows))[1].data)
                count += len(rows)
            return count


def _write_parquet(
    batches: Iterable[pa.RecordBatch], file: io.BufferedIOBase, value_type: pa.DataType
) -> int:
    names = {"resource": pa.string(), "metric": pa.string()}
    schema, count = pa.schema({"timestamp": _INSTANT, **names, "value": value_type}), 0
    with pq.ParquetWriter(file, schema, compression="zstd", write_page_checksum=True) as writer:
        for rows in batches:
            value = rows["value"] if value_type == pa.float64() else digits(rows).cast(value_type)
            columns = [rows["time"].cast(_INSTANT), rows["resource"], rows["metric"], value]
            writer.write_batch(pa.record_batch(columns, schema=schema))
            count += len(rows)
    return count


def _csv_lines(rows: pa.RecordBatch) -> pa.StringArray:
    resource, metric = _each(_csv_cells, rows["resource"]), _each(_csv_cells, rows["metric"])
    return join(_each(_iso, rows["time"]), ",", resource, ",", metric, ",", digits(rows), "\n")


def _json_lines(rows: pa.RecordBatch) -> pa.StringArray:
    return join(
        *('{"timestamp":"', _each(_iso, rows["time"])),
        *('","resource":"', _each(_json_escaped, rows["resource"])),
        *('","metric":"', _each(_json_escaped, rows["metric"])),
        *('","value":', digits(rows), "}\n"),
    )


def _each(spell: Callable[[pa.Array], pa.StringArray], column: pa.Array) -> pa.StringArray:
    """Spell each distinct value once."""
    values, index = distinct(column)
    return take(spell(values), index)


def _iso(times: pa.Array) -> pa.StringArray:
    text = times.cast(pa.timestamp("us")).cast(pa.string())
    return join(pc.replace_substring(pc.replace_substring(text, ".000000", ""), " ", "T"), "Z")


def _csv_cells(names: pa.StringArray) -> pa.StringArray:
    quoted = join('"', pc.replace_substring(names, '"', '""'), '"')
    return pc.if_else(pc.match_substring_regex(names, r'[,;|"\t\r\n]'), quoted, names)


def _json_escaped(names: pa.StringArray) -> pa.StringArray:
    names = pc.replace_substring_regex(names, r'(["\\])', r"\\\1")
    for code in range(32) if matching(names, r"[\x00-\x1f]").any() else ():
        names = pc.replace_substring(names, chr(code), f"\\u{code:04x}")
    return names


def digits(rows: pa.RecordBatch | pa.Table) -> pa.StringArray:
    """Whole numbers in full, and others in the fewest digits that give the same double."""
    value, exact = rows["value"], rows["exact"]
    whole = pc.and_(pc.equal(pc.floor(value), value), pc.less(pc.abs(value), 2.0**53))
    text = pc.if_else(whole, value, None).cast(pa.int64()).cast(pa.string())
    if text.null_count:
        huge = pc.if_else(exact.cast(pa.bool_()), exact, None).cast(pa.string())
        text = pc.coalesce(text, huge, pc.if_else(whole, None, value).cast(pa.string()))
    return text
