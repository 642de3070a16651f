"""The distinct cells of a column, in a hash table that is searched for many cells at once.

A cell is handled as *words*: its bytes and its separator, padded with zeros to 1, 2, 4 or 8 whole
numbers of 64 bits. The hash only says where to look. Every match is of all the words.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa

from channel.arrays import Array, Flags, Ints, Wholes, to_numpy
from channel.formats.buffers import distinct, text_array, text_from, windows

WIDEST = 64  # bytes

_FACTORS = np.array([pow(0x9E3779B97F4A7C15, n + 1, 2**64) for n in range(8)], np.uint64)
_SPARE_BITS = 3  # with eight slots to a cell or more, few are not in their own
_MOST_PROBES = 32
_CR = ord("\r")
_NO_CELLS = text_array([])


def words_at(data: Array, starts: Ints, width: int, separator: int) -> tuple[Wholes, Ints]:
    """The cells that start at these rising places, and their lengths with the separator. A cell
    that does not fit the width lacks its separator."""
    last = len(data) - width
    inside = np.searchsorted(starts, last)
    cells = windows(data, width)[np.minimum(starts, last)]
    padded = np.frombuffer(data[last:].tobytes() + bytes(width), np.uint8)
    cells[inside:] = windows(padded, width)[starts[inside:] - last]
    cells = cells.view(np.uint8)
    marks = np.packbits(cells == separator, bitorder="little").view(f"<u{width // 8}")
    lengths = np.bitwise_count(marks ^ (marks - 1)).astype(np.intp)
    words = cells.view(np.uint64).reshape(len(starts), -1)
    words &= _masks(width).take(lengths, 0, mode="clip")
    return words, lengths


@dataclass(frozen=True, eq=False)
class Lexicon:
    """Never changed, so threads may share it. A cell's code is its place in `cells`."""

    separator: int
    cells: pa.StringArray
    words: Wholes
    slots: Array  # codes, each in the slot that it hashes to or the next that was free (-1)

    @staticmethod
    def empty(separator: int, width: int) -> "Lexicon":
        return Lexicon(separator, _NO_CELLS, np.empty((0, width // 8), np.uint64), np.empty(0))

    @property
    def width(self) -> int:
        return int(self.words.shape[1]) * 8

    def codes(self, words: Wholes) -> "tuple[Lexicon, Ints, int] | None":
        """A lexicon that has all these cells, their codes in it, and how many were not found. None
        if any is too wide or has a control character, or if too many hash alike."""
        codes = self._find(words)
        if codes.min() >= 0:
            return self, codes, 0
        rows = np.flatnonzero(codes < 0)
        if not (grown := self._plus(words.take(rows, 0))):
            return None
        lexicon, codes[rows] = grown
        return lexicon, codes, len(rows)

    def _find(self, words: Wholes) -> Ints:
        """Each cell's code, or -1."""
        if not len(self.words):
            return np.full(len(words), -1)
        places = _places(words, self.slots)
        codes = self.slots.take(places, mode="clip").astype(np.intp)
        rows = np.flatnonzero(self._differs(codes, words))
        while len(rows := rows[codes[rows] >= 0]):
            places[rows] += 1
            codes[rows] = found = self.slots.take(places[rows], mode="wrap")
            rows = rows[self._differs(found, words.take(rows, 0))]
        return codes

    def _plus(self, words: Wholes) -> "tuple[Lexicon, Ints] | None":
        buffers = [None, pa.py_buffer(words)]
        new, index = distinct(pa.Array.from_buffers(pa.binary(self.width), len(words), buffers))
        letters = to_numpy(new, f"V{self.width}").view(np.uint8).reshape(len(new), -1)
        marks = letters == self.separator
        if np.count_nonzero(marks) < len(new):
            return None
        lengths = marks.argmax(axis=1)
        text = letters[_masks(self.width).take(lengths, 0).view(np.uint8) != 0]
        if text.min(initial=255) <= _CR:
            return None
        cells = pa.concat_arrays([self.cells, text_from(np.cumsum(np.append(0, lengths)), text)])
        known = len(self.words)
        words = np.concatenate([self.words, letters.view(np.uint64)])
        size = 1 << max(len(words).bit_length() + _SPARE_BITS, 12)
        if size == len(self.slots):
            slots, first = self.slots.copy(), known
        else:
            slots, first = np.full(size, -1, np.min_scalar_type(-size >> _SPARE_BITS)), 0
        if not _enter(words, first, slots):
            return None
        return Lexicon(self.separator, cells, words, slots), index + known

    def _differs(self, codes: Ints, words: Wholes) -> Flags:
        unequal = self.words.take(codes, 0, mode="clip") != words
        differs: Flags = unequal.view(f"u{words.shape[1]}").ravel() != 0
        return differs


def _places(words: Wholes, slots: Array) -> Ints:
    hashes = words @ _FACTORS[: words.shape[1]]
    hashes >>= 65 - len(slots).bit_length()
    return hashes.view(np.int64)


def _enter(words: Wholes, first: int, slots: Array) -> bool:
    """Give each code from `first` on a slot, unless that takes too many tries."""
    codes, places = np.arange(first, len(words)), _places(words[first:], slots)
    for _ in range(_MOST_PROBES):
        free = slots[places] < 0
        slots[places[free]] = codes[free]
        left = slots[places] != codes
        if not left.any():
            return True
        codes, places = codes[left], (places[left] + 1) % len(slots)
    return False


@cache
def _masks(width: int) -> Wholes:
    """For each length, the words that keep so many bytes."""
    kept = np.arange(width) < np.arange(width + 1)[:, None]
    return (kept * np.uint8(255)).view(np.uint64)
