"""Small delimited files read as one, since starting on a file costs as much as 10,000 rows do.

Each gets just the readings that it would give alone. Where that is in doubt, or where any row is
set aside, the files are left to be read one by one.
"""

import codecs
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate, pairwise, starmap
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from channel.arrays import Ints
from channel.formats import plain, vocabulary
from channel.formats.date_order import STRAYS, find_order
from channel.formats.delimited import Cutter, begin
from channel.formats.layout import Layout, find_layout
from channel.formats.lines import checked
from channel.formats.names import KeyMemo, Names
from channel.formats.numbers import DecimalMark
from channel.formats.raw_file import RawFile
from channel.formats.readings import Readings
from channel.formats.table import MAX_CELLS, Rows
from channel.formats.tabular import Context, Section, time_cells

MOST_FILES = 16
MOST_BYTES = 1 << 20  # in one file, unpacked


class _NeedsOwnFileError(Exception):
    """The order of dates, or of a repeated hour, is for each file's own rows to show."""


class _Body(NamedTuple):
    """The lines below a file's header."""

    file: RawFile
    cutter: Cutter  # at the first of them
    text: memoryview
    lines: int


def read_ahead(files: Iterable[RawFile]) -> Iterator[RawFile]:
    """The files, in any order, each as it is ready to be iterated. They share a memo and a zone."""
    alike: dict[object, list[_Body]] = defaultdict(list)
    for file in files:
        if body := _body(file):
            alike[file.rule, body.cutter.separator, body.cutter.header].append(body)
        else:
            yield file
    for bodies in alike.values():
        with suppress(Exception):  # reading them one by one reports any fault
            for body, readings in zip(bodies, _read(bodies) if bodies[1:] else (), strict=False):
                body.file.give(readings)
        yield from (body.file for body in bodies)


def _body(file: RawFile) -> _Body | None:
    with suppress(Exception):  # reading it reports any fault
        block = checked(file.delimited_text(MOST_BYTES).removeprefix(codecs.BOM_UTF8), 1)
        if not block or b'"' in block:
            return None
        cutter, start = begin(block, file.rule, file.memo)
        names = cutter.header.names
        if start < len(block) and names[:3] != vocabulary.SADF:
            text = plain.ended(memoryview(block)[start:])
            lines = int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))
            if lines * len(names) <= MAX_CELLS // MOST_FILES:
                return _Body(file, cutter, text, lines)
    return None


def _read(bodies: Sequence[_Body]) -> list[Readings]:
    first, text = bodies[0], b"".join(body.text for body in bodies)
    cutter = Cutter(first.cutter.separator, first.cutter.header, 0, first.file.memo)
    [rows] = cutter.cut(text, 0, len(text))
    tops = list(accumulate((body.lines for body in bodies), initial=0))
    shares = [rows.part(*own) for own in pairwise(rows.lines.searchsorted(tops).tolist())]
    # There are more lines than were counted if some end in a bare CR.
    if cutter.line != tops[-1] or rows.malformed or not all(shares):
        return []
    if not (agreed := _agreed(shares, cutter.point_is_decimal, first.file.context())):
        return []
    whole, width = _readings(rows, shares, *agreed), len(agreed[0].values)
    if len(whole) + whole.empty < len(rows) * width:
        return []
    places = list(starmap(slice, pairwise(whole.line.searchsorted(tops).tolist())))
    resources = _keys(whole.resources, whole.resource, places, first.file.memo)
    metrics = _keys(whole.metrics, whole.metric, places, first.file.memo)

    def of_file(at: int) -> Readings:
        own, shift = places[at], bodies[at].cutter.line - tops[at]
        exact = None if whole.exact is None else whole.exact[own]
        return Readings(
            resources=resources[at].names,
            resource=resources[at].index,
            metrics=metrics[at].names,
            metric=metrics[at].index,
            time=whole.time[own],
            value=whole.value[own],
            exact=exact if exact is not None and exact.any() else None,
            line=whole.line[own] + shift,
            texts=lambda lines: whole.texts(lines - shift),
            empty=len(shares[at]) * width - (own.stop - own.start),
        )

    return list(map(of_file, range(len(bodies))))


def _agreed(
    shares: Sequence[Rows], point_is_decimal: bool, context: Context
) -> tuple[Layout, Context] | None:
    """How to read them all, if each file's own cells give the same layout and decimal mark."""
    rule = context.rule

    def decided(rows: Rows) -> tuple[Layout, str | None]:
        layout = find_layout(rows.header, rule, lambda: [rows])
        values = [rows.cells(at) for at in layout.values]
        decimal = DecimalMark(rule.decimal, point_is_decimal, lambda: values)
        decimal.for_cells(values)
        return layout, decimal.mark

    found = set(map(decided, shares))
    layout, *others = {layout for layout, _ in found}
    marks = {mark for _, mark in found}
    if others or marks >= {".", ","} or not (layout.resource or layout.hosts):
        return None
    return layout, replace(context, rule=replace(rule, decimal="," if "," in marks else "."))


def _readings(rows: Rows, shares: Sequence[Rows], layout: Layout, context: Context) -> Readings:
    """Of all the rows. If their dates need an order, each file's own must give the same."""

    def whole_file() -> Iterator[Rows]:
        raise _NeedsOwnFileError

    try:
        return Section(layout, whole_file, True, context).read(rows)
    except _NeedsOwnFileError:
        orders = {find_order([time_cells(share, layout)]) for share in shares}
        if layout.time_format or len(orders) > 1 or STRAYS in orders:
            raise
    return Section(replace(layout, time_format=orders.pop()), whole_file, True, context).read(rows)


def _keys(names: pa.StringArray, index: Ints, places: list[slice], memo: KeyMemo) -> list[Names]:
    """Each file's own names, as the very same objects for files with the same keys."""
    found: list[Names] = []
    for before, own in pairwise([None, *places]):
        is_same = before and np.array_equal(index[before], index[own])
        found.append(found[-1] if is_same else memo.shared(names, index[own]))
    return found
