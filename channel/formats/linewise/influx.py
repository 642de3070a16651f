"""InfluxDB line protocol: `measurement[,tag=value…] field=value[,field=value…] [time]`."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from channel.arrays import Ints, to_arrow, to_numpy
from channel.formats.buffers import distinct, join, take, text_array
from channel.formats.linewise.catalogue import BadKeyError, tag_set
from channel.formats.linewise.points import PointReader, Points
from channel.formats.linewise.text import QUOTE, Lines, Text, first, replaced
from channel.formats.names import Names, read_names
from channel.formats.numbers import Numbers
from channel.formats.sieve import Sieve
from channel.formats.tabular import Context

_SPACE, _COMMA, _EQUALS = b" ,="
_ESCAPE = r"\\([ ,=\\])"
_MEASUREMENT = re.compile(r"(?:[^\\,]|\\.)++")
_TAG = re.compile(r",((?:[^\\,=]|\\.)++)=((?:[^\\,]|\\.)++)")
# The true ones are at odd places.
_BOOLEANS = ("f", "t", "F", "T", "false", "true", "False", "True", "FALSE", "TRUE")


class InfluxReader(PointReader):
    def __init__(self, text: Text, context: Context) -> None:
        super().__init__(text, context, _split_key)
        self.facts = {"format": "influx", "resource": "the tags", "metric": "measurement.field"}

    def _points(self, lines: Lines, sieve: Sieve) -> Points:
        spaces = lines.find(b" ")
        key_ends = first(spaces, lines.starts, lines.ends)
        quotes = _string_quotes(lines, key_ends)
        set_starts = _after_spaces(spaces, key_ends, lines.ends)
        set_ends = first(lines.unquoted(spaces, quotes), set_starts, lines.ends)
        sieve.reject(set_starts == set_ends, "expected a measurement, a space and field=value")
        unclosed = np.bincount(lines.line_of(quotes), minlength=len(lines)) % 2 == 1
        sieve.reject(unclosed, "a quote is opened and never closed")
        resources, measurements = self._series(lines.cut(lines.starts, key_ends), sieve)

        # From here on there is an entry for each field.
        commas = lines.unquoted(lines.find(b","), quotes)
        owners = lines.line_of(commas)
        between = (commas >= set_starts[owners]) & (commas < set_ends[owners])
        commas, counts = commas[between], np.bincount(owners[between], minlength=len(lines)) + 1
        owners = np.repeat(np.arange(len(lines)), counts)
        starts = np.sort(np.concatenate([set_starts, commas + 1]), kind="stable")
        ends = np.sort(np.concatenate([set_ends, commas]), kind="stable")
        equals = first(lines.find(b"="), starts, ends)
        malformed = (equals == starts) | (equals + 1 >= ends)
        sieve.reject(
            lines.flags(owners[malformed]),
            "a field is not written as name=value. A space or comma in a name needs a backslash",
        )
        numbers = self._values(lines, np.minimum(equals + 1, ends), ends)
        if numbers.bad is not None and numbers.bad.any():
            bad = np.flatnonzero(numbers.bad)[::-1]
            shown = np.zeros(len(lines), np.int64)
            shown[owners[bad]] = bad
            sieve.reject(
                lines.flags(owners[bad]),
                'has a value that is not like 1.5, 7i, 7u, true or "text"',
                take(lines.cut(starts, ends), shown),
            )
        metrics = _metrics(measurements, owners, lines.cut(starts, equals))
        times = lines.cut(_after_spaces(spaces, set_ends, lines.ends), lines.ends)
        return Points(resources, times, metrics, numbers, owners)

    def _values(self, lines: Lines, starts: Ints, ends: Ints) -> Numbers:
        head, tail = lines.data.take(starts, mode="clip"), lines.data[ends - 1]
        long = ends - starts > 1
        is_string = long & (head == QUOTE) & (tail == QUOTE)
        is_whole = long & ((tail == ord("i")) | (tail == ord("u")))
        cells = lines.cut(starts, np.where(is_string, starts, ends - is_whole))
        lettered = np.flatnonzero((head >= ord("A")) & ~is_whole)
        if len(lettered):
            spelling = pc.index_in(take(cells, lettered), text_array(_BOOLEANS))
            truth = np.full(len(cells), -1)
            found = to_numpy(spelling.fill_null(to_arrow(np.array([-1], np.int32))[0]), np.int32)
            truth[lettered] = np.where(found < 0, -1, found % 2)
            cells = replaced(replaced(cells, truth == 0, "0"), truth == 1, "1")
        numbers = self._numbers(cells)
        bad = is_whole & (numbers.value != np.floor(numbers.value))
        bad |= is_whole & (tail == ord("u")) & (head == ord("-"))
        return Numbers(
            numbers.value, numbers.exact, bad if numbers.bad is None else bad | numbers.bad
        )


def _after_spaces(spaces: Ints, positions: Ints, ends: Ints) -> Ints:
    """Where the run of spaces at each position ends."""
    last_of_run = spaces[np.diff(spaces, append=-1) != 1]
    after: Ints = np.minimum(first(last_of_run, positions, ends) + 1, ends)
    return after


def _string_quotes(lines: Lines, key_ends: Ints) -> Ints:
    """The quotes around strings. In a name, a quote is a letter like any other."""
    quotes = lines.find(b'"')
    owners, following = lines.line_of(quotes), lines.data.take(quotes + 1, mode="clip")
    opens = lines.data[quotes - 1] == _EQUALS
    closes = (following == _COMMA) | (following == _SPACE) | (quotes + 1 == lines.ends[owners])
    found: Ints = quotes[(quotes > key_ends[owners]) & (opens | closes)]
    return found


def _metrics(measurements: Names, owners: Ints, fields: pa.StringArray) -> Names:
    fields, field = distinct(fields)
    pairs, index = distinct(to_arrow(measurements.index[owners].astype(np.int64) << 32 | field))
    packed = to_numpy(pairs, np.int64)
    fields = take(pc.replace_substring_regex(fields, _ESCAPE, r"\1"), packed & 0xFFFFFFFF)
    names = read_names([join(take(measurements.names, packed >> 32), fields, separator=".")])
    return Names(names.names, names.index[index])


def _split_key(key: str) -> tuple[str, str]:
    measurement = _MEASUREMENT.match(key)
    if not measurement:
        raise BadKeyError("the measurement is empty")
    name, rest = measurement[0], key[measurement.end() :]
    tags = _TAG.findall(rest)
    if sum([len(tag) + len(value) + 2 for tag, value in tags]) != len(rest):
        raise BadKeyError(
            "a tag is not written as name=value. A space or comma in a name needs a backslash"
        )
    if "\\" in key:
        name, tags = _unescaped(name), [(_unescaped(k), _unescaped(v)) for k, v in tags]
    return tag_set(tags, "tag"), name


def _unescaped(text: str) -> str:
    return re.sub(_ESCAPE, r"\1", text)
