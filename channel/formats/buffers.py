"""Moves between Arrow, NumPy and Python through buffers.

PyArrow's own converters import pandas wherever it is installed, which takes longer than a small
run does.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from channel.arrays import Array, Flags, Ints, in_use, to_arrow, to_numpy
from channel.spelling import plain_spaces

# A column with an odd cell is cast in pieces of this many, so that it slows only its neighbours.
_PIECE = 8192
_UNCHECKED = pc.TakeOptions(boundscheck=False)


def to_flags(booleans: pa.BooleanArray) -> Flags:
    return to_numpy(booleans.cast(pa.uint8()), np.bool_)


def text_from(offsets: Ints, data: Any, valid: Flags | None = None) -> pa.StringArray:
    validity = None if valid is None else pa.py_buffer(np.packbits(valid, bitorder="little"))
    buffers = [validity, pa.py_buffer(offsets.astype(np.int32, copy=False)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)


def text_array(texts: Iterable[str]) -> pa.StringArray:
    encoded = [text.encode(errors="replace") for text in texts]
    return text_from(np.cumsum([0, *map(len, encoded)]), b"".join(encoded))


def text_offsets(cells: pa.StringArray) -> Ints:
    return np.frombuffer(cells.buffers()[1], np.int32, len(cells) + 1, cells.offset * 4)


def text_parts(cells: pa.StringArray) -> tuple[Ints, Array]:
    """The cells' offsets, from 0, and the bytes that they index."""
    _, offset_buffer, data = cells.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32, len(cells) + 1, cells.offset * 4)
    start, end = offsets.item(0), offsets.item(-1)
    text = np.frombuffer(data if end else b"", np.uint8, end - start, start)
    return offsets - start if start else offsets, text


def common_width(cells: pa.StringArray) -> int:
    """The bytes in each of one or more cells, or 0 if they differ."""
    offsets = text_offsets(cells)
    widths = offsets[1:] - offsets[:-1]
    return 0 if np.count_nonzero(widths != widths[0]) else widths.item(0)


def is_coded(column: pa.Array) -> bool:
    """Whether it is text held as its distinct cells and an index into them."""
    return isinstance(column, pa.DictionaryArray)


def coded(cells: pa.StringArray, index: Ints) -> pa.DictionaryArray:
    """A column of these cells, less any that the index does not point to."""
    cells, index = in_use(cells, index)
    return pa.DictionaryArray.from_arrays(to_arrow(index), cells, safe=False)


def are_equal(one: pa.Array, other: pa.Array) -> bool:
    """Whether two columns are the same, and held the same way."""
    if is_coded(one) and is_coded(other) and not one.indices.equals(other.indices):
        return False  # found far sooner than in their dictionaries
    return one is other or bool(one.equals(other))


def windows(data: Array, width: int) -> Array:
    """For each place in some bytes, so many from there on as one item. Nothing is copied."""
    return np.ndarray(len(data) - width + 1, f"V{width}", data, 0, (1,))


def as_text(column: pa.Array) -> pa.StringArray:
    """Any column as text, with nulls as empty cells."""
    cells = column if column.type == pa.string() else column.cast(pa.string())
    return cells.fill_null(text_array([""])[0]) if cells.null_count else cells


def take(array: pa.Array, indices: Ints) -> pa.Array:
    return array.take(to_arrow(indices))


def pick(pieces: pa.StringArray, places: pa.Array) -> pa.StringArray:
    """As `take`, for places that are known to be in range."""
    return pc.call_function("array_take", [pieces, places], _UNCHECKED)


def join(*parts: pa.StringArray | str, separator: str = "") -> pa.StringArray:
    """Cell by cell, the parts one after another."""
    operands = [text_array([p])[0] if isinstance(p, str) else p for p in (*parts, separator)]
    return pc.binary_join_element_wise(*operands)


def matching(cells: pa.StringArray, pattern: str) -> Flags:
    return to_flags(pc.match_substring_regex(cells, pattern))


def blank(cells: pa.StringArray) -> Flags:
    return matching(cells, r"^[\s\p{Z}]*$")


def tidy(cells: pa.StringArray) -> pa.StringArray:
    """The cells with plain spaces, and without padding or the quotes that padding hid."""
    cells = pc.replace_substring_regex(cells, r'^\s+"(.*)"\s*$', r"\1")
    return pc.utf8_trim_whitespace(plain_spaces(cells))


def distinct(column: pa.Array) -> tuple[pa.Array, Ints]:
    """The distinct values of a column without nulls, and each row's index among them."""
    encoded = column.dictionary_encode()
    return encoded.dictionary, to_numpy(encoded.indices, np.int32)


def cast_pieces(cells: pa.Array, to: pa.DataType) -> Iterator[tuple[slice, pa.Array | None]]:
    """Each piece of a column cast by Arrow, or None where a cell in it does not fit the type."""
    options = pc.CastOptions(to)
    if len(cells) > _PIECE:
        with suppress(pa.ArrowInvalid):
            yield slice(0, len(cells)), pc.call_function("cast", [cells], options)
            return
    for start in range(0, len(cells), _PIECE):
        piece = slice(start, start + _PIECE)
        try:
            yield piece, pc.call_function("cast", [cells.slice(start, _PIECE)], options)
        except pa.ArrowInvalid:
            yield piece, None
