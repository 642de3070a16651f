"""Key columns as distinct names and an index into them."""

import threading
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from os.path import splitext

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from channel.arrays import Flags, Ints, in_use, to_arrow
from channel.formats.buffers import (
    are_equal,
    as_text,
    blank,
    coded,
    distinct,
    is_coded,
    join,
    take,
    text_offsets,
    text_parts,
    tidy,
)
from channel.formats.lookup import Lookup
from channel.formats.stencils import Stencils
from channel.spelling import composed

_EXTENSIONS = frozenset(
    (
        *(".csv", ".tsv", ".psv", ".tab", ".txt", ".dat", ".log", ".parquet", ".pq", ".xlsx"),
        *(".xlsm", ".xml", ".json", ".jsonl", ".ndjson", ".lp", ".influx", ".prom", ".om"),
        *(".graphite", ".gz", ".gzip", ".zst", ".zstd", ".bz2"),
    )
)
# Enough for the key columns of several pollers whose files arrive in turn.
_MEMO_ENTRIES = 16
_MEMO_BYTES = 32 << 20
# Fewer rows than this are encoded in less time than it takes to look them up.
_MEMO_MIN_ROWS = 16


@dataclass(frozen=True)
class Names:
    names: pa.StringArray
    index: Ints  # int32
    missing: Flags | None = None  # the rows with no name

    def only(self, rows: Ints) -> "Names":
        """These rows, and no name that none of them has."""
        return Names(*in_use(self.names, self.index.take(rows)))


@dataclass(eq=False)
class _Entry:
    columns: Sequence[pa.Array]
    kind: object  # how the columns were read
    names: Names
    size: int


class KeyMemo:
    """The key columns of recent files. Comparing with one is far cheaper than encoding it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._entries: list[_Entry] = []  # the latest first; replaced, never changed
        self.stencils = Stencils()
        self.lookup = Lookup()

    def names(self, columns: Sequence[pa.Array], labels: tuple[str, ...] | None = None) -> Names:
        """What `read_names` gives, as the same object for the same columns."""
        return self._kept(columns, labels, lambda: read_names(columns, labels))

    def shared(self, names: pa.StringArray, index: Ints) -> Names:
        """Those of these finished names that are in use, as the same object for the same rows."""
        column = coded(names, index)
        return self._kept([column], "finished", lambda: Names(*distinct(column)))

    def _kept(self, columns: Sequence[pa.Array], kind: object, read: Callable[[], Names]) -> Names:
        if len(columns[0]) < _MEMO_MIN_ROWS:
            return read()
        for entry in self._entries:
            alike = entry.kind == kind and len(entry.columns) == len(columns)
            if alike and all(map(are_equal, entry.columns, columns)):
                entry.columns = columns  # a stencil gives these very objects again
                break
        else:
            size = sum(column.get_total_buffer_size() for column in columns)
            entry = _Entry(columns, kind, read(), size)
        with self._lock:
            entries = [entry, *(e for e in self._entries if e is not entry)][:_MEMO_ENTRIES]
            while sum(e.size for e in entries[2:]) > _MEMO_BYTES:
                entries.pop()
            self._entries = entries
        return entry.names


def read_names(columns: Sequence[pa.Array], labels: tuple[str, ...] | None = None) -> Names:
    """The columns' cells joined by "/", or with labels as `k=v,k=v` less the empty cells."""
    parts = [_clean(*distinct(c if is_coded(c) else as_text(c))) for c in columns]
    if len(parts) == 1:
        names, index = parts[0]
        offsets = text_offsets(names)
        unnamed = offsets[1:] == offsets[:-1]
    else:
        index = reduce(_pair, (index for _, index in parts))
        rows = np.empty(index.max(initial=-1) + 1, np.int64)
        rows[index] = np.arange(len(index))
        cells = [take(names, codes[rows]) for names, codes in parts]
        names, merged = distinct(
            _labelled(cells, labels) if labels else join(*cells, separator="/")
        )
        index, unnamed = merged[index], np.zeros(len(names), bool)
        unnamed[merged] = np.all([blank(part) for part in cells], axis=0)
    return Names(names, index, unnamed[index] if np.count_nonzero(unnamed) else None)


def _pair(one: Ints, other: Ints) -> Ints:
    return distinct(to_arrow(one.astype(np.int64) << 32 | other))[1]


def _labelled(cells: list[pa.StringArray], labels: tuple[str, ...]) -> pa.StringArray:
    pairs = (
        pc.if_else(pc.match_substring_regex(part, "^$"), part, join(f",{label}=", part))
        for label, part in zip(labels, cells, strict=True)
    )
    return pc.utf8_slice_codeunits(join(*pairs), 1)


def _clean(names: pa.StringArray, index: Ints) -> tuple[pa.StringArray, Ints]:
    """Make one name of those that differ only in padding or in how an accent is stored."""
    data = text_parts(names)[1].view(np.int8)
    if not len(data) or data.min() > ord(" "):  # ASCII with no spaces
        return names, index
    cleaned = composed(tidy(names))
    if cleaned.equals(names):
        return names, index
    cleaned, merged = distinct(cleaned)
    return cleaned, merged[index]


def resource_of_file(file_name: str) -> str:
    """The name less its extensions. Other dots, as in an address, are part of it."""
    stem, extension = splitext(file_name)
    if extension.lower() in _EXTENSIONS:
        return resource_of_file(stem)
    return unicodedata.normalize("NFC", file_name)
