"""A raw file's bytes: checksummed as they are read, unpacked, and turned into UTF-8."""

import codecs
import gzip
import os
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import xxhash

from channel.errors import RefusedFileError
from channel.formats.advice import NeedsRuleError

BLOCK_BYTES = 16 << 20
# A packed file may grow to the larger of these. Real exports shrink by a factor of 5 to 100.
MAX_UNPACKED_BYTES = 256 << 20
MAX_UNPACKED_RATIO = 500

_GZIP = b"\x1f\x8b"


class Content:
    """Can be read any number of times. `checksum` and `size` are set at the end of each."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.checksum = ""
        self.size = 0
        self.packing: str | None = None

    def blocks(self) -> Iterator[bytes]:
        """The unpacked bytes, cut anywhere."""
        with open(self.path, "rb", buffering=0) as file:
            stored = _Checksummed(file)
            if os.pread(file.fileno(), len(_GZIP), 0) == _GZIP:
                self.packing = "gzip"
                yield from _gunzip(stored)
            while block := stored.read(BLOCK_BYTES):
                yield block
        self.checksum, self.size = stored.hash.hexdigest(), stored.position


class _Checksummed:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.size = os.fstat(file.fileno()).st_size
        self.position = 0
        self.hash = xxhash.xxh3_128()

    def read(self, size: int = -1, /) -> bytes:
        # Asking for no more than is there spares a small file a large allocation.
        data = self._file.read(min(size, max(self.size - self.position, 4096)))
        self.hash.update(data)
        self.position += len(data)
        return data

    def seek(self, offset: int, /) -> int:
        raise NotImplementedError("a checksum needs the bytes in order")


def _gunzip(stored: _Checksummed) -> Iterator[bytes]:
    limit = max(MAX_UNPACKED_BYTES, MAX_UNPACKED_RATIO * stored.size)
    try:
        with gzip.GzipFile(fileobj=stored, mode="rb") as unpacked:
            while block := unpacked.read(BLOCK_BYTES):
                if unpacked.tell() > limit:
                    raise RefusedFileError(
                        f"The file unpacks to over {limit >> 20} MiB and over "
                        f"{MAX_UNPACKED_RATIO} times its size, which is the limit. "
                        "If that is right, deliver it unpacked."
                    )
                yield block
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise RefusedFileError(
            f"The gzip data is damaged or cut short ({error}). Deliver the whole file again."
        ) from None


def to_utf8(blocks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    try:
        for text in codecs.iterdecode(blocks, encoding):
            yield text.encode()
    except (ValueError, LookupError) as error:
        raise NeedsRuleError(
            f"The file is not {encoding} text, as its rule says ({error}). Name its real encoding.",
            encoding="utf-8",
        ) from None
