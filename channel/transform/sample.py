"""The start of a big raw file, held in memory and standing in for the file.

Some questions, such as the order of day and month, make a reader go through all that it is given.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PosixPath

import pyarrow as pa
import pyarrow.parquet as pq

from channel.formats.content import Content, on_disk

_TEXT_BYTES = 8 << 20
_PARQUET_CELLS = 1 << 20


class _StandIn(PosixPath):
    """Has the file's name, which may be its resource's too, but opens the sample."""

    descriptor: int

    def __fspath__(self) -> str:
        return f"/proc/self/fd/{self.descriptor}"


@contextmanager
def sample_of(path: Path) -> Iterator[tuple[Path, str | None]]:
    """A path to read, and the packing taken off. It is `path` if that is small or cannot be cut."""
    content = on_disk(path, path.stat())
    start = _start(path, content) if hasattr(os, "memfd_create") else None
    if start is None:
        yield path, None
        return
    with open(os.memfd_create("sample"), "wb") as file:
        file.write(start)
        file.flush()
        os.utime(file.fileno(), ns=(path.stat().st_mtime_ns,) * 2)
        stand_in = _StandIn(path)
        stand_in.descriptor = file.fileno()
        yield stand_in, content.packing


def _start(path: Path, content: Content) -> bytes | None:
    text = b""
    for block in content.blocks():
        text += block
        if len(text) > _TEXT_BYTES:
            break
    else:
        return None
    if text.startswith(b"PAR1"):
        return None if content.packing else _first_rows(path)
    if b"\0" in text[:1024] or text[:1024].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        return None
    end = max(text.rfind(mark, 0, _TEXT_BYTES) for mark in (b"\n", b"\r"))
    return text[: end + 1] or None


def _first_rows(path: Path) -> bytes | None:
    sink = pa.BufferOutputStream()
    try:
        with path.open("rb") as stored, pq.ParquetFile(stored, pre_buffer=False) as file:
            rows = max(_PARQUET_CELLS // max(len(file.schema_arrow), 1), 1)
            if file.metadata.num_rows <= rows:
                return None
            pq.write_table(pa.table(next(file.iter_batches(rows))), sink)
    except (pa.ArrowException, OSError):
        return None  # the reader says what is wrong
    return bytes(sink.getvalue())
