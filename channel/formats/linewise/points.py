"""What Influx, Prometheus and Graphite share: lines of a series key, values and a time."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from channel.arrays import Flags, Ints
from channel.errors import RefusedFileError
from channel.formats.buffers import (
    blank,
    distinct,
    take,
    text_parts,
    to_flags,
)
from channel.formats.linewise.catalogue import Catalogue, Splitter
from channel.formats.linewise.text import Lines, Text, is_empty, replaced
from channel.formats.names import Names
from channel.formats.numbers import Numbers, parse_numbers
from channel.formats.readings import Readings
from channel.formats.sieve import Sieve
from channel.formats.table import Header, Rows
from channel.formats.tabular import Context
from channel.formats.times import EPOCH_UNITS, TimeReader
from channel.plan.model import matches


@dataclass(frozen=True)
class Points:
    """A stretch of lines, taken apart."""

    resources: Names  # for each line; an empty name stands for the file's
    times: pa.StringArray  # for each line; empty where it has none
    metrics: Names  # for each value
    numbers: Numbers  # for each value
    owners: Ints  # for each value, the place of its line


class PointReader(ABC):
    facts: dict[str, str]  # how the format is read, for people

    def __init__(self, text: Text, context: Context, split_key: Splitter) -> None:
        self._text = text
        self._context = context
        self._catalogue = Catalogue(split_key, context.memo)
        stated = context.rule.time_format
        if stated not in (None, *EPOCH_UNITS):
            raise RefusedFileError(
                f"The file's [[source]] rule has time_format = {stated!r}, but this format's times "
                f"are numbers. Leave it out, or use one of {', '.join(EPOCH_UNITS)}."
            )
        self._times = TimeReader(stated, tuple)

    @abstractmethod
    def _points(self, lines: Lines, sieve: Sieve) -> Points:
        """Take apart lines that are not comments, and set aside those that are malformed."""

    def _note(self, comments: Lines) -> None:  # noqa: B027
        """Take in what comments declare."""

    def _counters(self, metrics: pa.StringArray) -> tuple[str, ...]:
        return ()

    def __iter__(self) -> Iterator[Readings]:
        for stretch in self._text:
            is_comment = stretch.data[stretch.starts] == ord("#")
            if is_comment.any():
                self._note(stretch.where(is_comment))
            if len(lines := stretch.where(~is_comment)):
                sieve = Sieve(Rows(Header(()), [], lines.numbers, lines.texts))
                yield self._readings(lines, self._points(lines, sieve), sieve)

    def texts(self, lines: Ints) -> pa.StringArray:
        return self._text.texts(lines)

    def describe(self) -> dict[str, str]:
        stated = self._context.rule.time_format
        return self.facts | self._text.facts | ({"time format": stated} if stated else {})

    def _series(self, keys: pa.StringArray, sieve: Sieve) -> tuple[Names, Names]:
        """Each line's resource and metric. A line with a malformed key is set aside."""
        series = self._catalogue.look_up(keys)
        for at, fault in enumerate(series.faults.names.to_pylist()):
            if fault:
                sieve.reject(series.faults.index == at, fault)
        return series.resources, series.metrics

    def _numbers(self, cells: pa.StringArray) -> Numbers:
        """These formats have no thousands marks, so 1,234 is a mistake."""
        mark = self._context.rule.decimal or "."
        numbers, other = parse_numbers(cells, mark), "," if mark == "." else "."
        if not (text_parts(cells)[1] == ord(other)).any():
            return numbers
        bad = to_flags(pc.match_substring(cells, other))
        return replace(numbers, bad=bad if numbers.bad is None else bad | numbers.bad)

    def _one_each(
        self, keys: pa.StringArray, values: pa.StringArray, times: pa.StringArray, sieve: Sieve
    ) -> Points:
        """The points of lines that have one value each."""
        resources, metrics = self._series(keys, sieve)
        numbers = self._numbers(values)
        sieve.reject(is_empty(values), "the line has no value after its name")
        sieve.reject(numbers.bad, "is not a number such as 1234.5", values)
        return Points(resources, times, metrics, numbers, np.arange(len(keys)))

    def _instants(self, cells: pa.StringArray) -> tuple[Ints, Flags]:
        """The instants of timestamps, and which of them are valid."""
        times, index = self._times.read(cells)
        return times.micros[index], (times.valid & ~times.local)[index]

    def _line_times(self, cells: pa.StringArray, sieve: Sieve) -> Ints:
        time = np.full(len(cells), self._context.modified)
        stamped, bad = np.flatnonzero(~is_empty(cells)), np.zeros(len(cells), bool)
        if len(stamped):
            stamps = cells if len(stamped) == len(cells) else take(cells, stamped)
            time[stamped], valid = self._instants(stamps)
            bad[stamped] = ~valid
        if stated := self._context.rule.time_format:
            reason = f'is not a time from 1970 on that fits time_format = "{stated}"'
        else:
            reason = "is not a Unix time from 1990 to 2100, such as 1772445600 or 1772445600000"
        sieve.reject(bad, reason, cells)
        return time

    def _readings(self, lines: Lines, points: Points, sieve: Sieve) -> Readings:
        time, metrics, owners = self._line_times(points.times, sieve), points.metrics, points.owners
        unnamed = blank(metrics.names)
        if unnamed.any():
            sieve.reject(lines.flags(owners[unnamed[metrics.index]]), "the metric is empty")
        good = np.ones(len(owners), bool) if sieve.good is None else sieve.good[owners]
        kept = good & np.isfinite(points.numbers.value)
        if (globs := self._context.rule.metrics) is not None:
            wanted = [matches(name, *globs) for name in metrics.names.to_pylist()]
            kept &= np.array(wanted, bool)[metrics.index]
        cells = np.flatnonzero(kept)
        owners, metrics, exact = owners[cells], metrics.only(cells), points.numbers.exact
        resources = self._named(points.resources).only(owners)
        return Readings(
            resources=resources.names,
            resource=resources.index,
            metrics=metrics.names,
            metric=metrics.index,
            time=time[owners],
            value=points.numbers.value[cells],
            exact=exact[cells] if exact is not None and exact[cells].any() else None,
            line=lines.numbers[owners],
            texts=lines.texts,
            empty=int(np.count_nonzero(good)) - len(cells),
            rejects=sieve.rejects(),
            counters=self._counters(metrics.names),
        )

    def _named(self, resources: Names) -> Names:
        unnamed = is_empty(resources.names)
        if not unnamed.any():
            return resources
        names, merged = distinct(replaced(resources.names, unnamed, self._context.resource))
        return Names(names, merged[resources.index])
