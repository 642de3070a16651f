"""A raw file's bytes: checksummed as they are read, unpacked, and turned into UTF-8."""

import codecs
import gzip
import io
import os
import re
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO

import pyarrow as pa
import xxhash

from channel.errors import RefusedFileError
from channel.formats.advice import NeedsRuleError

BLOCK_BYTES = 16 << 20
# A packed file may grow to the larger of these. Real exports shrink by a factor of 5 to 100.
MAX_UNPACKED_BYTES = 256 << 20
MAX_UNPACKED_RATIO = 500

# A zstd file may begin with a skippable frame, as those of pzstd do.
PACKED = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<zstd>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)"
    rb"|(?P<bz2>BZh[1-9](?:1AY&SY|\x17rE8P\x90))"
)
_MAGIC_BYTES = 10


class OverLimitError(RefusedFileError):
    """A limit on the whole delivery is passed, so not just one member of it is refused."""


class Allowance:
    """The bytes that one delivered file may unpack to, through all of its layers."""

    def __init__(self, stored: int) -> None:
        self._limit = max(MAX_UNPACKED_BYTES, MAX_UNPACKED_RATIO * stored)
        self._sizes: dict[object, int] = {}
        self._total = 0

    def claim(self, layer: object, size: int) -> None:
        """Note that a layer has at least this size. Reading it again claims no more."""
        known = self._sizes.get(layer, 0)
        self._sizes[layer] = max(size, known)
        self._total += max(size - known, 0)
        if self._total > self._limit:
            raise OverLimitError(
                f"The file unpacks to over {self._limit >> 20} MiB and over "
                f"{MAX_UNPACKED_RATIO} times its size, which is the limit. "
                "If that is right, deliver it unpacked."
            )


class Content:
    """Bytes that can be read any number of times. `packing` is set as each reading begins."""

    def __init__(
        self,
        opener: Callable[[], AbstractContextManager[IO[bytes]]],
        size: int,
        allowance: Allowance,
        place: tuple[int, ...] = (),
    ) -> None:
        self._opener = opener
        self.size = size  # as stored
        self.allowance = allowance
        self.place = place  # its number in each bundle around it
        self.packing: str | None = None
        self.checksum = ""  # of the stored bytes, set at the end of a reading

    def blocks(self) -> Iterator[bytes]:
        """The unpacked bytes, cut anywhere."""
        with self._opener() as file:
            stored = _Checksummed(file, self.size)
            if packed := PACKED.match(stored.peek()):
                self.packing = packed.lastgroup
                yield from self._unpack(stored)
            while block := stored.read(BLOCK_BYTES):
                yield block
        self.checksum, self.size = stored.hash.hexdigest(), stored.position

    @contextmanager
    def seekable(self) -> Iterator[IO[bytes]]:
        """The unpacked bytes for random access, in a nameless copy unless they lie on disk."""
        if self.packing or self.place:
            with tempfile.TemporaryFile() as copy:
                copy.writelines(self.blocks())
                copy.seek(0)
                yield copy
        else:
            self.finish()
            with self._opener() as file:
                yield file

    def finish(self) -> None:
        """See that the checksum is set."""
        for _ in () if self.checksum else self.blocks():
            pass

    def _unpack(self, stored: "_Checksummed") -> Iterator[bytes]:
        size = 0
        try:
            with (
                gzip.GzipFile(fileobj=stored, mode="rb")
                if self.packing == "gzip"
                else pa.CompressedInputStream(pa.PythonFile(stored, "r"), self.packing)
            ) as unpacked:
                while block := unpacked.read(BLOCK_BYTES):
                    size += len(block)
                    self.allowance.claim(self.place, size)
                    yield block
        except (EOFError, OSError, zlib.error, pa.ArrowInvalid) as error:
            raise damaged(f"{self.packing} data", error) from None


def on_disk(path: Path, status: os.stat_result) -> Content:
    return Content(lambda: open(path, "rb", buffering=0), status.st_size, Allowance(status.st_size))


def damaged(what: str, error: BaseException) -> BaseException:
    """The refusal for a library's error, or the error itself if it is the machine's."""
    if isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno):
        return error
    return RefusedFileError(
        f"The {what} is damaged or cut short ({str(error).strip()}). Deliver the whole file again."
    )


class _Checksummed(io.RawIOBase):
    def __init__(self, file: IO[bytes], size: int) -> None:
        self._file = file
        self._size = size
        self._ahead = b""
        self._given = 0
        self.position = 0
        self.hash = xxhash.xxh3_128()

    def readable(self) -> bool:
        return True

    def peek(self) -> bytes:
        """The first block, which the next reads give again."""
        self._ahead = self._fetch(max(BLOCK_BYTES, _MAGIC_BYTES))

        return self._ahead

    def read(self, size: int = -1, /) -> bytes:
        if not self._ahead:
            return self._fetch(size)
        data = self._ahead[self._given : self._given + size]
        self._given += len(data)
        if self._given == len(self._ahead):
            self._ahead = b""
        return data

    def _fetch(self, size: int) -> bytes:
        # Asking for no more than is there spares a small file a large allocation.
        data = self._file.read(min(size, max(self._size - self.position, 4096)))
        self.hash.update(data)
        self.position += len(data)
        return data


def to_utf8(blocks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    try:
        for text in codecs.iterdecode(blocks, encoding):
            yield text.encode()
    except (ValueError, LookupError) as error:
        raise NeedsRuleError(
            f"The file is not {encoding} text, as its rule says ({error}). Name its real encoding.",
            encoding="utf-8",
        ) from None
