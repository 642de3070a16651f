"""The files in a zip or tar archive, as streams. A member's name is never used as a path."""

import lzma
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import IO
from zoneinfo import ZoneInfo

from channel.errors import RefusedFileError
from channel.formats.content import Content, OverLimitError, damaged
from channel.units import SECOND

MAX_MEMBERS = 100_000

_ERRORS = (
    *(zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, struct.error),
    *(EOFError, OSError, ValueError, OverflowError, IndexError, RuntimeError),
)
_UNIX_TIME_FIELD = 0x5455
_KIND_BITS, _PLAIN_FILE = 0o170000, 0o100000
_LATEST = 2**37  # seconds; a header can state any number


@dataclass(frozen=True)
class Member:
    name: str
    modified: int  # microseconds
    size: int
    open: Callable[[], AbstractContextManager[IO[bytes]]]


def members(kind: str, file: IO[bytes], content: Content, timezone: str) -> list[Member]:
    """The plain files, by modification time and then name. They can be read while `file` can."""
    try:
        found = list(_zip(file, content, timezone) if kind == "zip" else _tar(file, content))
    except _ERRORS as error:
        raise damaged(f"{kind} archive", error) from None
    return sorted(found, key=lambda member: (member.modified, member.name))


def is_hidden(name: str) -> bool:
    steps = [step for step in name.split("/") if step not in (".", "..")]
    return any(step.startswith(".") or step == "__MACOSX" for step in steps)


def check_count(count: int) -> None:
    if count > MAX_MEMBERS:
        raise OverLimitError(
            f"The bundle has over {MAX_MEMBERS:,} members, which is the limit. Split it."
        )


def _zip(file: IO[bytes], content: Content, timezone: str) -> Iterator[Member]:
    archive = zipfile.ZipFile(file)
    entries = archive.infolist()
    check_count(len(entries))
    # No member gives more bytes than it declares.
    content.allowance.claim((content.place, "zip"), sum(entry.file_size for entry in entries))
    for entry in entries:
        name = _clean(entry.filename.replace("\\", "/"))
        if not name.endswith("/") and entry.external_attr >> 16 & _KIND_BITS in (0, _PLAIN_FILE):
            opener = partial(_guarded, partial(_open_zipped, archive, entry))
            yield Member(name, _zip_time(entry, timezone), entry.file_size, opener)


def _open_zipped(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    if entry.flag_bits & 1:
        raise RefusedFileError("The member needs a password. Deliver it without one.")
    if not 0 <= entry.header_offset < 2**40:
        raise zipfile.BadZipFile("it lies outside the archive")
    try:
        return archive.open(entry)
    except NotImplementedError as error:
        raise RefusedFileError(
            f"The member is packed in a way that is not read ({error}). Use zip's Deflate method."
        ) from None


def _zip_time(entry: zipfile.ZipInfo, timezone: str) -> int:
    """The instant where the archive gives one, else its wall-clock time in the channel's zone."""
    extra = entry.extra
    while len(extra) >= 9:
        field, size, flags, seconds = struct.unpack_from("<HHBI", extra)
        if field == _UNIX_TIME_FIELD and size >= 5 and flags & 1:
            return int(seconds) * SECOND
        extra = extra[4 + size :]
    year, month, day, hour, minute, second = entry.date_time
    wall = datetime(year, min(max(month, 1), 12), 1, tzinfo=ZoneInfo(timezone))
    wall += timedelta(days=day - 1, hours=hour, minutes=minute, seconds=second)
    return int(wall.timestamp()) * SECOND


def _tar(file: IO[bytes], content: Content) -> Iterator[Member]:
    length = file.seek(0, 2)
    file.seek(0)
    archive = tarfile.TarFile(fileobj=_Bounded(file, length), encoding="utf-8", errors="replace")  # type: ignore[arg-type]
    sparse = 0
    for count, entry in enumerate(archive, 1):
        check_count(count)
        if entry.size < 0:
            raise tarfile.ReadError("a size is negative")
        if entry.issparse():
            sparse += entry.size
            content.allowance.claim((content.place, "sparse"), sparse)
        if entry.isreg():
            opener = partial(_guarded, partial(tarfile.ExFileObject, archive, entry))
            modified = round(min(max(entry.mtime, 0), _LATEST) * SECOND)
            yield Member(_clean(entry.name), modified, entry.size, opener)
    # The library takes a damaged or missing header for the end, which would lose members.
    file.seek(archive.offset)
    if file.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        raise tarfile.ReadError("its end mark is missing")
    while rest := file.read(1 << 20):
        if rest.strip(b"\0"):
            raise tarfile.ReadError("there is data after its end mark")


class _Bounded:
    """Keeps the sizes and offsets that a damaged header states within the file."""

    def __init__(self, file: IO[bytes], length: int) -> None:
        self._file = file
        self._length = length
        self.tell = file.tell
        self.seekable = file.seekable

    def read(self, size: int) -> bytes:
        return self._file.read(min(max(size, 0), self._length))

    def seek(self, offset: int) -> int:
        if not 0 <= offset <= self._length:
            raise tarfile.ReadError("unexpected end of data")
        return self._file.seek(offset)


@contextmanager
def _guarded(opener: Callable[[], IO[bytes]]) -> Iterator[IO[bytes]]:
    try:
        with opener() as stream:
            yield stream
    except _ERRORS as error:
        raise damaged("member", error) from None


def _clean(name: str) -> str:
    return name.encode(errors="replace").decode().removeprefix("./")
