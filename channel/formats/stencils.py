"""Cutting a poll along the key cells of an earlier one.

A poller writes the same resources and metrics in the same order every time. Finding the lines and
checking that those cells are unchanged takes a third of the time that parsing them would.
"""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

import numpy as np
import pyarrow as pa

from channel.arrays import Ints, to_arrow
from channel.formats import plain
from channel.formats.buffers import (
    are_equal,
    as_text,
    join,
    pick,
    text_from,
    text_offsets,
    text_parts,
)
from channel.formats.lines import line_feeds

Columns = Sequence[pa.StringArray]

# With fewer rows, parsing is as quick.
_LEAST_ROWS = 500
# Enough for several pollers whose files arrive in turn.
_KEPT = 6
_KEPT_BYTES = 48 << 20


@dataclass(frozen=True, eq=False)
class _Stencil:
    """Lines of one optional cell of a fixed width, then the `steady` cells, then the rest."""

    separator: str
    width: int
    leading: bool
    steady: Columns

    @cached_property
    def middles(self) -> pa.StringArray:
        """Each line's steady cells, with the separators around them."""
        return join(*[""] * self.leading, *self.steady, "", separator=self.separator)

    @cached_property
    def _lengths(self) -> Ints:
        return np.diff(text_offsets(self.middles))

    @cached_property
    def _shortest(self) -> int:
        return int(self._lengths.min())

    @cached_property
    def _places(self) -> tuple[pa.Array, pa.Array]:
        """Where the steady cells and the rest stand, among the pieces of all the lines."""
        lines = np.arange(0, 4 * len(self.middles), 4, dtype=np.int32)
        return to_arrow(lines + 1), to_arrow(lines + 2)

    def cut(self, text: memoryview) -> Columns | None:
        """The columns of unquoted text, or None unless every line fits."""
        mark, count = self.separator.encode(), len(self.steady[0])
        start = bytes(text[:4096])
        head = start.find(mark) if self.leading else 0
        if head < self.leading or not start.startswith(self.middles[0].as_py().encode(), head):
            return None
        data = np.frombuffer(text, np.uint8)
        feeds = line_feeds(data, head + self._shortest)
        if len(feeds) != count or feeds[-1] != len(data) - 1:
            return None

        # Each line in four pieces: its leading cell, its steady cells, the rest, and its end.
        rest = self.width - self.leading - len(self.steady)
        offsets = np.empty(4 * count + 1, np.int32)
        offsets[0] = 0
        np.add(feeds, 1, out=offsets[4::4])
        np.add(offsets[:-1:4], head, out=offsets[1::4])
        np.add(offsets[1::4], self._lengths, out=offsets[2::4])
        np.add(feeds, plain.reach(data, feeds, rest), out=offsets[3::4])
        if np.count_nonzero(offsets[2::4] > offsets[3::4]):
            return None
        pieces = text_from(offsets, text)
        middles, tails = (pick(pieces, places) for places in self._places)
        if not _same(middles, self.middles):
            return None

        first = [plain.fixed_width(data, offsets[:-1:4], head)] if self.leading else []
        heads = [cells[:1] if _same(cells[1:], cells[:-1]) else cells for cells in first]
        if not all(plain.is_plain(cells, self.separator) for cells in heads):
            return None
        last = plain.ends(tails, self.separator, rest)
        return [*first, *self.steady, *last] if last and len(last[0]) == count else None


def _same(one: pa.StringArray, other: pa.StringArray) -> bool:
    """Whether cells of the same lengths are equal. Arrow's own test would hold up other threads."""
    ours, theirs = text_parts(one)[1], text_parts(other)[1]
    words = len(ours) // 8 * 8
    same = np.array_equal(ours[:words].view(np.uint64), theirs[:words].view(np.uint64))
    return same and np.array_equal(ours[words:], theirs[words:])


class Stencils:
    """Shared by the threads that read files."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._stencils: list[_Stencil] = []  # these lists are replaced, never changed
        self._seen: list[tuple[str, Columns]] = []

    def cut(self, text: memoryview, separator: str, width: int) -> Columns | None:
        for stencil in self._stencils:
            if (stencil.separator, stencil.width) == (separator, width) and (
                columns := stencil.cut(text)
            ):
                return columns
        return None

    def learn(self, columns: Columns, separator: str) -> None:
        """Note the columns of unquoted text, and make a stencil of those that have come before."""
        if len(columns[0]) < _LEAST_ROWS or len(columns) < 2:
            return
        leading = plain.leading_width(columns) > 0
        with self._lock:
            for mark, earlier in self._seen:
                if mark != separator or len(earlier) != len(columns):
                    continue
                pairs = zip(columns[leading:-1], earlier[leading:-1], strict=True)
                if steady := [new for new, _ in takewhile(lambda p: are_equal(*p), pairs)]:
                    stencil = _Stencil(separator, len(columns), leading, list(map(as_text, steady)))
                    self._stencils = [stencil, *self._stencils][:_KEPT]
                    return
            size = sum(column.get_total_buffer_size() for column in columns)
            self._seen = [(separator, columns), *self._seen][: min(_KEPT, _KEPT_BYTES // size + 1)]
