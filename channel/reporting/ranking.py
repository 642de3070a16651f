"""Top-N, from the longest periods that make up the range."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from channel.errors import ConfigError
from channel.reporting.parts import IN_PART, Query, Source
from channel.reporting.spans import Span
from channel.store import tables
from channel.units import iso

Measure = Literal["mean", "max", "min", "sum", "increase", "p50", "p95", "p99"]

_POOLED = {
    "mean": "sum({sum}) / sum(count)",
    "max": "max(max)",
    "min": "min(min)",
    "sum": "sum({sum})",
    "increase": "sum({increase})",
}
_LENGTHS = ("month", "week", "day")


class _Rows(NamedTuple):
    """The rows that make up a span."""

    sql: str  # from FROM on, ending in a WHERE clause
    parameters: dict[str, Any]
    sources: list[Source]


def top_query(
    span: Span,
    metric: str,
    *,
    by: Measure,
    count: int,
    of_groups: bool,
    members: Sequence[str] | None,
    lowest: bool,
    summed: tuple[int, int],
) -> Query:
    """A span that is not whole days is made of the hours that start in it. Whole days stand in for
    their hours between the instants in `summed`, for which the daily table has rows."""
    length = next(filter(span.is_one, _LENGTHS), None)
    # Rounding depends on the order of adding, which must not be left to threads and parts.
    terms = {name: name if length else f"{name} order by {name}" for name in ("sum", "increase")}
    if by in ("p50", "p95", "p99"):
        if not length:
            raise ConfigError(
                f"{by} is kept for one whole day, week or month. Choose such a range."
            )
        measure = f"max({by})"
    elif by in _POOLED and not (of_groups and by == "increase"):
        measure = _POOLED[by].format_map(terms)
    else:
        raise ConfigError(f"{'Groups' if of_groups else 'Resources'} cannot be ranked by {by!r}.")
    hourly = tables.GROUP_HOURLY if of_groups else tables.RESOURCE_HOURLY
    periods = tables.GROUP_PERIODS if of_groups else tables.RESOURCE_PERIODS
    if span.is_whole_days():
        rows = _periods(span, periods[length or "day"])
    else:
        rows = _hours_and_days(span, hourly, periods["day"], summed)
    sql = f"""select {hourly.key}, {measure} as value, sum(count)::bigint as count,
                     min(min) as min, max(max) as max, {_POOLED["mean"].format_map(terms)} as mean
              {rows.sql} and metric = $metric and {IN_PART}
              group by {hourly.key} having value is not null"""
    order = f"value {'asc' if lowest else 'desc'}, {hourly.key}"
    return Query(sql, rows.parameters | {"metric": metric}, rows.sources, order, count, members)


def _periods(span: Span, table: tables.Table) -> _Rows:
    first, last = span.dates()
    return _Rows(
        f"from {table.name} where day >= $first_day::date and day < $last_day::date",
        {"first_day": iso(first)[:10], "last_day": iso(last)[:10]},
        [Source(table, first, last)],
    )


def _hours_and_days(
    span: Span, hourly: tables.Table, daily: tables.Table, summed: tuple[int, int]
) -> _Rows:
    parameters = {"start": iso(span.start), "end": iso(span.end)}
    hours = f"from {hourly.name} where hour >= ${{}}::timestamptz and hour < ${{}}::timestamptz"
    first, last = max(span.start, summed[0]), min(span.end, summed[1])
    if first < last:
        first = int(span.calendar.day_end(np.array([first - 1]))[0])
        last = int(span.calendar.day(np.array([last]))[0])
    if first >= last:
        return _Rows(
            hours.format("start", "end"), parameters, [Source(hourly, span.start, span.end)]
        )
    days = _periods(Span(first, last, span.calendar), daily)
    key = "resource, increase" if hourly.key == "resource" else hourly.key
    select = f"select {key}, metric, count, sum, min, max"
    return _Rows(
        f"""from ({select} {hours.format("start", "first")}
                  union all {select} {hours.format("last", "end")}
                  union all {select} {days.sql}) where true""",
        parameters | days.parameters | {"first": iso(first), "last": iso(last)},
        [Source(hourly, span.start, first), Source(hourly, last, span.end), *days.sources],
    )
