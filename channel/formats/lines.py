"""Text as blocks of whole lines. A line ends with LF, CRLF or CR."""

import codecs
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from channel.arrays import Ints
from channel.errors import RefusedFileError
from channel.formats.advice import NeedsRuleError
from channel.formats.buffers import text_from

MAX_LINE_BYTES = 4 << 20
# A quote that is still open after this many lines is a mistake, not a cell with line breaks.
MAX_LINES_IN_ROW = 100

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


def check_utf8(block: bytes, first_line: int) -> None:
    if not block or np.frombuffer(block, np.uint8).max() < 0x80:
        return
    try:
        block.decode()
    except UnicodeDecodeError as error:
        line = first_line + len((block[: error.start] + b"?").splitlines()) - 1
        raise NeedsRuleError(
            f"Line {line} is not UTF-8 (byte 0x{block[error.start]:02x}). Text is read as UTF-8 "
            'unless a rule names its encoding, such as "cp1252" or "utf-16".',
            encoding="cp1252",
        ) from None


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
