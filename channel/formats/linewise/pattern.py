"""Log lines as a table, with a column for each named group of a rule's pattern."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from channel.errors import RefusedFileError
from channel.formats.buffers import take, to_flags
from channel.formats.linewise.text import Text, dated_column
from channel.formats.table import Header, Rows

# Whatever may hold a bracket that opens no group, and then a bracket that opens an unnamed one.
_TOKEN = re.compile(r"\\Q.*?(?:\\E|$)|\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*+\]|(\((?!\?))")


class Matches:
    point_is_decimal = True

    def __init__(self, text: Text, pattern: str | None) -> None:
        if not pattern:
            raise RefusedFileError(
                'The file\'s [[source]] rule has format = "pattern" but no `pattern`. Add one such '
                r"as '^(?P<timestamp>\S+) (?P<resource>\S+) load=(?P<load>\S+)'."
            )
        self._text = text
        # Arrow takes named groups only.
        self._pattern = _TOKEN.sub(lambda found: "(?:" if found[1] else found[0], pattern)
        self.facts = {"format": "pattern", "pattern": pattern} | text.facts

    def __iter__(self) -> Iterator[Rows]:
        header, unmatched, example = None, 0, ""
        for lines in self._text:
            found = self._extract(lines.cells)
            matched = to_flags(found.is_valid())
            columns = [found.field(at) for at in range(found.type.num_fields)]
            if found.null_count:
                columns = [take(column, np.flatnonzero(matched)) for column in columns]
                unmatched += found.null_count
                place = int(matched.argmin())
                example = example or f"line {lines.numbers[place]}: {lines.cells[place]!s:.200}"
                self.facts["first line not matched"] = example
            if matched.any():
                header = header or Header(tuple(f.name for f in found.type), dated_column(columns))
                yield Rows(header, columns, lines.numbers[matched], lines.texts, empty=unmatched)
                unmatched = 0
        if unmatched and header:
            yield Rows(header, [], np.arange(0), self._text.texts, empty=unmatched)
        elif unmatched:
            raise RefusedFileError(
                f"No line matches the `pattern` of the file's [[source]] rule. Compare it with "
                f"{example}"
            )

    def _extract(self, cells: pa.StringArray) -> pa.StructArray:
        try:
            found = pc.extract_regex(cells, self._pattern)
        except pa.ArrowInvalid as error:
            raise RefusedFileError(
                f"The `pattern` of the file's [[source]] rule is not in RE2 syntax. {error}"
            ) from None
        if not found.type.num_fields:
            raise RefusedFileError(
                "The `pattern` of the file's [[source]] rule has no named groups. "
                "Write each as (?P<name>…)."
            )
        return found
