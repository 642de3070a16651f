"""Turn any table into readings, with a count or a reason for every cell that gives none."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from channel.arrays import Array, Flags, Ints
from channel.errors import RefusedFileError
from channel.formats import vocabulary
from channel.formats.buffers import as_text, blank, distinct, join, take, text_array, tidy, to_flags
from channel.formats.dates import Times
from channel.formats.layout import Layout, find_layout
from channel.formats.names import KeyMemo, Names
from channel.formats.numbers import DecimalMark, Numbers, parse_numbers
from channel.formats.readings import Readings, no_readings
from channel.formats.sieve import Sieve
from channel.formats.table import MAX_CELLS, Header, Rows, Table
from channel.formats.times import TimeReader
from channel.formats.zones import RepeatedHour, to_instants
from channel.plan.model import Source, matches


@dataclass(frozen=True)
class Context:
    """What reading a table takes, beyond the table."""

    rule: Source
    timezone: str  # the channel's
    resource: str  # for a table that names none
    memo: KeyMemo
    modified: int = 0  # the file's modification time, in microseconds


class TableReader:
    def __init__(self, table: Table, context: Context) -> None:
        self._table = table
        self._context = context
        self._sections: dict[Header, Section] = {}

    def __iter__(self) -> Iterator[Readings]:
        for rows in self._table:
            if not len(rows):
                if rows.malformed or rows.empty:
                    yield no_readings(rows.empty, rows.malformed or None)
                continue
            if rows.header not in self._sections:
                self._sections[rows.header] = self._section(rows.header)
            section = self._sections[rows.header]
            for piece in rows.pieces(max(MAX_CELLS // len(section.layout.values), 1)):
                yield section.read(piece)

    def _section(self, header: Header) -> "Section":
        table, context = self._table, self._context

        def whole() -> Iterator[Rows]:
            return (rows for rows in table if rows.header == header and len(rows))

        layout = find_layout(header, context.rule, whole)
        return Section(layout, whole, table.point_is_decimal, context)

    def describe(self) -> dict[str, str]:
        """How the table has been read so far."""
        found: dict[str, dict[str, None]] = {}
        for section in self._sections.values():
            for key, text in section.describe().items():
                found.setdefault(key, {})[text] = None
        return self._table.facts | {key: "; ".join(texts) for key, texts in found.items()}

    def texts(self, lines: Ints) -> pa.StringArray:
        """The original text of rows, in the order asked; empty for a line that starts no row."""
        found, index = [text_array([""])], np.zeros(len(lines), np.int64)
        count, last = 1, lines.max(initial=0)
        for rows in self._table:
            here = np.flatnonzero(np.isin(lines, rows.lines))
            found.append(rows.texts(lines[here]))
            index[here] = count + np.arange(len(here))
            count += len(here)
            if len(rows) and rows.lines[-1] >= last:
                break
        return take(pa.concat_arrays(found), index)


class Section:
    """Reads the rows under one header. Most files have just one."""

    def __init__(
        self,
        layout: Layout,
        whole: Callable[[], Iterator[Rows]],
        point_is_decimal: bool,
        context: Context,
    ) -> None:
        rule = context.rule
        self._context = context
        self._whole = whole
        self.layout = layout
        self._zone = (
            _zone(rule.timezone) if rule.timezone else layout.zone or _zone(context.timezone)
        )
        self._times = TimeReader(
            rule.time_format or layout.time_format,
            lambda: (time_cells(rows, layout) for rows in whole()),
        )
        self._decimal = DecimalMark(
            rule.decimal,
            point_is_decimal,
            lambda: (rows.cells(at) for rows in whole() for at in layout.values),
        )
        self._repeated_hour: RepeatedHour | None = None

    def describe(self) -> dict[str, str]:
        return self.layout.describe() | {
            "time format": self._times.description,
            "time zone": str(self._zone),
            "decimal mark": self._decimal.mark or ".",
        }

    def read(self, rows: Rows) -> Readings:
        layout, sieve = self.layout, Sieve(rows)
        time = self._instants(rows, sieve)
        resources, metrics = self._resources(rows), self._metrics(rows)
        sieve.reject(resources.missing, "the resource is empty")
        sieve.reject(metrics.missing, "the metric is empty")
        self._keep_wanted(rows, metrics, sieve)
        numbers = self._numbers(rows, sieve)

        # From here on there is an entry for each cell, row by row.
        width, value, exact, line = len(layout.values), numbers.value, numbers.exact, rows.lines
        kept = np.isfinite(value)
        no_value = ~kept if numbers.bad is None else ~kept & ~numbers.bad
        if sieve.good is not None:
            good = np.repeat(sieve.good, width)
            kept, no_value = kept & good, no_value & good
        if layout.metric is None:
            time, line = np.repeat(time, width), np.repeat(line, width)
            metrics = Names(metrics.names, np.tile(metrics.index, len(rows)))
            spread = np.tile if layout.hosts else np.repeat
            index = spread(resources.index, len(rows) if layout.hosts else width)
            resources = Names(resources.names, index)
        if np.count_nonzero(kept) < len(kept):
            cells = np.flatnonzero(kept)
            time, value, line = time[cells], value[cells], line[cells]
            resources, metrics = resources.only(cells), metrics.only(cells)
            exact = exact[cells] if exact is not None and exact[cells].any() else None
        return Readings(
            resources=resources.names,
            resource=resources.index,
            metrics=metrics.names,
            metric=metrics.index,
            time=time,
            value=value,
            exact=exact,
            line=line,
            texts=rows.texts,
            empty=rows.empty + int(np.count_nonzero(no_value)),
            rejects=sieve.rejects(),
        )

    def _resources(self, rows: Rows) -> Names:
        """Each row's resource, or each value column's where the header names them."""
        layout = self.layout
        if layout.hosts:
            return _constant_names(layout.hosts)
        if not layout.resource:
            return Names(
                _constant_names((self._context.resource,)).names, np.zeros(len(rows), "i4")
            )
        return self._context.memo.names([rows.columns[at] for at in layout.resource], layout.labels)

    def _metrics(self, rows: Rows) -> Names:
        """Each row's metric in a long table, and each value column's in a wide one."""
        if self.layout.metric is None:
            return _constant_names(self.layout.metrics)
        return self._context.memo.names([rows.columns[self.layout.metric]])

    def _keep_wanted(self, rows: Rows, metrics: Names, sieve: Sieve) -> None:
        patterns, column = self._context.rule.metrics, self.layout.metric
        if patterns is not None and column is not None:
            wanted = np.array([matches(name, *patterns) for name in metrics.names.to_pylist()])
            reason = "is not among the `metrics` of the file's [[source]] rule"
            sieve.reject(~wanted[metrics.index], reason, rows.columns[column])

    def _numbers(self, rows: Rows, sieve: Sieve) -> Numbers:
        """The value cells, row by row. A bad cell is set aside and the rest of its row loads."""
        columns = [rows.cells(at) for at in self.layout.values]
        mark = self._decimal.for_cells(columns)
        parsed = [parse_numbers(column, mark) for column in columns]
        for at, column, numbers in zip(self.layout.values, columns, parsed, strict=True):
            if numbers.bad is not None:
                bad = numbers.bad if sieve.good is None else numbers.bad & sieve.good
                reason = f"in {self.layout.title(at)} is not a number such as 1234{mark}5"
                sieve.explain(np.flatnonzero(bad), reason, column)
        if len(parsed) == 1:
            return parsed[0]
        value = np.stack([numbers.value for numbers in parsed], axis=1).ravel()
        return Numbers(
            value, _interleave([n.exact for n in parsed]), _interleave([n.bad for n in parsed])
        )

    def _instants(self, rows: Rows, sieve: Sieve) -> Ints:
        cells = time_cells(rows, self.layout)
        times, index = self._times.read(cells)
        if not times.valid.all():
            self._reject_times(rows, cells, (~times.valid).take(index), sieve)
        first, second = self._both_instants(times)
        instants = np.full(len(index), first[0]) if len(first) == 1 else first.take(index)
        if first is second:
            return instants
        skipped = f"does not exist in {self._zone}: the clocks skip it. Check the file's timezone"
        sieve.reject((second < first)[index], skipped, cells)
        if (second > first).any():
            repeats = np.flatnonzero((second > first)[index])
            self._repeated_hour = self._repeated_hour or RepeatedHour(self._wall_times())
            passes = np.zeros(len(rows), np.int64)
            passes[repeats] = self._repeated_hour.passes(rows.lines[repeats])
            instants = np.where(passes == 1, second[index], instants)
            twice = (
                f"occurs twice in {self._zone}, and the order of the rows does not show which is "
                "meant. Write the time with its offset"
            )
            sieve.reject(passes < 0, twice, cells)
        return instants

    def _both_instants(self, times: Times) -> tuple[Ints, Ints]:
        if self._zone is UTC or not times.local.any():
            return times.micros, times.micros
        local = times.local & times.valid
        first, second = times.micros.copy(), times.micros.copy()
        first[local], second[local] = to_instants(times.micros[local], self._zone)
        return first, second

    def _wall_times(self) -> Iterator[tuple[pa.StringArray, Ints, Flags, Ints]]:
        """The whole table as `RepeatedHour` takes it."""
        layout = self.layout
        keys = [*layout.resource, *([] if layout.metric is None else [layout.metric])]
        for rows in self._whole():
            times, index = self._times.read(time_cells(rows, layout))
            first, second = self._both_instants(times)
            timed = np.flatnonzero(times.valid[index])
            parts = [pc.utf8_trim_whitespace(as_text(take(rows.columns[at], timed))) for at in keys]
            series = join(take(text_array([""]), np.zeros_like(timed)), *parts, separator="\0")
            index = index[timed]
            yield series, times.micros[index], (second > first)[index], rows.lines[timed]

    def _reject_times(self, rows: Rows, cells: pa.Array, bad: Flags, sieve: Sieve) -> None:
        """Set aside rows with no time, except empty rows and repeats of the header."""
        places = sieve.drop(bad)
        texts = [tidy(as_text(take(column, places))) for column in rows.columns]
        texts[0] = pc.utf8_ltrim(texts[0], "\N{ZERO WIDTH NO-BREAK SPACE}")
        names = rows.header.names
        is_empty = np.all([blank(column) for column in texts], axis=0)
        is_header = np.all(
            [_among(c, [name]) for c, name in zip(texts, names, strict=True)], axis=0
        )
        if all(names):
            shuffled = np.all([_among(column, names) for column in texts], axis=0)
            renamed = _among(texts[self.layout.time], [names[self.layout.time]])
            for line in rows.lines[places[(shuffled | renamed) & ~is_header]][:1]:
                raise RefusedFileError(
                    f"Line {line} is a second header, with other columns than the first. "
                    "Deliver each table as a file of its own."
                )
        places = places[~is_empty & ~is_header]
        missing = blank(as_text(take(cells, places)))
        sieve.explain(places[missing], "the time is empty")
        if stated := self._context.rule.time_format:
            reason = f'is not a time from 1970 on that fits time_format = "{stated}"'
        else:
            reason = (
                "is not a time from 1970 on, such as 2026-03-02T10:00:00Z. "
                "Another spelling needs a time_format in a [[source]] rule"
            )
        sieve.explain(places[~missing], reason, cells)


def _zone(name: str) -> tzinfo:
    return UTC if name == "UTC" else ZoneInfo(name)


@lru_cache(maxsize=64)
def _constant_names(names: tuple[str, ...]) -> Names:
    return Names(*distinct(text_array(names)))


def _among(cells: pa.StringArray, names: Sequence[str]) -> Flags:
    return to_flags(pc.is_in(pc.utf8_lower(cells), pc.utf8_lower(text_array(names))))


def _interleave(columns: list[Array | None]) -> Array | None:
    """The columns' entries row by row, with zeros for a column that is None."""
    some = next((column for column in columns if column is not None), None)
    if some is None:
        return None
    zeros = np.zeros_like(some)
    return np.stack([zeros if column is None else column for column in columns], axis=1).ravel()


def time_cells(rows: Rows, layout: Layout) -> pa.Array:
    """The time column, with the date put before any cell that has only the time of day."""
    column = rows.cells(layout.time)
    if layout.date is None or pa.types.is_timestamp(column.type):
        return column
    clock = pc.replace_substring_regex(as_text(column), r"^\s*(\d\d?)\s*$", r"\1:00")
    dated = join(tidy(as_text(rows.columns[layout.date])), tidy(clock), separator=" ")
    return pc.if_else(pc.match_substring_regex(clock, vocabulary.CLOCK_LOOK), dated, clock)
