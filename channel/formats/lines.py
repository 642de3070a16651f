"""Text as blocks of whole lines. A line ends with LF, CRLF or CR."""

import codecs
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pyarrow as pa

from channel.arrays import Array, Ints
from channel.errors import RefusedFileError
from channel.formats.advice import NeedsRuleError
from channel.formats.buffers import text_from

MAX_LINE_BYTES = 4 << 20
# A quote that is still open after this many lines is a mistake, not a cell with line breaks.
MAX_LINES_IN_ROW = 100

_USUAL_LINE = 16  # bytes, at least

_LF, _CR, _QUOTE = b'\n\r"'


def whole_lines(blocks: Iterator[bytes]) -> Iterator[tuple[bytes, bool]]:
    """Blocks that end with a line, outside quotes if possible, each with whether it is the last."""
    block = next(blocks, b"").removeprefix(codecs.BOM_UTF8)
    for following in blocks:
        _check_line_lengths(block)
        # A final CR may be the first half of a CRLF.
        if end := _outside_quotes(block, _line_start(block, 0, len(block) - block.endswith(b"\r"))):
            yield block[:end], False
        block = block[end:] + following
    _check_line_lengths(block)
    yield block, True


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


def check_utf8(block: bytes | memoryview, first_line: int) -> None:
    if not block or np.frombuffer(block, np.uint8).max() < 0x80:
        return
    try:
        str(block, "utf-8")
    except UnicodeDecodeError as error:
        line = first_line + len((bytes(block[: error.start]) + b"?").splitlines()) - 1
        raise NeedsRuleError(
            f"Line {line} is not UTF-8 (byte 0x{block[error.start]:02x}). Text is read as UTF-8 "
            'unless a rule names its encoding, such as "cp1252" or "utf-16".',
            encoding="cp1252",
        ) from None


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


def in_stretches(blocks: Iterator[bytes], size: int) -> Iterator[tuple[bytes, int, int]]:
    """Blocks of whole lines, cut again after each so many lines, as a block and a range in it.

    One with quotes, or with very short lines, is passed on as it is.
    """
    held, count = b"", 0
    for block in blocks:
        feeds = line_feeds(np.frombuffer(b"" if _QUOTE in block else block, np.uint8), _USUAL_LINE)
        ends = (feeds[size - count - 1 :: size] + 1).tolist()
        first = held + memoryview(block)[: ends[0] if ends else None]
        yield first, 0, len(first)
        yield from ((block, start, end) for start, end in pairwise(ends))
        held, count = (block[ends[-1] :], (count + len(feeds)) % size) if ends else (b"", 0)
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
