"""Which reader takes a file: the one that its rule names, or the one that its first bytes fit."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Protocol

import pyarrow as pa

from channel.arrays import Ints
from channel.errors import RefusedFileError
from channel.formats import linewise, measurements
from channel.formats.advice import NeedsRuleError
from channel.formats.content import PACKED, Content
from channel.formats.delimited import Delimited
from channel.formats.readings import Readings
from channel.formats.tabular import Context, TableReader
from channel.plan.model import FORMATS, Source

# How files begin that are recognised but not read.
_UNREAD = {
    b"\xd0\xcf\x11\xe0": "an xls workbook, or one with a password. Save it as plain xlsx",
    b"\xfd7zX": "packed with xz. Pack it with gzip, zstd or bzip2",
    b"7z\xbc\xaf": "a 7z archive. Deliver a zip or tar bundle",
    b"Rar!": "a rar archive. Deliver a zip or tar bundle",
}
# Most files begin so, and need not be offered to the other readers.
_USUAL_HEADER = re.compile(rb"time(?:stamp)?(?:,[\w-]+)+\r?\n")


class Reader(Protocol):
    def __iter__(self) -> Iterator[Readings]: ...

    def texts(self, lines: Ints) -> pa.StringArray: ...

    def describe(self) -> dict[str, str]: ...


@dataclass(frozen=True)
class Part:
    """What is read as one file: a delivered file, a bundle's member or a workbook's sheet."""

    name: str  # within the delivered file, and empty if it is all of it
    file_name: str  # that its rule matches
    rule: Source
    open: Callable[[], Reader]

    def explain(self, error: RefusedFileError) -> str:
        if isinstance(error, NeedsRuleError):
            return error.advice(self.file_name, self.rule)
        return str(error)


class Begun:
    """Content with its first block in hand. One reading goes on from it; others start afresh."""

    def __init__(self, content: Content) -> None:
        self.content = content
        rest = content.blocks()
        self.start = next(rest, b"")
        self._begun = [chain([self.start], rest)]

    def blocks(self) -> Iterator[bytes]:
        return self._begun.pop() if self._begun else self.content.blocks()

    def is_whole(self) -> bool:
        """Whether the first block is the only one."""
        rest = self.blocks()
        taken = list(islice(rest, 2))
        self._begun = [chain(taken, rest)]
        return len(taken) == 1

    @property
    def container(self) -> str | None:
        if self.start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            return "zip"
        return "tar" if self.start.startswith((b"ustar\0", b"ustar  \0"), 257) else None


def format_of(start: bytes, name: str, rule: Source) -> str:
    if PACKED.match(start):
        raise RefusedFileError("The file is packed twice. Pack it once.")
    if kind := _UNREAD.get(start[:4]):
        raise RefusedFileError(f"The file is {kind}.")
    if stated := "pattern" if rule.pattern else rule.format:
        return stated
    if start.startswith(b"PAR1"):
        return "parquet"
    if _USUAL_HEADER.match(start):
        return "csv"
    return measurements.recognise(start, name) or linewise.recognise(start, name) or "csv"


def reader(begun: Begun, name: str, context: Context) -> Reader:
    found = format_of(begun.start, name, context.rule)
    if found == "csv":
        return TableReader(Delimited(begun.blocks, context.rule, context.memo), context)
    if found == "parquet":
        from channel.formats.parquet import Parquet  # slow to import

        return TableReader(Parquet(begun.content), context)
    if found == "xlsx":
        raise RefusedFileError('The file is not a workbook, though its rule has format = "xlsx".')
    for family in (measurements, linewise):
        if found in family.FORMATS:
            chosen: Reader = family.reader(found, begun.blocks, context)
            return chosen
    raise RefusedFileError(
        f"The file's [[source]] rule has format = {found!r}. The formats are {', '.join(FORMATS)}."
    )
