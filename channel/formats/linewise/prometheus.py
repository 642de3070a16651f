"""Prometheus and OpenMetrics text: `metric[{label="value",…}] value [time] [# exemplar]`."""

import re
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from channel.arrays import Flags, Ints
from channel.formats.buffers import matching, take
from channel.formats.linewise.catalogue import BadKeyError, tag_set
from channel.formats.linewise.points import PointReader, Points
from channel.formats.linewise.text import Lines, Text, begins, first, replaced, words
from channel.formats.numbers import parse_numbers
from channel.formats.sieve import Sieve
from channel.formats.tabular import Context
from channel.units import SECOND

_QUOTED = r'"(?:[^"\\]++|\\.)*+"'
_NAME = r"[A-Za-z_:][\w:.]*+"
_TYPE = re.compile(rf"#\s*TYPE\s+({_QUOTED}|\S+)\s+(\w+)")
_KEY = re.compile(rf"({_NAME})?\s*+(?:\{{(.*)\}})?")
# A label, or a quoted metric name, with the comma after it.
_ITEM = re.compile(rf"(\s*+({_NAME}|{_QUOTED})\s*+(?:=\s*+({_QUOTED})\s*+)?(?:,\s*+|$))")
_ESCAPE = re.compile(r'\\([\\"n])')
# For each ending of a sample's name, the types of family in which that sample only ever rises.
_RISING = {
    "total": ("counter",),
    "count": ("histogram", "summary"),
    "sum": ("histogram", "summary"),
    "bucket": ("histogram",),
}
_LATEST_SECONDS = 4_102_444_800  # the year 2100


class PrometheusReader(PointReader):
    def __init__(self, text: Text, context: Context) -> None:
        super().__init__(text, context, _split_key)
        self._types: dict[str, str] = {}
        self.facts = {"format": "prometheus", "resource": "the labels", "metric": "the name"}

    def _note(self, comments: Lines) -> None:
        types = comments.where(matching(comments.cells, r"^#\s*TYPE\s")).cells
        for found in filter(None, map(_TYPE.match, types.unique().to_pylist())):
            self._types[_unquoted(found[1])] = found[2].lower()

    def _counters(self, metrics: pa.StringArray) -> tuple[str, ...]:
        return tuple(filter(self._is_counter, metrics.to_pylist())) if self._types else ()

    def _is_counter(self, metric: str) -> bool:
        if metric in self._types:
            return self._types[metric] == "counter"
        family, _, ending = metric.rpartition("_")
        return self._types.get(family) in _RISING.get(ending, ())

    def _points(self, lines: Lines, sieve: Sieve) -> Points:
        # The key ends with its labels. Where it has none, any braces are an exemplar's.
        marks = lines.unquoted(lines.find(b"}#"), lines.find(b'"'))
        mark = first(marks, lines.starts, lines.ends)
        key_ends = mark + 1
        bare = (mark == lines.ends) | (lines.data.take(mark, mode="clip") != ord("}"))
        if bare.any():
            key_ends[bare] = first(lines.find(b" \t"), lines.starts[bare], lines.ends[bare])
        rest = pc.ascii_ltrim_whitespace(lines.cut(key_ends, lines.ends))
        (values, times, extra), counts = words(rest, 3)
        untimed = begins(times, b"#")
        keys = lines.cut(lines.starts, key_ends)
        points = self._one_each(keys, values, replaced(times, untimed, ""), sieve)
        surplus = (counts > 2) & ~untimed & ~begins(extra, b"#")
        sieve.reject(surplus, "follows the value and the time, where the line should end", extra)
        return points

    def _instants(self, cells: pa.StringArray) -> tuple[Ints, Flags]:
        """A time that does not show its unit has the one that the format lays down."""
        micros, valid = super()._instants(cells)
        if not valid.all() and not self._context.rule.time_format:
            rest = np.flatnonzero(~valid)
            rest = rest[matching(take(cells, rest), r"^\+?[\d.]+([eE][-+]?\d+)?$")]
            if len(rest):
                per_second = 1 if self._is_openmetrics else 1000
                seconds = parse_numbers(take(cells, rest)).value / per_second
                fits = seconds < _LATEST_SECONDS
                micros[rest[fits]], valid[rest[fits]] = np.rint(seconds[fits] * SECOND), True
        return micros, valid

    @cached_property
    def _is_openmetrics(self) -> bool:
        return any(matching(lines.cells, "^# EOF$").any() for lines in self._text)


def _split_key(key: str) -> tuple[str, str]:
    found = _KEY.fullmatch(key)
    if not found:
        raise BadKeyError('expected a metric such as name or name{label="value"}, then a value')
    body = (found[2] or "").strip()
    names, labels, size = [found[1]] if found[1] else [], [], 0
    while size < len(body):
        item = _ITEM.match(body, size)
        if not item or not (item[3] or item[2].startswith('"')):
            raise BadKeyError('a label is not written as name="value"')
        size, label = item.end(), _unquoted(item[2])
        if not item[3]:
            names.append(label)
        elif label == "__name__":
            names.append(_unquoted(item[3]))
        else:
            labels.append((label, _unquoted(item[3])))
    if len(names) != 1:
        raise BadKeyError("the metric is named twice" if names else "the metric has no name")
    return tag_set(labels, "label"), names[0]


def _unquoted(text: str) -> str:
    if not text.startswith('"'):
        return text
    if "\\" not in text:
        return text[1:-1]
    return _ESCAPE.sub(lambda found: "\n" if found[1] == "n" else found[1], text[1:-1])
