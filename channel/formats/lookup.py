"""Cutting a shuffled poll by looking up its key cells among those of earlier polls.

That is quicker than making text of the keys and encoding it, unless they come in runs.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from channel.arrays import to_arrow
from channel.formats import plain
from channel.formats.buffers import coded, distinct, pick, text_from, text_offsets
from channel.formats.lexicon import WIDEST, Lexicon, words_at
from channel.formats.lines import line_feeds

_LEAST_BYTES = 1 << 20  # less text is parsed as quickly
_MOST_CELLS, _MOST_KEYS, _MOST_FORMS = 1 << 18, 8, 4
_MOST_SETBACKS = 6
_SAMPLE = 600  # rows
_NUMERALS = frozenset("0123456789+-.,eE% ")


@dataclass(frozen=True)
class _Form:
    """Lines of an optional cell of a fixed width, then a key for each lexicon, then the rest."""

    separator: str
    width: int
    shortest: int
    head: int
    lexicons: Sequence[Lexicon]

    def cut(self, text: memoryview) -> "tuple[list[pa.Array], _Form, float] | None":
        """The columns; the form with the new keys; and their greatest share of any column."""
        data, mark = np.frombuffer(text, np.uint8), ord(self.separator)
        feeds = line_feeds(data, self.shortest)
        starts, columns = np.zeros(len(feeds), np.intp), []
        np.add(feeds[:-1], 1, out=starts[1:])
        if not len(feeds) or starts[-1] + self.head >= feeds[-1]:
            return None
        if self.head:
            first = plain.fixed_width(data, starts, self.head)
            is_ended = (data[self.head :].take(starts) == mark).all()
            if not (is_ended and plain.is_plain(first, self.separator)):
                return None
            columns.append(first)
            starts += self.head + 1

        lexicons, new = [], 0
        for lexicon in self.lexicons:
            words, lengths = words_at(data, starts, lexicon.width, mark)
            if not (found := lexicon.codes(words)):
                return None
            grown, codes, missed = found
            columns.append(coded(grown.cells, codes))
            lexicons.append(
                grown if len(grown.cells) <= _MOST_CELLS else Lexicon.empty(mark, grown.width)
            )
            starts += lengths
            new = max(new, missed)

        rest = self.width - len(columns)
        offsets = np.empty(2 * len(feeds), np.int32)
        offsets[::2] = starts
        np.add(feeds, plain.reach(data, feeds, rest), out=offsets[1::2])
        places = to_arrow(np.arange(0, len(offsets), 2, dtype=np.int32))
        if not (last := plain.ends(pick(text_from(offsets, text), places), self.separator, rest)):
            return None
        return columns + last, replace(self, lexicons=lexicons), new / len(feeds)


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
        columns, form, new = form.cut(text) or (None, form, 1.0)
        self._keep(form)
        # New keys cost more this way, so after each setback in a row it rests for longer.
        self._setbacks = 0 if new < 0.25 else min(self._setbacks + 1, _MOST_SETBACKS)
        self._rest = 2**self._setbacks - 2
        return columns

    def learn(self, columns: Sequence[pa.StringArray], separator: str, size: int) -> None:
        """Note the columns of plain text of this many bytes. Keys are taken to reach as far as the
        last cell that is no number: a wrong guess only costs time."""
        if size < _LEAST_BYTES or self._rest > 0:
            return
        head = plain.leading_width(columns)
        keys = list(columns[bool(head) : -1][:_MOST_KEYS])
        while keys and _NUMERALS.issuperset(keys[-1][0].as_py()):
            keys.pop()
        if not keys or any(map(_is_in_runs, keys)):
            return
        lengths = [np.diff(text_offsets(column)) for column in keys]
        widths = [max(1 << int(own.max()).bit_length(), 8) for own in lengths]
        if max(head, *widths) <= WIDEST:
            shortest = head + sum(int(own.min()) for own in lengths) + len(columns)
            lexicons = [Lexicon.empty(ord(separator), width) for width in widths]
            self._keep(_Form(separator, len(columns), shortest, head, lexicons))

    def _keep(self, form: _Form) -> None:
        others = (f for f in self._forms if (f.separator, f.width) != (form.separator, form.width))
        self._forms = [form, *others][:_MOST_FORMS]


def _is_in_runs(column: pa.StringArray) -> bool:
    """Whether its first cells change now and then, rather than never or most of the time."""
    index = distinct(column[:_SAMPLE])[1]
    return 0 < 3 * int(np.count_nonzero(index[1:] != index[:-1])) <= len(index)
