"""Take apart all the JSON objects in a stretch of lines at once.

A line with a 0 in place of each plain value is its skeleton. A file has few distinct skeletons, so
a real parser can check each and name its values, while the values themselves stay text.
"""

import json
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from channel.arrays import Flags, Ints
from channel.formats.buffers import (
    distinct,
    take,
    text_array,
    text_from,
    text_parts,
    to_flags,
)
from channel.formats.linewise.text import QUOTE, Lines, cut, replaced
from channel.formats.sieve import Sieve
from channel.formats.table import Header, Rows

MAX_NESTING = 64
_MAX_SKELETON_BYTES = 16 << 20  # that are remembered

_TOO_DEEP = f"objects and lists are nested deeper than the limit of {MAX_NESTING}"
_LITERALS = {"true": "1", "false": "0", "null": ""}


def _among(characters: bytes) -> Flags:
    table = np.zeros(256, bool)
    table[list(characters)] = True
    return table


_BEFORE_VALUE, _AFTER_VALUE = _among(b":,["), _among(b",]}")
_NUMBER_START, _SPACE = _among(b"-0123456789NI"), _among(b" \t")


@dataclass(frozen=True)
class Objects:
    """The good lines of a stretch. Line after line, `cells` has the values that `shapes` name."""

    lines: Ints
    firsts: Ints  # each line's first cell
    shape: Ints  # each line's place in `shapes`
    shapes: list[dict[str, int]]  # for each flattened key, its cell among those of its line
    cells: pa.StringArray  # ends with a spare empty one
    malformed: pa.Table | None

    def column(self, key: str, rows: slice) -> pa.StringArray:
        place = np.array([shape.get(key, -1) for shape in self.shapes])[self.shape[rows]]
        return take(self.cells, np.where(place < 0, len(self.cells) - 1, self.firsts[rows] + place))


class _BadObjectError(Exception):
    """Its text is the reason for which the line is set aside."""


class ObjectParser:
    def __init__(self) -> None:
        self._shapes: dict[str, dict[str, int] | str] = {}  # a skeleton's keys, or its fault
        self._size = 0

    def parse(self, lines: Lines) -> Objects:
        sieve = Sieve(Rows(Header(()), [], lines.numbers, lines.texts))
        starts, ends, quotes = _value_spans(lines)
        bounds = np.searchsorted(starts, np.append(lines.starts, len(lines.data)))
        skeletons, shape = distinct(_skeletons(lines, starts, ends, bounds))
        shapes = [self._shape(skeleton) for skeleton in skeletons.to_pylist()]
        for fault in sorted({found for found in shapes if isinstance(found, str)}):
            sieve.reject(np.array([found == fault for found in shapes])[shape], fault)
        cells, bad = _cells(lines, starts, ends, quotes)
        sieve.reject(
            lines.flags(lines.line_of(starts[bad])),
            'a value is not JSON such as 1.5, "text", true or null',
        )
        good = slice(None) if sieve.good is None else sieve.good
        used = np.bincount(shape[good], minlength=len(shapes)) > 0
        return Objects(
            lines.numbers[good],
            bounds[:-1][good].astype(np.int32),
            (np.cumsum(used, dtype=np.int32) - 1)[shape[good]],
            [s for s, is_used in zip(shapes, used, strict=True) if is_used and isinstance(s, dict)],
            pa.concat_arrays([cells, text_array([""])]),
            sieve.rejects(),
        )

    def _shape(self, skeleton: str) -> dict[str, int] | str:
        if skeleton not in self._shapes:
            if self._size > _MAX_SKELETON_BYTES:
                self._shapes, self._size = {}, 0
            self._size += 16 * len(skeleton) + 256
            try:
                self._shapes[skeleton] = _keys(skeleton)
            except _BadObjectError as error:
                self._shapes[skeleton] = str(error)
        return self._shapes[skeleton]


def _value_spans(lines: Lines) -> tuple[Ints, Ints, Ints]:
    """Where each plain value starts and ends, and how many quotes it has."""
    data, marks = lines.data, lines.find(b'"{}[],:')
    kinds = data.take(marks)
    is_quote = kinds == QUOTE
    seen = np.cumsum(is_quote, dtype=np.int32)
    bounds = np.searchsorted(marks, np.append(lines.starts, len(data)))
    before_line = np.append(np.int32(0), seen)[bounds[:-1]]
    inside = seen & 1
    if (before_line & 1).any():  # a quote that is left open does not reach the next line
        inside ^= np.repeat(before_line & 1, np.diff(bounds))
    signs = np.flatnonzero(~is_quote & (inside == 0))
    kinds = kinds.take(signs)
    is_gap = _BEFORE_VALUE.take(kinds[:-1]) & _AFTER_VALUE.take(kinds[1:])
    line_breaks = np.searchsorted(signs, bounds)
    is_gap[line_breaks[(line_breaks > 0) & (line_breaks < len(signs))] - 1] = False
    gaps = np.flatnonzero(is_gap)
    before, after = signs.take(gaps), signs.take(gaps + 1)
    starts, ends = marks.take(before) + 1, marks.take(after)
    quotes = seen.take(after) - seen.take(before)
    starts += data.take(starts) == ord(" ")
    padded = np.flatnonzero(_SPACE.take(data.take(starts)) | _SPACE.take(data.take(ends - 1)))
    if len(padded):
        texts = cut(data, starts[padded], ends[padded])
        starts[padded] = ends[padded] - np.diff(text_parts(pc.ascii_ltrim(texts, " \t"))[0])
        ends[padded] = starts[padded] + np.diff(text_parts(pc.ascii_trim(texts, " \t"))[0])
    filled = starts < ends
    if filled.all():
        return starts, ends, quotes
    return starts[filled], ends[filled], quotes[filled]


def _skeletons(lines: Lines, starts: Ints, ends: Ints, bounds: Ints) -> pa.StringArray:
    data = lines.data.copy()
    data[starts] = ord("0")
    kept = cut(data, np.append(0, ends), np.append(starts + 1, len(data)))
    offsets, text = text_parts(kept)
    # A line starts within the piece that leads up to its first value.
    into_piece = np.append(lines.starts, len(data)) - np.append(0, ends)[bounds]
    return text_from(offsets[bounds] + into_piece, text)


def _cells(lines: Lines, starts: Ints, ends: Ints, quotes: Ints) -> tuple[pa.StringArray, Flags]:
    """The values as a table's cells, and which of them are not JSON."""
    head = lines.data.take(starts)
    is_string = (quotes == 2) & (head == QUOTE) & (lines.data.take(ends - 1) == QUOTE)
    cells = lines.cut(starts + is_string, ends - is_string)
    bad = ~is_string & ((quotes > 0) | ~_NUMBER_START.take(head))
    if len(odd := np.flatnonzero(bad)):
        spellings = take(cells, odd)
        for literal, text in _LITERALS.items():
            found = np.zeros(len(cells), bool)
            found[odd] = to_flags(pc.equal(spellings, text_array([literal])[0]))
            cells, bad = replaced(cells, found, text), bad & ~found
    if len(slashes := lines.backslashes):
        has_slash = np.searchsorted(slashes, starts) < np.searchsorted(slashes, ends)
        escaped = np.flatnonzero(is_string & has_slash)
        spellings, index = distinct(take(cells, escaped))
        texts = [_unescaped(spelling) for spelling in spellings.to_pylist()]
        bad[escaped] = np.array([text is None for text in texts], bool)[index]
        places = np.arange(len(cells))
        places[escaped] = len(cells) + index
        cells = take(pa.concat_arrays([cells, text_array(text or "" for text in texts)]), places)
    return cells, bad


def _unescaped(spelling: str) -> str | None:
    try:
        return str(json.loads(f'"{spelling}"'))
    except ValueError:
        return None


def _keys(skeleton: str) -> dict[str, int]:
    if not skeleton.startswith("{"):
        raise _BadObjectError("expected one JSON object on each line, from { to }")
    places = count()
    try:
        parsed = json.loads(skeleton, parse_int=lambda _: next(places), object_pairs_hook=tuple)
    except RecursionError:
        raise _BadObjectError(_TOO_DEEP) from None
    except json.JSONDecodeError as error:
        fault = error.msg.removesuffix(" at").removesuffix(" starting")
        raise _BadObjectError(
            f"the line is not one whole JSON object: {fault[0].lower()}{fault[1:]}"
        ) from None
    keys: dict[str, int] = {}
    for key, place in _flattened(parsed, "", 1):
        if keys.setdefault(unicodedata.normalize("NFC", key.strip()), place) != place:
            raise _BadObjectError("a key is given twice")
    if not keys:
        raise _BadObjectError("the object holds no values")
    return keys


def _flattened(parsed: Any, prefix: str, depth: int) -> Iterator[tuple[str, int]]:
    if depth > MAX_NESTING:
        raise _BadObjectError(_TOO_DEEP)
    for key, inner in parsed if isinstance(parsed, tuple) else enumerate(parsed):
        if isinstance(inner, tuple | list):
            yield from _flattened(inner, f"{prefix}{key}.", depth + 1)
        else:
            yield f"{prefix}{key}".encode(errors="replace").decode(), inner
