"""A file as stretches of numbered lines, and the means to cut all of a stretch's lines at once."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from channel.arrays import Array, Flags, Ints
from channel.formats.buffers import take, text_array, text_from, text_offsets, text_parts
from channel.formats.content import to_utf8
from channel.formats.lines import checked, split_lines, whole_lines
from channel.formats.vocabulary import looks_like_date

QUOTE, BACKSLASH = b'"\\'


@dataclass(frozen=True)
class Lines:
    """Lines that are not blank, without their padding and their ends."""

    cells: pa.StringArray
    numbers: Ints  # rising

    def __len__(self) -> int:
        return len(self.numbers)

    @cached_property
    def _parts(self) -> tuple[Ints, Array]:
        offsets, data = text_parts(self.cells)
        return offsets.astype(np.int64), data

    @property
    def data(self) -> Array:
        return self._parts[1]

    @property
    def starts(self) -> Ints:
        return self._parts[0][:-1]

    @property
    def ends(self) -> Ints:
        return self._parts[0][1:]

    def where(self, wanted: Flags) -> "Lines":
        if wanted.all():
            return self
        return Lines(take(self.cells, np.flatnonzero(wanted)), self.numbers[wanted])

    def flags(self, places: Ints) -> Flags:
        flags = np.zeros(len(self), bool)
        flags[places] = True
        return flags

    def texts(self, numbers: Ints) -> pa.StringArray:
        return take(self.cells, np.searchsorted(self.numbers, numbers))

    def find(self, characters: bytes) -> Ints:
        """The positions in `data` of these characters, where no backslash escapes them."""
        found = self.data == characters[0]
        for character in characters[1:]:
            found |= self.data == character
        found[self._escaped] = False
        return np.flatnonzero(found)

    @cached_property
    def backslashes(self) -> Ints:
        return np.flatnonzero(self.data == BACKSLASH)

    @cached_property
    def _escaped(self) -> Ints:
        slashes = self.backslashes
        slashes = slashes[slashes + 1 < self.ends[self.line_of(slashes)]]
        first_of_run = np.maximum.accumulate(np.where(np.diff(slashes, prepend=-2) > 1, slashes, 0))
        escaping: Ints = slashes[(slashes - first_of_run) % 2 == 0]
        return escaping + 1

    def line_of(self, positions: Ints) -> Ints:
        """The place of the line that each of some rising positions is in."""
        counts = np.diff(np.searchsorted(positions, self._parts[0]))
        return np.repeat(np.arange(len(self)), counts)

    def unquoted(self, positions: Ints, quotes: Ints) -> Ints:
        """The positions that have an even number of the quotes before them in their line."""
        if not len(quotes) or not len(positions):
            return positions
        before_line = np.searchsorted(quotes, self.starts)[self.line_of(positions)]
        outside: Ints = positions[(np.searchsorted(quotes, positions) - before_line) & 1 == 0]
        return outside

    def cut(self, starts: Ints, ends: Ints) -> pa.StringArray:
        return cut(self.data, starts, ends)


def cut(data: Array, starts: Ints, ends: Ints) -> pa.StringArray:
    """The text of spans that follow one another."""
    offsets = np.zeros(2 * len(starts) + 1, np.int32)
    offsets[1::2], offsets[2::2] = starts, ends
    return take(text_from(offsets, data), np.arange(1, 2 * len(starts), 2))


def first(positions: Ints, starts: Ints, ends: Ints) -> Ints:
    """The first of the rising positions in each span, or else the span's end."""
    following = np.append(positions, np.iinfo(np.int64).max)[np.searchsorted(positions, starts)]
    found: Ints = np.minimum(following, ends)
    return found


def words(cells: pa.StringArray, count: int) -> tuple[list[pa.StringArray], Ints]:
    """The first words of unpadded cells, empty where there are fewer, and each cell's count."""
    split = pc.ascii_split_whitespace(cells)
    offsets = np.frombuffer(split.buffers()[1], np.int32, len(cells) + 1)
    counts, found = np.diff(offsets), pa.concat_arrays([split.values, text_array([""])])
    places = (np.where(counts > at, offsets[:-1] + at, len(found) - 1) for at in range(count))
    return [take(found, place) for place in places], counts


def begins(cells: pa.StringArray, character: bytes) -> Flags:
    offsets, data = text_parts(cells)
    found: Flags = offsets[1:] > offsets[:-1]
    found[found] = data[offsets[:-1][found]] == ord(character)
    return found


def is_empty(cells: pa.StringArray) -> Flags:
    found: Flags = np.diff(text_offsets(cells)) == 0
    return found


def replaced(cells: pa.StringArray, where: Flags, text: str) -> pa.StringArray:
    if not where.any():
        return cells
    places = np.where(where, len(cells), np.arange(len(cells)))
    return take(pa.concat_arrays([cells, text_array([text])]), places)


class Text:
    """A file's lines, in stretches of about `size` bytes. It can be read any number of times."""

    def __init__(
        self, blocks: Callable[[], Iterator[bytes]], encoding: str | None, size: int
    ) -> None:
        self._blocks = blocks
        self._encoding = encoding
        self._size = size
        self.facts = {"encoding": encoding or "utf-8"}

    def __iter__(self) -> Iterator[Lines]:
        blocks, number = self._blocks(), 1
        blocks = to_utf8(blocks, self._encoding) if self._encoding else blocks
        for text, size, _ in whole_lines(blocks):
            if not (block := memoryview(checked(memoryview(text)[:size], number))):
                continue
            records = split_lines(block)
            evenly = np.linspace(0, len(block), max(round(len(block) / self._size), 1) + 1)
            cuts = np.searchsorted(text_parts(records)[0], evenly.astype(np.int32))
            for start, end in pairwise(cuts.tolist()):
                cells = pc.ascii_trim_whitespace(records[start:end])
                lines = Lines(cells, np.arange(number + start, number + end))
                if len(lines := lines.where(lines.ends > lines.starts)):
                    yield lines
            number += len(records)

    def texts(self, numbers: Ints) -> pa.StringArray:
        return Cursor(self).texts(numbers)


class Cursor:
    """Finds the text of lines by reading on. A request may not go back before the last one."""

    def __init__(self, text: Text) -> None:
        self._rest = iter(text)
        self._lines: Lines | None = None

    def texts(self, numbers: Ints) -> pa.StringArray:
        """In the order asked; empty for a line that is blank or not there."""
        found, index, count = [text_array([""])], np.zeros(len(numbers), np.int64), 1
        while len(numbers) and (lines := self._lines or next(self._rest, None)):
            here = np.flatnonzero(np.isin(numbers, lines.numbers))
            found.append(lines.texts(numbers[here]))
            index[here] = count + np.arange(len(here))
            count += len(here)
            self._lines = lines if lines.numbers[-1] >= numbers.max() else None
            if self._lines:
                break
        return take(pa.concat_arrays(found), index)


def dated_column(columns: list[pa.StringArray]) -> int | None:
    """The first column that begins with a date."""
    return next((at for at, c in enumerate(columns) if looks_like_date(c[0].as_py())), None)
