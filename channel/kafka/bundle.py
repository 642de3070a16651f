"""The files that a batch of messages becomes: a bundle, and a list of what was set aside."""

import csv
import io
import tarfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from channel.kafka.messages import Fault, Message

# The collector passes over a member whose name begins with a dot.
ORIGINALS = ".messages.parquet"

_KEY = ("resource", "metric", "timestamp")
_VERSIONS = 16  # of one reading in a bundle; earlier ones are only among the originals
_SHOWN_BYTES = 2_000
_INSTANT = pa.timestamp("us", "UTC")
_MESSAGES = pa.schema(
    [
        ("topic", pa.string()),
        ("partition", pa.int32()),
        ("offset", pa.int64()),
        ("timestamp", _INSTANT),
        ("value", pa.binary()),
    ]
)


def bundle_name(source: str, number: int) -> str:
    return f"{source}/{number:012d}.tar"


def member_name(source: str, number: int) -> str:
    return f"{source}/readings.{number:02d}.parquet"


def write(path: Path, source: str, messages: Sequence[Message], readings: list[pa.Table]) -> None:
    columns = [list(column) for column in zip(*messages, strict=True)]
    with tarfile.open(path, "w", format=tarfile.USTAR_FORMAT) as archive:
        _add(archive, ORIGINALS, pa.table(columns, schema=_MESSAGES))
        for number, layer in enumerate(_layers(pa.concat_tables(readings)) if readings else (), 1):
            _add(archive, member_name(source, number), _long(layer))


def listed(faults: Sequence[Fault]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["topic", "partition", "offset", "line", "text", "reason"])
    for message, line, content, reason in faults:
        shown = content[:_SHOWN_BYTES].decode(errors="backslashreplace").replace("\0", r"\x00")
        writer.writerow([*message[:3], line or "", shown, reason])
    return text.getvalue().encode()


def _layers(readings: pa.Table) -> Iterator[pa.Table]:
    """Tables with one reading for a series and instant, each of which corrects those before."""
    rows = readings.sort_by([(key, "ascending") for key in (*_KEY, "order")]).combine_chunks()
    last = np.zeros(len(rows), bool)
    last[-1] = True
    for key in _KEY:
        column = rows[key].chunk(0)
        last[:-1] |= pc.not_equal(column[:-1], column[1:]).to_numpy(zero_copy_only=False)
    places, ends = np.arange(len(rows)), np.flatnonzero(last)
    followers = ends[np.searchsorted(ends, places)] - places
    for count in reversed(range(min(int(followers.max()) + 1, _VERSIONS))):
        yield rows.filter(followers == count)


def _long(rows: pa.Table) -> pa.Table:
    value, exact = rows["value"], rows["exact"].to_numpy() != 0
    if exact.any():  # only text holds both fractions and whole numbers of 64 bits
        value = pc.if_else(exact, rows["exact"].cast(pa.string()), value.cast(pa.string()))
    columns = [rows["timestamp"].cast(_INSTANT), rows["resource"], rows["metric"], value]
    return pa.table(columns, names=["timestamp", "resource", "metric", "value"])


def _add(archive: tarfile.TarFile, name: str, table: pa.Table) -> None:
    content = io.BytesIO()
    pq.write_table(table, content, compression="zstd", write_page_checksum=True)
    entry = tarfile.TarInfo(name)  # all have the same time, so they apply in order of name
    entry.size = content.tell()
    content.seek(0)
    archive.addfile(entry, content)
