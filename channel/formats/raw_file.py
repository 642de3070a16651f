"""A delivered file, in whichever format, read as readings."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import pyarrow as pa

from channel.arrays import Ints
from channel.errors import RefusedFileError
from channel.formats.advice import NeedsRuleError
from channel.formats.content import Content
from channel.formats.delimited import Delimited
from channel.formats.names import KeyMemo, resource_of_file
from channel.formats.readings import Readings
from channel.formats.table import Table
from channel.formats.tabular import Context, TableReader
from channel.plan.model import Source

FORMATS = ("csv", "parquet")
# How files begin that are recognised but not read.
_UNREAD = {
    b"PK\x03\x04": "a zip archive or an xlsx workbook",
    b"\xd0\xcf\x11\xe0": "an xls workbook",
    b"\x28\xb5\x2f\xfd": "packed with zstd",
    b"BZh91AY": "packed with bzip2",
    b"\xfd7zXZ": "packed with xz",
    b"\x1f\x8b": "packed twice",
    b"<?xml": "XML",
}


class RawFile:
    """Iterate for the file's readings, in bounded chunks and in the file's order.

    A `RefusedFileError` may come at any point, and voids the chunks before it. `checksum` and
    `size` are those of the stored bytes, and are set once the last chunk has been given.
    """

    def __init__(
        self, path: Path, rule: Source, timezone: str, memo: KeyMemo | None = None
    ) -> None:
        self.path = path
        self._rule = rule
        self._content = Content(path)
        self._context = Context(rule, timezone, resource_of_file(path.name), memo or KeyMemo())

    @property
    def checksum(self) -> str:
        return self._content.checksum

    @property
    def size(self) -> int:
        return self._content.size

    def __iter__(self) -> Iterator[Readings]:
        usable, first_reject, rejected = False, None, 0
        with self._advising():
            for readings in self._open():
                usable = usable or bool(len(readings) or readings.empty)
                if readings.rejects:
                    first_reject = first_reject or readings.rejects.slice(0, 1)
                    rejected += len(readings.rejects)
                yield readings
        if first_reject and not usable:
            [first] = first_reject.to_pylist()
            raise RefusedFileError(
                f"No row can be loaded ({rejected:,} set aside). "
                f"Line {first['line']}: {first['reason']}."
            )

    def texts(self, lines: Ints) -> pa.StringArray:
        """The original text of the rows at these lines."""
        with self._advising():
            return self._open().texts(lines)

    def describe(self) -> dict[str, str]:
        """How the file is read. This reads it as far as its first readings."""
        with self._advising():
            reader = self._open()
            next((readings for readings in reader if len(readings)), None)
        packing = self._content.packing
        return reader.describe() | ({"compression": packing} if packing else {})

    @contextmanager
    def _advising(self) -> Iterator[None]:
        try:
            yield
        except NeedsRuleError as error:
            raise RefusedFileError(error.advice(self.path.name, self._rule)) from None

    def _open(self) -> TableReader:
        return TableReader(self._table(), self._context)

    def _table(self) -> Table:
        """The file as a table, in the format that its rule or its first bytes give."""
        stated = self._rule.format
        if stated not in (None, *FORMATS):
            raise RefusedFileError(
                f"The file's [[source]] rule has format = {stated!r}. "
                f"The formats are {', '.join(FORMATS)}."
            )
        blocks = self._content.blocks()
        start = next(blocks, b"")
        if stated == "parquet" or (stated is None and start.startswith(b"PAR1")):
            from channel.formats.parquet import Parquet  # slow to import

            return Parquet(self._content)
        for magic, kind in _UNREAD.items():
            if start.startswith(magic):
                raise RefusedFileError(
                    f"The file is {kind}. Deliver delimited text or Parquet, plain or gzipped."
                )
        # The first reading goes on from the block in hand; any other starts afresh.
        begun = [chain([start], blocks)]
        return Delimited(
            lambda: begun.pop() if begun else self._content.blocks(),
            self._rule,
            self._context.memo.stencils,
        )
