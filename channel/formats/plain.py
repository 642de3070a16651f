"""Cutting plain delimited text: no quotes, no empty lines, and the same number of cells in each.

Such text is cut at its separators in two thirds of the time that a full parser takes.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa

from channel.arrays import Array, Ints, to_arrow
from channel.formats.buffers import common_width, is_coded, pick, text_from, text_parts, windows
from channel.formats.lines import CACHED

_LF, _CR = b"\n\r"


def ended(text: memoryview) -> memoryview:
    """The text with an end to its last line, like that of its first."""
    if text[-1] == _LF:
        return text
    both = text[-1] != _CR and b"\r\n" in bytes(text[:4096])
    return memoryview(b"".join((text, b"\r\n" if both else b"\n")))


def columns(text: memoryview, separator: str, width: int) -> list[pa.StringArray] | None:
    """The columns of whole lines that have no quotes, or None unless they are plain."""
    if width < 2 or not separator.isascii():
        return None
    offsets, marks = _cut(np.frombuffer(text, np.uint8), ord(separator))
    ending = b"\r\n" if bytes(text[-2:]) == b"\r\n" else b"\n"
    line = separator.encode() * (width - 1) + ending
    if marks != line * (len(marks) // len(line)):
        return None
    step = 2 * len(line)
    if len(ending) == 2 and (offsets[step - 2 :: step] != offsets[step - 1 :: step]).any():
        return None  # something stands between a CR and its LF
    pieces = text_from(offsets, text)
    firsts = np.arange(0, len(pieces), step, dtype=np.int32)
    return [pick(pieces, to_arrow(firsts + 2 * at)) for at in range(width)]


def leading_width(columns: Sequence[pa.Array]) -> int:
    """The width of the first column, if it has just one, as times do, and keys follow. Else 0."""
    return 0 if len(columns) < 3 or is_coded(columns[0]) else common_width(columns[0])


def fixed_width(data: Array, starts: Ints, width: int) -> pa.StringArray:
    return text_from(_even_offsets(len(starts), width), windows(data, width)[starts].view(np.uint8))


@lru_cache(maxsize=8)
def _even_offsets(count: int, width: int) -> Ints:
    return np.arange(0, (count + 1) * width, width, dtype=np.int32)


def reach(data: Array, feeds: Ints, width: int) -> int:
    """How far past each line feed to take the last `width` cells of lines, for `ends`."""
    if width > 1:
        return 1
    return -int(data[-2] == _CR and (data[feeds - 1] == _CR).all())


def ends(tails: pa.StringArray, separator: str, width: int) -> list[pa.StringArray] | None:
    """The last `width` columns, from the lines' tails, or None unless those are plain."""
    if width > 1:
        return columns(text_parts(tails)[1].data, separator, width)
    return [tails] if is_plain(tails, separator) else None


def is_plain(cells: pa.StringArray, separator: str) -> bool:
    """Whether each is a single cell, with no separator or line end in it."""
    data = text_parts(cells)[1]
    return bool(data.min(initial=255) > _CR and not np.count_nonzero(data == ord(separator)))


def _cut(data: Array, separator: int) -> tuple[Ints, bytes]:
    """The offsets of cells and of the marks after them, in turn, and those marks: separators and
    control characters up to CR."""
    offsets, marks = [np.zeros(1, np.int32)], []
    for start in range(0, len(data), CACHED):
        block = data[start : start + CACHED]
        is_mark = block == separator
        is_mark |= block <= _CR
        found = np.flatnonzero(is_mark)
        marks.append(block.take(found).tobytes())
        offsets.append(np.empty(2 * len(found), np.int32))
        np.add(found, start, out=offsets[-1][::2], casting="unsafe")
        np.add(offsets[-1][::2], 1, out=offsets[-1][1::2])
    return np.concatenate(offsets), b"".join(marks)
