"""JSON Lines as a table, with a column for every key that any line has."""

import pickle
import tempfile
import weakref
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from channel.formats.linewise.json_objects import ObjectParser, Objects
from channel.formats.linewise.text import Cursor, Text, dated_column
from channel.formats.table import MAX_CELLS, Header, Rows

_SPOOL_BYTES = 64 << 20  # held in memory


class JsonLines:
    """The last line may bring a new key, so all are parsed first, and kept in a temporary file."""

    point_is_decimal = True

    def __init__(self, text: Text) -> None:
        self._text = text
        self._spool = tempfile.SpooledTemporaryFile(_SPOOL_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._spool.close)
        self.facts = {"format": "jsonl"} | text.facts

    @cached_property
    def _parsed(self) -> tuple[Header, list[int]]:
        """The keys in order of name, and where each stretch is in the spool."""
        parser, header, positions = ObjectParser(), Header(()), []
        dated = None
        for lines in self._text:
            objects = parser.parse(lines)
            if objects.shapes and not header.names:
                keys = list(objects.shapes[objects.shape[0]])
                found = dated_column([objects.column(key, slice(1)) for key in keys])
                dated = None if found is None else keys[found]
            names = tuple(sorted(set(header.names).union(*objects.shapes)))
            header = Header(names, None if dated is None else names.index(dated))
            positions.append(self._spool.tell())
            pickle.dump(objects, self._spool, pickle.HIGHEST_PROTOCOL)
        return header, positions

    def __iter__(self) -> Iterator[Rows]:
        (header, positions), cursor = self._parsed, Cursor(self._text)
        size = max(MAX_CELLS // max(len(header.names), 1), 1)
        for position in positions:
            self._spool.seek(position)
            objects: Objects = pickle.load(self._spool)
            malformed = objects.malformed
            for start in range(0, len(objects.lines), size):
                rows = slice(start, start + size)
                columns = [objects.column(key, rows) for key in header.names]
                yield Rows(header, columns, objects.lines[rows], cursor.texts, malformed)
                malformed = None
            if malformed:
                yield Rows(header, [], np.arange(0), cursor.texts, malformed)
