"""A delivered file, in whichever format, read as readings."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from channel.arrays import Ints
from channel.errors import RefusedFileError
from channel.formats import dispatch
from channel.formats.buffers import join, take, text_array
from channel.formats.content import Allowance, Content, OverLimitError, on_disk
from channel.formats.dispatch import Begun, Part
from channel.formats.names import KeyMemo, resource_of_file
from channel.formats.readings import Readings
from channel.formats.table import rejects
from channel.formats.tabular import Context
from channel.plan.model import Source

# Finding rows' text after the reading takes a pass over their file, so ask for this many at once.
LOOKED_UP = 1 << 19

_PARTS_SHOWN = 10
_GLIMPSE = 4096  # bytes


class Glimpse(NamedTuple):
    first_time: int
    bytes_per_reading: float


class RawFile:
    """Iterate for the file's readings, in bounded chunks and in the file's order.

    A `RefusedFileError` may come at any point, and voids the chunks before it. `checksum` and
    `size` are those of the stored bytes, and are set once the last chunk has been given.

    A bundle's members and a workbook's sheets are its parts, numbered from 0, and each counts its
    own lines. `rules` gives a member's rule from its name; one that has none takes the bundle's.
    """

    def __init__(
        self,
        path: Path,
        rule: Source,
        timezone: str,
        memo: KeyMemo | None = None,
        rules: Callable[[str], Source] | None = None,
    ) -> None:
        self.path = path
        self.rule = rule
        self._timezone = timezone
        self.memo = memo or KeyMemo()
        self._rules = rules
        self._content: Content | None = None
        self._begun: Begun | None = None  # for the next reading to go on from
        self._given: list[Readings] = []  # for the next reading to give
        self.was_joined = False
        self.part_names: dict[int, str] = {}  # of the parts read so far; none in a plain file

    @property
    def checksum(self) -> str:
        return self._content.checksum if self._content else ""

    @property
    def size(self) -> int:
        return self._content.size if self._content and self._content.checksum else 0

    def __iter__(self) -> Iterator[Readings]:
        usable, first_reject, rejected = False, None, 0
        for readings in self._read():
            usable = usable or bool(len(readings) or readings.empty)
            if readings.rejects:
                first_reject = first_reject or readings.rejects.slice(0, 1)
                rejected += len(readings.rejects)
            yield readings
        if first_reject and not usable:
            [first] = first_reject.to_pylist()
            fault = (
                f"Line {first['line']}: {first['reason']}." if first["line"] else first["reason"]
            )
            raise RefusedFileError(f"No row can be loaded ({rejected:,} set aside). {fault}")

    def glimpse(self) -> Glimpse | None:
        """A quick guess at what the file holds, from the first lines of plain text."""
        with suppress(Exception), self.path.open("rb") as file:  # a full reading reports any fault
            lines = file.read(_GLIMPSE).rpartition(b"\n")[0]
            begun = Begun(Content(partial(BytesIO, lines), len(lines), Allowance(len(lines))))
            reader = dispatch.reader(begun, self.path.name, self.context())
            found = list(filter(len, reader))
            size = sum(map(len, lines.splitlines(keepends=True)[found[0].line[0] - 1 :]))
            return Glimpse(int(found[0].time[0]), size / sum(map(len, found)))
        return None

    def delimited_text(self, limit: int) -> bytes:
        """All of the file if it is delimited text within the limit, with no encoding stated.
        Otherwise nothing."""
        begun = self._begun = self._begin(self.path.stat())
        if begun.container or self.rule.encoding or len(begun.start) > limit:
            return b""
        is_delimited = dispatch.format_of(begun.start, self.path.name, self.rule) == "csv"
        return begun.start if is_delimited and begun.is_whole() else b""

    def give(self, readings: Readings) -> None:
        """Take these as all that `delimited_text` holds."""
        self._given, self._begun, self.was_joined = [readings], None, True

    def texts(self, lines: Ints, parts: Ints | int = 0) -> pa.StringArray:
        """The original text of the rows at these lines, each in its part."""
        numbers = np.broadcast_to(parts, len(lines))
        wanted = set(np.unique(numbers).tolist())
        found, index, count = [text_array([""])], np.zeros(len(lines), np.int64), 1
        for number, part in enumerate(self._parts()):
            if number in wanted:
                here = np.flatnonzero(numbers == number)
                try:
                    found.append(part.open().texts(lines[here]))
                except RefusedFileError as error:
                    raise RefusedFileError(part.explain(error)) from None
                index[here] = count + np.arange(len(here))
                count += len(here)
            if count > len(lines):
                break
        return take(pa.concat_arrays(found), index)

    def rejects(self, lines: Ints, reasons: pa.StringArray, parts: Ints | int = 0) -> pa.Table:
        """Rows that have been read, as REJECTS. Each call reads the file again."""
        return rejects(lines, self.texts(lines, parts), self._placed(reasons, parts))

    def rejects_in(self, chunk: Readings, lines: Ints, reason: str) -> pa.Table:
        """Rows of the chunk that was given last, as REJECTS."""
        reasons = self._placed(pa.repeat(reason, len(lines)), chunk.part)
        return rejects(lines, chunk.texts(lines), reasons)

    def _placed(self, reasons: pa.StringArray, parts: Ints | int) -> pa.StringArray:
        """In a bundle each reason names its member."""
        if not self.part_names:
            return reasons
        numbers, index = np.unique(np.broadcast_to(parts, len(reasons)), return_inverse=True)
        names = text_array(self.part_names[number] for number in numbers.tolist())
        return join(take(names, index), reasons, separator=": ")

    def describe(self) -> dict[str, str]:
        """How the file is read, or a bundle's first part that can be, up to its first readings."""
        facts: dict[str, str] = {}
        names, refusal = [], None
        for part in self._parts():
            names.append(part.name)
            try:
                if not facts:
                    reader = part.open()
                    next((readings for readings in reader if len(readings)), None)
                    facts = ({"described": part.name} if part.name else {}) | reader.describe()
            except OverLimitError:
                raise
            except RefusedFileError as error:
                refusal = refusal or (part.name and f"{part.name}: ") + part.explain(error)
        if refusal and not facts:
            raise RefusedFileError(refusal)
        if any(names):
            more = len(names) - _PARTS_SHOWN
            listed = ", ".join(names[:_PARTS_SHOWN]) + (f" and {more:,} more" if more > 0 else "")
            facts = {"parts": listed} | facts
        packing = self._content and self._content.packing
        return facts | ({"compression": packing} if packing else {})

    def _read(self) -> Iterator[Readings]:
        if self._given:
            yield self._given.pop()
            return
        for number, part in enumerate(self._parts()):
            if part.name:
                from channel.formats.bundles import read_whole

                self.part_names[number] = part.name
                yield from read_whole(part, number)
                continue
            try:
                yield from part.open()
            except RefusedFileError as error:
                raise RefusedFileError(part.explain(error)) from error.__cause__
        if self._content:
            self._content.finish()

    def context(self, modified: int = 0) -> Context:
        resource = resource_of_file(self.path.name)
        return Context(self.rule, self._timezone, resource, self.memo, modified)

    def _begin(self, status: os.stat_result) -> Begun:
        self._content = self._content or on_disk(self.path, status)
        return Begun(self._content)

    def _parts(self) -> Iterator[Part]:
        name, status = self.path.name, self.path.stat()
        context = self.context(status.st_mtime_ns // 1000)
        begun, self._begun = self._begun or self._begin(status), None
        if begun.container:
            from channel.formats.bundles import Bundle  # slow to import

            yield from Bundle(self._rules).parts(begun, "", name, context)
        else:
            yield Part("", name, self.rule, partial(dispatch.reader, begun, name, context))
