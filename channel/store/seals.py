"""A checksum of a Parquet footer, kept inside it. Parquet's own cover only the pages.

The footer says which row groups a step may skip, so damage there could lose rows without a sign.
"""

import os
from pathlib import Path

import pyarrow as pa
import xxhash

_TAIL = 8  # bytes after the footer: its length, and Parquet's mark


def seal(path: Path, blank: str) -> None:
    """Put the checksum in place of 16 characters that the footer holds once."""
    with path.open("r+b") as file:
        file.seek(-_TAIL, os.SEEK_END)
        size = int.from_bytes(file.read(4), "little")
        start = file.seek(-_TAIL - size, os.SEEK_END)
        before, after = file.read(size).split(blank.encode())
        file.seek(start + len(before))
        file.write(xxhash.xxh3_64_hexdigest(before + after).encode())


def check(source: pa.NativeFile, size: int, stated: str | None) -> None:
    """Raise a `ValueError` if the footer, of this size, states a checksum that it does not have."""
    if stated is None:
        return
    footer = source.read_at(size, source.size() - _TAIL - size)
    if xxhash.xxh3_64_hexdigest(footer.replace(stated.encode(), b"")) != stated:
        raise pa.ArrowInvalid("the footer does not match its checksum")
