"""A bundle or workbook as parts, each of which loads whole or is set aside whole."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import NoReturn

import numpy as np
import pyarrow as pa

from channel.arrays import Ints
from channel.errors import RefusedFileError
from channel.formats import archives, dispatch
from channel.formats.buffers import join, text_array
from channel.formats.content import Content, OverLimitError
from channel.formats.dispatch import Begun, Part
from channel.formats.names import resource_of_file
from channel.formats.readings import Readings, no_readings
from channel.formats.table import rejects
from channel.formats.tabular import Context
from channel.plan.model import Source

MAX_NESTING = 3
# A part with more readings and rejects than this is read twice rather than held in memory.
HELD_ROWS = 1 << 21


class Bundle:
    """One pass over a delivered archive. A part can be opened until the next one is asked for."""

    def __init__(self, rules: Callable[[str], Source] | None) -> None:
        self._rules = rules
        self._count = 0

    def parts(self, begun: Begun, path: str, name: str, context: Context) -> Iterator[Part]:
        """`path` is the archive's place in the delivered file, and `name` its own."""
        content, kind = begun.content, begun.container or ""
        with content.seekable() as file:
            members = archives.members(kind, file, content, context.timezone)
            if kind == "zip" and any(member.name == "xl/workbook.xml" for member in members):
                from channel.formats import workbook  # slow to import

                yield from workbook.sheets(file, members, path, name, context)
                return
            if any(m.name in ("[Content_Types].xml", "META-INF/manifest.xml") for m in members):
                raise RefusedFileError("The file is an office document, but not xlsx. Save it so.")
            if len(content.place) >= MAX_NESTING:
                raise OverLimitError(
                    f"Bundles lie more than {MAX_NESTING} deep in each other, which is the limit."
                )
            self._count += len(members)
            archives.check_count(self._count)
            for number, member in enumerate(members):
                if not archives.is_hidden(member.name):
                    place = (*content.place, number)
                    inner = Content(member.open, member.size, content.allowance, place)
                    yield from self._member(member, inner, path, context)

    def _member(
        self, member: archives.Member, content: Content, above: str, outer: Context
    ) -> Iterator[Part]:
        path, name = f"{above}/{member.name}" if above else member.name, _base(member.name)
        rule = self._rules(member.name) if self._rules else Source()
        if rule == Source() or (rule.match == "*" and outer.rule != Source()):
            rule = outer.rule
        context = replace(
            outer, rule=rule, resource=resource_of_file(name), modified=member.modified
        )
        try:
            begun = Begun(content)
            if begun.container:
                yield from self.parts(begun, path, name, context)
            else:
                yield Part(path, name, rule, partial(dispatch.reader, begun, name, context))
        except OverLimitError:
            raise
        except RefusedFileError as error:
            yield Part(path, name, rule, partial(_refuse, error))


def read_whole(part: Part, number: int) -> Iterator[Readings]:
    """A part's readings, once it is sure not to be refused. If it is, one reject says why."""
    held: list[Readings] = []
    rows = 0
    with closing(_Rereading(part)) as again:
        try:
            for at, readings in enumerate(part.open()):
                rows += len(readings) + len(readings.rejects or ())
                held = held if rows <= HELD_ROWS else []
                held.append(replace(readings, texts=partial(again.texts, at)))
            if not rows and not any(readings.empty for readings in held):
                raise RefusedFileError("The file holds no readings.")
        except OverLimitError:
            raise
        except RefusedFileError as error:
            reasons = text_array([part.explain(error)])
            table = rejects(np.zeros(1, np.int64), text_array([""]), reasons)
            held, rows = [no_readings(0, table)], 0
        for readings in held if rows <= HELD_ROWS else part.open():
            named = readings.rejects and _named(readings.rejects, part.name)
            yield replace(readings, rejects=named or None, part=number)


class _Rereading:
    """Finds the text of held chunks, which may be far bigger than their readings, in one more
    pass over their part. It starts at the first request, and only moves forward."""

    def __init__(self, part: Part) -> None:
        def chunks() -> Generator[Readings, None, None]:
            yield from part.open()

        self._rest = chunks()
        self._at, self._chunk = -1, no_readings(0, None)

    def texts(self, at: int, lines: Ints) -> pa.StringArray:
        while self._at < at:
            self._at, self._chunk = self._at + 1, next(self._rest)
        return self._chunk.texts(lines)

    def close(self) -> None:
        self._rest.close()


def _named(table: pa.Table, name: str) -> pa.Table:
    reasons = join(f"{name}: ", table["reason"].combine_chunks())
    return table.set_column(2, table.field(2), reasons)


def _base(name: str) -> str:
    return name.rpartition("/")[2] or name or "unnamed"


def _refuse(error: RefusedFileError) -> NoReturn:
    raise error
