"""Top-N, from the longest periods that make up the range."""

from typing import Any, Literal

import numpy as np

from channel.errors import ConfigError
from channel.reporting.spans import Span
from channel.units import ALWAYS, NEVER, iso

Measure = Literal["mean", "max", "min", "sum", "increase", "p50", "p95", "p99"]

_POOLED = {
    "mean": "sum(sum) / sum(count)",
    "max": "max(max)",
    "min": "min(min)",
    "sum": "sum(sum)",
    "increase": "sum(increase)",
}
_SUFFIXES = {"month": "monthly", "week": "weekly", "day": "daily"}


def periods_of(
    span: Span, prefix: str, summed: tuple[int, int] = (NEVER, ALWAYS)
) -> tuple[str, dict[str, Any]]:
    """SQL from FROM on, for the rows that make up a span, and its parameters.

    A span that is not whole days is made of the hours that start in it. Whole days stand in for
    their hours between the instants in `summed`, for which the daily table has rows.
    """
    if not span.is_whole_days():
        return _hours_and_days(span, prefix, max(span.start, summed[0]), min(span.end, summed[1]))
    suffix = next((name for length, name in _SUFFIXES.items() if span.is_one(length)), "daily")
    start, end = (iso(date)[:10] for date in span.dates())
    where = "day >= $start::date and day < $end::date"
    return f"from {prefix}_{suffix} where {where}", {"start": start, "end": end}


def _hours_and_days(span: Span, prefix: str, first: int, last: int) -> tuple[str, dict[str, Any]]:
    parameters = {"start": iso(span.start), "end": iso(span.end)}
    hours = f"from {prefix}_hourly where hour >= ${{}}::timestamptz and hour < ${{}}::timestamptz"
    if first < last:
        first = int(span.calendar.day_end(np.array([first - 1]))[0])
        last = int(span.calendar.day(np.array([last]))[0])
    if first >= last:
        return hours.format("start", "end"), parameters
    key = "group_name" if prefix == "group" else "resource, increase"
    select = f"select {key}, metric, count, sum, min, max"
    sql = f"""from ({select} {hours.format("start", "first")}
                    union all {select} {hours.format("last", "end")}
                    union all {select} from {prefix}_daily
                    where day >= $first_day::date and day < $last_day::date) where true"""
    days = [iso(date)[:10] for date in Span(first, last, span.calendar).dates()]
    bounds = {"first": iso(first), "last": iso(last), "first_day": days[0], "last_day": days[1]}
    return sql, parameters | bounds


def top_sql(
    span: Span, by: Measure, of_groups: bool, members: bool, lowest: bool, summed: tuple[int, int]
) -> tuple[str, dict[str, Any]]:
    """Takes the further parameters `metric` and `count`, and with `members` a list of those."""
    if by in ("p50", "p95", "p99"):
        if not any(map(span.is_one, _SUFFIXES)):
            raise ConfigError(
                f"{by} is kept for one whole day, week or month. Choose such a range."
            )
        measure = f"max({by})"
    elif by in _POOLED and not (of_groups and by == "increase"):
        measure = _POOLED[by]
    else:
        raise ConfigError(f"{'Groups' if of_groups else 'Resources'} cannot be ranked by {by!r}.")
    prefix, key = ("group", "group_name") if of_groups else ("resource", "resource")
    rows, parameters = periods_of(span, prefix, summed)
    among = f"and {key} in (select unnest($members::varchar[]))" if members else ""
    sql = f"""select {key}, {measure} as value, sum(count)::bigint as count,
                     min(min) as min, max(max) as max, {_POOLED["mean"]} as mean
              {rows} and metric = $metric {among}
              group by {key} having value is not null
              order by value {"asc" if lowest else "desc"}, {key} limit $count"""
    return sql, parameters
