"""Cutting a shuffled poll by looking up its key cells among those of earlier polls.

That is quicker than making text of the keys and encoding it, unless they come in runs.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from channel.arrays import Array, Ints, to_arrow
from channel.formats import plain
from channel.formats.buffers import coded, distinct, pick, text_from, text_offsets
from channel.formats.lexicon import WIDEST, Lexicon, words_at
from channel.formats.lines import CACHED, line_feeds

_LEAST_BYTES = 1 << 20  # less text is parsed as quickly
_PROBE_BYTES = 1 << 16  # enough to meet most of a poll's times, so that the rest are found
_BLOCK_BYTES = 4 * CACHED
_FEW_CELLS, _MOST_CELLS = 1 << 10, 1 << 18
_MOST_KEYS, _MOST_FORMS = 8, 4
_MOST_SETBACKS = 6
_SAMPLE = 600  # rows
_NUMERALS = frozenset("0123456789+-.,eE% ")


@dataclass(frozen=True)
class _Form:
    """Lines that begin with a cell for each lexicon."""

    separator: str
    width: int
    shortest: int
    lexicons: Sequence[Lexicon]


class Lookup:
    """Shared by the threads that read files. A race between them loses only what one has learnt."""

    def __init__(self) -> None:
        self._forms: list[_Form] = []  # the latest first; replaced, never changed
        self._setbacks = self._rest = 0

    def cut(self, text: memoryview, separator: str, width: int) -> list[pa.Array] | None:
        """The columns of whole, unquoted lines, the keys as dictionaries. None unless the text is
        plain, and like one that was learnt from."""
        form = next((f for f in self._forms if (f.separator, f.width) == (separator, width)), None)
        if not form or len(text) < _LEAST_BYTES:
            return None
        if self._rest > 0:
            self._rest -= 1
            return None
        search = _Search(form)
        columns = search.columns(text)
        # Cells that are mostly new cost more this way, so it is tried less and less often.
        paid = columns and 4 * search.missed < len(columns[0]) * len(form.lexicons)
        self._setbacks = 0 if paid else min(self._setbacks + 1, _MOST_SETBACKS)
        self._rest = 2**self._setbacks - 2
        if columns:
            kept = list(map(_worth_keeping, search.lexicons, columns))
            self._keep(replace(form, lexicons=kept))
        return columns

    def learn(self, columns: Sequence[pa.StringArray], separator: str, size: int) -> None:
        """Note the columns of plain text of this many bytes. Keys are taken to reach as far as the
        last cell that is no number: a wrong guess only costs time."""
        if size < _LEAST_BYTES or self._rest > 0:
            return
        firsts = [column[0].as_py() for column in columns[:-1][:_MOST_KEYS]]
        keys = [at for at, cell in enumerate(firsts) if not _NUMERALS.issuperset(cell)]
        leading = columns[: max(keys, default=-1) + 1]
        if not leading or any(map(_is_in_runs, leading)):
            return
        lengths = [np.diff(text_offsets(column)) for column in leading]
        widths = [max(1 << int(own.max()).bit_length(), 8) for own in lengths]
        if max(widths) <= WIDEST:
            shortest = sum(int(own.min()) for own in lengths) + len(columns)
            lexicons = [Lexicon.empty(ord(separator), width) for width in widths]
            self._keep(_Form(separator, len(columns), shortest, lexicons))

    def _keep(self, form: _Form) -> None:
        others = (f for f in self._forms if (f.separator, f.width) != (form.separator, form.width))
        self._forms = [form, *others][:_MOST_FORMS]


class _Search:
    """One text's way through the lexicons, which grow by the cells that they lack."""

    def __init__(self, form: _Form) -> None:
        self._form = form
        self._codes: list[list[Ints]] = [[] for _ in form.lexicons]
        self.lexicons = list(form.lexicons)
        self.missed = 0

    def columns(self, text: memoryview) -> list[pa.Array] | None:
        rest = self._form.width - len(self.lexicons)
        data, done = np.frombuffer(text, np.uint8), 0
        pieces = [np.zeros((1, 2), np.int32)]  # where each line's rest starts, and where it ends
        while done < len(data):
            size = min(_BLOCK_BYTES if done else _PROBE_BYTES, len(data) - done)
            feeds = line_feeds(data[done : done + size], self._form.shortest)
            if not len(feeds):
                return None
            block = data[done:]
            if len(block) < size + WIDEST:
                block = np.concatenate([block, np.zeros(WIDEST, np.uint8)])
            starts = self._past_keys(block, feeds)
            if starts is None:
                return None
            pieces.append(np.empty((len(feeds), 2), np.int32))
            np.add(starts, done, out=pieces[-1][:, 0], casting="unsafe")
            np.add(feeds, done, out=pieces[-1][:, 1])
            done += int(feeds[-1]) + 1
        offsets = np.concatenate(pieces).ravel()[1:]
        offsets[2::2] += plain.reach(data, offsets[2::2], rest)
        places = to_arrow(np.arange(1, len(offsets), 2, dtype=np.int32))
        last = plain.ends(pick(text_from(offsets, text), places), self._form.separator, rest)
        keys = zip(self.lexicons, self._codes, strict=True)
        return last and [*(coded(one.cells, np.concatenate(codes)) for one, codes in keys), *last]

    def _past_keys(self, block: Array, feeds: Ints) -> Ints | None:
        """Code the key cells of some lines, and give where the rest of each starts."""
        starts = np.zeros(len(feeds), np.intp)
        np.add(feeds[:-1], 1, out=starts[1:])
        for at, lexicon in enumerate(self.lexicons):
            words, lengths = words_at(block, starts, lexicon.width, lexicon.separator)
            codes = lexicon.find(words)
            if codes.min() < 0:
                rows = np.flatnonzero(codes < 0)
                if not (grown := lexicon.plus(words.take(rows, 0))):
                    return None
                self.lexicons[at], codes[rows] = grown
                self.missed += len(rows)
            self._codes[at].append(codes)
            starts += lengths
        return starts


def _is_in_runs(column: pa.StringArray) -> bool:
    """Whether its first cells change now and then, rather than never or most of the time."""
    index = distinct(column[:_SAMPLE])[1]
    return 0 < 3 * int(np.count_nonzero(index[1:] != index[:-1])) <= len(index)


def _worth_keeping(lexicon: Lexicon, column: pa.DictionaryArray) -> Lexicon:
    """A few cells that have replaced others are likely to be times, which do not come again."""
    known = len(lexicon.cells)
    if min(known, _FEW_CELLS) <= len(column.dictionary) and known <= _MOST_CELLS:
        return lexicon
    return Lexicon.empty(lexicon.separator, lexicon.width)
