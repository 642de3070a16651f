"""Cuts the results of many objects into cells at once, and finds each cell's counter."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from channel.arrays import Ints, to_numpy
from channel.formats.buffers import matching, take, text_from, text_parts
from channel.formats.measurements.batch import Block
from channel.formats.numbers import Numbers, parse_numbers


@dataclass(frozen=True)
class Cells:
    text: pa.StringArray
    owner: Ints  # the object, in ascending order
    counter: Ints  # an index into `Counters.names`

    def only(self, rows: Ints) -> "Cells":
        return Cells(take(self.text, rows), self.owner[rows], self.counter[rows])


class Counters:
    """The counters of several blocks in one list, in order of block and p."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        declared = [sorted(block.counters.items()) for block in blocks]
        self.names = [name for pairs in declared for _, name in pairs]
        self.counts = np.array([len(pairs) for pairs in declared], np.int64)
        self.starts = np.cumsum(self.counts) - self.counts
        keys = [(at << 32) + p for at, pairs in enumerate(declared) for p, _ in pairs]
        self._keys = np.array([*keys, 2**62], np.int64)

    def find(self, block: Ints, p: Ints) -> Ints:
        """Each index, or -1 where the block has no such p."""
        wanted = (block << 32) + p
        # This is right wherever p counts up from 1.
        index: Ints = np.clip(self.starts[block] + p - 1, 0, len(self.names))
        missed = np.flatnonzero(self._keys[index] != wanted)
        found = np.searchsorted(self._keys, wanted[missed])
        index[missed] = np.where(self._keys[found] == wanted[missed], found, -1)
        return index


def from_bytes(texts: Sequence[bytes]) -> pa.StringArray:
    offsets = np.zeros(len(texts) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)), out=offsets[1:])
    return text_from(offsets, b"".join(texts))


def ranks(counts: Ints, starts: Ints | int = 0) -> Ints:
    """For each count, that many numbers from its start up."""
    shifts: Ints = np.repeat(starts - (np.cumsum(counts) - counts), counts)
    return shifts + np.arange(len(shifts))


def split_lists(texts: Sequence[bytes]) -> tuple[pa.StringArray, Ints]:
    """The words of all the texts, and how many each has."""
    offsets, data = text_parts(from_bytes([text.strip() for text in texts]))
    filled = offsets[1:] != offsets[:-1]
    lists = pc.ascii_split_whitespace(text_from(offsets, data, filled))
    return lists.values, np.diff(to_numpy(lists.offsets, np.int32)).astype(np.int64)


def split_indexed(texts: Sequence[bytes]) -> tuple[pa.StringArray, Ints, Ints]:
    """The texts of all the r elements, their p, and how many each object has."""
    offsets, data = text_parts(from_bytes([*texts, b"<"]))
    marks = np.flatnonzero((data == ord('"')) | (data == ord("<")))
    quotes = np.flatnonzero(data[marks] == ord('"'))
    bounds = np.empty((len(quotes) // 2, 4), np.int32)
    opening, closing = marks[quotes[::2]], marks[quotes[1::2]]
    bounds[:, 0], bounds[:, 1], bounds[:, 2] = opening + 1, closing, closing + 2
    bounds[:, 3] = np.where(data[closing + 1] == ord(">"), marks[quotes[1::2] + 1], closing + 2)
    pieces = text_from(np.append(bounds.ravel(), np.int32(len(data))), data)
    every = np.arange(0, bounds.size, 4)
    p = to_numpy(take(pieces, every).cast(pa.int64()), np.int64)
    return take(pieces, every + 2), p, np.diff(np.searchsorted(opening, offsets[:-1]))


def numbers(text: pa.StringArray) -> Numbers:
    """As in a table, except that a space is no thousands mark: `100 200` may be two results."""
    parsed = parse_numbers(text)
    if parsed.bad is None:  # Arrow read every cell, and it reads none with a space inside
        return parsed
    spaced = matching(text, r"\d[\s\p{Z}]+\d")
    return Numbers(np.where(spaced, np.nan, parsed.value), parsed.exact, parsed.bad | spaced)


def split_bins(cells: Cells) -> tuple[Cells, Ints | None]:
    """A cell for each bin of a multi-value result, and its bin from 1, or 0 for a single value."""
    if not np.count_nonzero(text_parts(cells.text)[1] == ord(",")):
        return cells, None
    lists = pc.split_pattern(cells.text, ",")
    counts = np.diff(to_numpy(lists.offsets, np.int32))
    split = Cells(lists.flatten(), np.repeat(cells.owner, counts), np.repeat(cells.counter, counts))
    return split, ranks(counts, (counts > 1).astype(np.int64))
