"""Text as blocks of whole lines. A line ends with LF, CRLF or CR."""

import codecs
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from channel.arrays import Array, Ints
from channel.errors import RefusedFileError
from channel.formats.advice import NeedsRuleError
from channel.formats.buffers import text_from

MAX_LINE_BYTES = 4 << 20
# A quote that is still open after this many lines is a mistake, not a cell with line breaks.
MAX_LINES_IN_ROW = 100

CACHED = 1 << 19  # bytes that stay in the processor's cache through a few passes

_LF, _CR, _QUOTE = b'\n\r"'
_LEADING_MARKS = re.compile(rb"(?<![^\r\n])(?:\xef\xbb\xbf)+")

_Text = TypeVar("_Text", bytes, memoryview)


class Block(NamedTuple):
    """Whole lines up to `end`. The text after that comes again in the next block."""

    text: bytes
    end: int
    is_last: bool


def whole_lines(blocks: Iterator[bytes]) -> Iterator[Block]:
    """Blocks that end with a line, outside quotes if possible."""
    # The usual mark goes here, or `checked` would have to decode and search all that follows it.
    block = next(blocks, b"").removeprefix(codecs.BOM_UTF8)
    for following in blocks:
        _check_line_lengths(block)
        # A final CR may be the first half of a CRLF.
        if end := _outside_quotes(block, _line_start(block, 0, len(block) - block.endswith(b"\r"))):
            yield Block(block, end, False)
        block = b"".join((block[end:], following))  # unlike +, this lets other threads run
    _check_line_lengths(block)
    yield Block(block, len(block), True)


def _line_start(block: bytes, start: int, end: int) -> int:
    """The position after the last line end between two positions, or 0."""
    feed = block.rfind(b"\n", start, end)
    return max(feed, block.rfind(b"\r", max(feed, start), end)) + 1


def _check_line_lengths(block: bytes) -> None:
    start = 0
    while len(block) - start > MAX_LINE_BYTES:
        start = _line_start(block, start, start + MAX_LINE_BYTES + 1)
        if not start:
            raise RefusedFileError(
                f"A line is longer than the limit of {MAX_LINE_BYTES >> 20} MiB. "
                "Check that the file is a table with a row on each line."
            )


def _outside_quotes(block: bytes, end: int) -> int:
    """The line start at or just before `end` that no quoted cell runs across."""
    if b'"' not in block:
        return end
    quotes = int(np.count_nonzero(np.frombuffer(block, np.uint8, end) == _QUOTE))
    cut = end
    for _ in range(MAX_LINES_IN_ROW):
        if quotes % 2 == 0:
            return cut
        earlier = _line_start(block, 0, max(cut - 1 - block.endswith(b"\r\n", 0, cut), 0))
        quotes -= block.count(b'"', earlier, cut)
        cut = earlier
    return end


def checked(block: _Text, first_line: int) -> _Text | bytes:
    """Whole lines of UTF-8, less the byte order marks of files that were joined end to end."""
    if not block or np.frombuffer(block, np.uint8).max() < 0x80:
        return block
    try:
        has_marks = "\ufeff" in str(block, "utf-8")
    except UnicodeDecodeError as error:
        line = first_line + len((bytes(block[: error.start]) + b"?").splitlines()) - 1
        raise NeedsRuleError(
            f"Line {line} is not UTF-8 (byte 0x{block[error.start]:02x}). Text is read as UTF-8 "
            'unless a rule names its encoding, such as "cp1252" or "utf-16".',
            encoding="cp1252",
        ) from None
    return _LEADING_MARKS.sub(b"", block) if has_marks else block


def line_feeds(data: Array, shortest: int) -> Ints:
    """Where the lines end, found in words that have a bit for each byte. The words are no longer
    than the shortest line that is expected, and the result is empty if two lines end in one."""
    size = min(1 << max(shortest.bit_length() - 4, 0), 8)
    bits = np.packbits(data == _LF, bitorder="little")
    bits.resize(-(-len(bits) // size) * size, refcheck=False)
    flags = bits.view(f"<u{size}")
    words = np.flatnonzero(flags != 0)
    found = flags.take(words)
    below = found - 1
    if np.count_nonzero(found & below):
        return words[:0]
    feeds = words.astype(np.int32)
    feeds *= 8 * size
    feeds += np.bitwise_count(below)
    return feeds


def in_stretches(blocks: Iterator[Block], size: int) -> Iterator[tuple[bytes, int, int]]:
    """Blocks cut again after each so many lines, as a text and a range in it.

    One with quotes, or with too few lines, is passed on as it is.
    """
    held, missing = b"", size
    for text, end, _ in blocks:
        data, ends = np.frombuffer(text, np.uint8, 0 if _QUOTE in text else end), []
        for start in range(0, len(data), CACHED):
            feeds = data[start : start + CACHED] == _LF
            if (count := int(np.count_nonzero(feeds))) >= missing:
                ends += (np.flatnonzero(feeds)[missing - 1 :: size] + start + 1).tolist()
            missing = (missing - count - 1) % size + 1
        first = ends[0] if ends else end
        yield (held + memoryview(text)[:first], 0, len(held) + first) if held else (text, 0, first)
        yield from ((text, start, stop) for start, stop in pairwise(ends))
        held, missing = (text[ends[-1] : end], missing) if ends else (b"", size)
    yield held, 0, len(held)


def line_offsets(text: memoryview) -> Ints:
    """Where each line starts, and where the last one ends."""
    data = np.frombuffer(text, np.uint8)
    controls = np.flatnonzero(data[:-1] <= _CR)
    found = data[controls]
    ends = controls[(found == _LF) | ((found == _CR) & (data[controls + 1] != _LF))] + 1
    return np.concatenate([[0], ends, [len(data)]])


def split_lines(text: memoryview) -> pa.StringArray:
    """The lines with their ends."""
    return text_from(line_offsets(text), text)
