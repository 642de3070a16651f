"""Cutting plain delimited text: no quotes, no empty lines, and the same number of cells in each.

Such text is cut at its separators in two thirds of the time that a full parser takes.
"""

import numpy as np
import pyarrow as pa

from channel.arrays import Array, Ints, to_arrow
from channel.formats.buffers import pick, text_from
from channel.formats.lines import CACHED

_LF, _CR = b"\n\r"


def columns(text: memoryview, separator: str, width: int) -> list[pa.StringArray] | None:
    """The columns of text that has no quotes, or None unless it is plain."""
    if width < 2 or not separator.isascii() or not text:
        return None
    text = text if text[-1] == _LF else memoryview(bytes(text) + b"\n")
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
