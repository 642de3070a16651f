"""Delimited text as a table of text cells, with every row's line number."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from channel import parallel
from channel.arrays import Ints
from channel.errors import RefusedFileError
from channel.formats import plain, vocabulary
from channel.formats.buffers import (
    as_text,
    join,
    matching,
    take,
    text_array,
    text_from,
    text_parts,
    to_flags,
)
from channel.formats.content import to_utf8
from channel.formats.heading import SEPARATORS, find_heading, split
from channel.formats.lines import (
    MAX_LINES_IN_ROW,
    checked,
    in_stretches,
    split_lines,
    whole_lines,
)
from channel.formats.names import KeyMemo
from channel.formats.table import Header, Rows, rejects
from channel.plan.model import Source

_STRETCH_LINES = 100_000
# About a block of them, so that reading the next block holds up no other thread.
_STRETCHES_AHEAD = 3

# sadf writes a header for each kind of activity, and marks restarts and comments among the rows.
_SADF_BREAK = re.compile(
    rb"^(?:(# hostname;.*)|[^;\n]*;-1;[^;\n]*;(?:LINUX-RESTART|COM ).*)\n?", re.MULTILINE
)


class Delimited:
    def __init__(self, blocks: Callable[[], Iterator[bytes]], rule: Source, memo: KeyMemo) -> None:
        self._blocks = blocks
        self._memo = memo
        self._rule = rule
        self._whole: list[Rows] | None = None  # kept when the file is one block
        self.facts = {"format": "csv", "encoding": rule.encoding or "utf-8"}
        self.point_is_decimal = True

    def __iter__(self) -> Iterator[Rows]:
        return self._read() if self._whole is None else iter(self._whole)

    def _read(self) -> Iterator[Rows]:
        blocks = self._blocks()
        if self._rule.encoding:
            blocks = to_utf8(blocks, self._rule.encoding)
        lines = whole_lines(blocks)
        block, end, last = next(lines)
        block = checked(block[:end], 1)
        cutter, top = begin(block, self._rule, self._memo)
        self.point_is_decimal = cutter.point_is_decimal
        self.facts["separator"] = SEPARATORS.get(cutter.separator, repr(cutter.separator))
        self.facts["first row"] = f"line {cutter.line}"
        stretches = list(cutter.cut(block, top, len(block)))
        if last:
            self._whole = stretches
        yield from stretches

        def rest() -> Iterator[Rows]:
            # Stretches of equally many polls have the same keys, and so fit one stencil.
            poll = _poll_size(stretches)
            size = poll * max(_STRETCH_LINES // poll, 1)
            for text, start, end in parallel.ahead(in_stretches(lines, size), _STRETCHES_AHEAD):
                own = checked(memoryview(text)[start:end], cutter.line)
                stretch = (own, 0, len(own)) if isinstance(own, bytes) else (text, start, end)
                yield from cutter.cut(*stretch)

        yield from () if last else parallel.ahead(rest(), _STRETCHES_AHEAD)


def begin(block: bytes, rule: Source, memo: KeyMemo) -> tuple["Cutter", int]:
    """From a file's first block, `checked`: the cutter for its rows, and where they start."""
    heading = find_heading(block, rule)
    if heading.header.names[:3] == vocabulary.SADF and "[...]" in heading.header.names[-1]:
        raise RefusedFileError("The file has all activities on one line. Run sadf -d without -h.")
    above = len(block[: heading.size].splitlines())
    return Cutter(heading.separator, heading.header, above + 1, memo), heading.size


class Cutter:
    """Cuts successive blocks into cells, and keeps count of their lines."""

    def __init__(self, separator: str, header: Header, line: int, memo: KeyMemo) -> None:
        self._stencils, self._lookup = memo.stencils, memo.lookup
        self.separator = separator
        self.point_is_decimal = separator == ","
        self.header = header
        self._is_sadf = header.names[:3] == vocabulary.SADF
        self.line = line

    def cut(self, block: bytes, start: int, end: int) -> Iterator[Rows]:
        for found in _SADF_BREAK.finditer(block, start, end) if self._is_sadf else ():
            if start < found.start():
                yield self._rows(block, start, found.start())
            if found[1]:
                self.header = Header(split(found[1].decode().rstrip(), self.separator))
            else:
                yield Rows(self.header, [], np.arange(0), lambda _: text_array([]), empty=1)
            self.line += 1
            start = found.end()
        if start < end:
            yield self._rows(block, start, end)

    def _rows(self, block: bytes, start: int, end: int) -> Rows:
        if self._is_sadf and self.header.names[-1] == "CPU*":
            self.header = _with_each_cpu(self.header, block[start:end].partition(b"\n")[0])
        text, first, width = memoryview(block)[start:end], self.line, len(self.header.names)
        quoted = block.find(b'"', start, end) >= 0
        if not quoted and (columns := self._plain(text, width)):
            return self._line_by_line(columns)

        columns, misfits = _parse(text, self.separator, width, quoted)
        count = len(columns[0])
        records = split_lines(text)
        self.line += len(records)
        filled = _filled(records)
        lines, unclosed = filled + first, None
        if len(filled) != count + len(misfits) or _ends_open(records, filled, self.separator):
            records, filled, unclosed = _mend_quotes(records, first, self.separator, width)
            lines = filled + first
            kept = memoryview(text_parts(take(records, filled))[1].data)
            columns, misfits = _parse(kept, self.separator, width, quoted)
        elif not quoted and not misfits:
            self._stencils.learn(columns, self.separator)
        rows = Rows(self.header, columns, lines, lambda at: _at(records, at - first), unclosed)
        return self._without(rows, misfits) if misfits else rows

    def _plain(self, text: memoryview, width: int) -> list[pa.Array] | None:
        """The columns of plain text, by the quickest way that fits it."""
        text, separator = plain.ended(text), self.separator
        if known := self._stencils.cut(text, separator, width):
            return list(known)
        columns = self._lookup.cut(text, separator, width)
        if not columns and (columns := plain.columns(text, separator, width)):
            self._lookup.learn(columns, separator, len(text))
        if columns:
            self._stencils.learn(columns, separator)
        return columns

    def _line_by_line(self, columns: list[pa.Array]) -> Rows:
        first = self.line
        self.line += len(columns[0])
        lines = _numbered(first, self.line)
        return Rows(self.header, columns, lines, lambda at: self._joined(columns, at - first))

    def _joined(self, columns: list[pa.Array], places: Ints) -> pa.StringArray:
        return join(*(as_text(take(c, places)) for c in columns), separator=self.separator)

    def _without(self, rows: Rows, misfits: list[tuple[int, int]]) -> Rows:
        """The rows less the lines that have another number of cells, which are set aside."""
        places, widths = np.array(misfits).T
        lines = rows.lines[places]
        texts = rows.texts(lines)
        bad = np.flatnonzero(~matching(texts, r'^[\s\p{Z},;|"\x1a]*$'))
        expected = len(rows.columns)
        found, index = np.unique(widths[bad], return_inverse=True)
        reasons = text_array(f"expected {expected} columns, found {width}" for width in found)
        malformed = rejects(lines[bad], take(texts, bad), take(reasons, index))
        if rows.malformed is not None:
            malformed = pa.concat_tables([rows.malformed, malformed])
            malformed = malformed.take(pc.sort_indices(malformed["line"]))
        lines = np.delete(rows.lines, places)
        return replace(rows, lines=lines, malformed=malformed)


def _poll_size(stretches: list[Rows]) -> int:
    """How many rows at the start have the same first cell: a poll's, if that is the time."""
    cells = next((rows.cells(0) for rows in stretches if len(rows)), None)
    return max(int(np.argmax(to_flags(pc.not_equal(cells, cells[0])))), 1) if cells else 1


def _with_each_cpu(header: Header, row: bytes) -> Header:
    """Among sadf's interrupts, `CPU*` stands for a column of totals and then one for each CPU."""
    cpus = range(row.count(b";") + 1 - len(header.names))
    return Header((*header.names[:-1], "intr/s", *(f"cpu{cpu} intr/s" for cpu in cpus)))


@lru_cache(maxsize=4)
def _numbered(first: int, stop: int) -> Ints:
    """Polls of one length share their line numbers, which are held until a batch is sorted."""
    return np.arange(first, stop)


@lru_cache(maxsize=32)
def _options(width: int) -> tuple[pa.csv.ReadOptions, pa.csv.ConvertOptions]:
    names = [str(column) for column in range(width)]
    # One Arrow block holds any of ours, so no row is cut in two.
    read = pa.csv.ReadOptions(use_threads=False, block_size=1 << 30, column_names=names)
    types = dict.fromkeys(names, pa.string())
    return read, pa.csv.ConvertOptions(
        column_types=types, check_utf8=False, null_values=[], true_values=[], false_values=[]
    )


def _parse(
    text: memoryview, separator: str, width: int, quoted: bool
) -> tuple[list[pa.StringArray], list[tuple[int, int]]]:
    """The columns, and the place among non-empty lines and the width of rows that do not fit."""
    misfits = []

    def skip(row: pa.csv.InvalidRow) -> str:
        misfits.append((row.number - 1, row.actual_columns))
        return "skip"

    read, convert = _options(width)
    parse = pa.csv.ParseOptions(
        delimiter=separator, newlines_in_values=quoted, invalid_row_handler=skip
    )
    try:
        table = pa.csv.read_csv(pa.BufferReader(text or b"\n"), read, parse, convert)
    except pa.ArrowInvalid as error:
        raise RefusedFileError(f"The file cannot be read as delimited text: {error}") from None
    return [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table.columns], misfits


def _at(records: pa.StringArray, places: Ints) -> pa.StringArray:
    return pc.ascii_rtrim(take(records, places), "\r\n")


def _filled(records: pa.StringArray) -> Ints:
    """The places of the lines that hold more than a line end."""
    offsets, data = text_parts(records)
    first_bytes = data[offsets[:-1]]
    return np.flatnonzero((first_bytes != ord("\n")) & (first_bytes != ord("\r")))


def _closed_row(separator: str) -> str:
    """A pattern for a line that leaves no quote open."""
    mark = f"\\x{ord(separator):02x}"
    cell = rf'(?:"(?:[^"]|"")*"(?:[^"{mark}][^{mark}]*)?|[^"{mark}][^{mark}]*|)'
    return f"^{cell}(?:{mark}{cell})*$"


def _ends_open(records: pa.StringArray, filled: Ints, separator: str) -> bool:
    if not len(filled):
        return False
    last = records.slice(filled[-1], 1)
    return '"' in last[0].as_py() and not matching(last, _closed_row(separator))[0]


def _mend_quotes(
    records: pa.StringArray, first: int, separator: str, width: int
) -> tuple[pa.StringArray, Ints, pa.Table]:
    """Join the lines of rows that have line breaks in quotes, and set aside stray quotes.

    Gives each row's text at the place of its first line, those places, and the rejects.
    """
    mark = re.escape(separator)
    cell = rf'(?:"(?:[^"]|"")*+"|[^"\r\n{mark}]*+)'
    whole_row = re.compile(rf"{cell}(?:{mark}{cell}){{{width - 1}}}(?:\r\n|\r|\n|\Z)".encode())
    offsets, data = text_parts(records)
    offsets, keep, stray = offsets.copy(), np.zeros(len(records), bool), []
    keep[_filled(records)] = True
    for place in np.flatnonzero(~matching(records, _closed_row(separator))).tolist():
        if not keep[place]:
            continue
        limit = offsets[min(place + MAX_LINES_IN_ROW, len(records))]
        row = whole_row.match(data.data, offsets[place], limit)
        if row:
            after = place + np.searchsorted(offsets[place:], np.int32(row.end()))
            keep[place + 1 : after] = False
            offsets[place + 1 : after] = row.end()
        else:
            keep[place] = False
            stray.append(place)
    places = np.array(stray, np.int64)
    reasons = text_array(["a quote is opened and never closed"] * len(places))
    unclosed = rejects(places + first, _at(records, places), reasons)
    return text_from(offsets, data), np.flatnonzero(keep), unclosed
