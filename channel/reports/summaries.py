"""The reports that SQL makes from the aggregate tables and the violations."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from channel.errors import ConfigError
from channel.metrics.calendar import period
from channel.reporting.parts import IN_PART, Query, Source
from channel.reporting.ranking import Measure
from channel.reporting.reader import Channel
from channel.reporting.spans import Moment, Span
from channel.reports import selection
from channel.store import tables
from channel.units import DAY, MINUTE, NEVER, iso, now

_HOURS = "hour >= $start::timestamptz and hour < $end::timestamptz"
_METRIC = "($metric::varchar is null or metric = $metric)"


@dataclass(frozen=True)
class Filters:
    """The options of the reports that have a row for each series."""

    start: Moment | None = None
    end: Moment | None = None
    metric: str | None = None
    resource: str | None = None
    group: str | None = None
    count: int | None = None


def top(
    channel: Channel,
    *,
    start: Moment | None = None,
    end: Moment | None = None,
    metric: str | None = None,
    group: str | None = None,
    by: Measure = "mean",
    count: int = 10,
    of_groups: bool = False,
    lowest: bool = False,
) -> pa.Table:
    if metric is None:
        raise ConfigError("Give the metric to rank by.")
    options: dict[str, Any] = {"group": group, "of_groups": of_groups, "lowest": lowest}
    return channel.top(metric, by=by, count=count, start=start, end=end, **options)


def busy_hour(channel: Channel, *, daily: bool = False, **options: Any) -> pa.Table:
    """Each series' clock hour with the highest mean, the earliest on a tie. Busiest first."""
    asked = Filters(**options)
    names = [name for name in (asked.resource, asked.group) if name is not None]
    if names:
        selection.one(channel, asked.resource, asked.group)
    span = channel.span(asked.start, asked.end)
    table = tables.RESOURCE_HOURLY if asked.group is None else tables.GROUP_HOURLY
    sql = f"""
        select * exclude (best), best.hour as busy_hour, best.mean as mean, best.max as max
        from (select {"hour::date as day," if daily else ""} {table.key}, metric,
                     arg_min({{'hour': hour, 'mean': mean, 'max': max}}, (-mean, hour)) as best
              from {table.name} where {_HOURS} and {_METRIC} and {IN_PART}
              group by all)"""
    order = f"{'day,' if daily else ''} mean desc, {table.key}, metric"
    sources = [Source(table, span.start, span.end)]
    return channel.gather(
        Query(sql, _parameters(asked, span), sources, order, asked.count, names or None)
    )


def violations(channel: Channel, **options: Any) -> pa.Table:
    """For each threshold and series, those that overlap the range. Longest in violation first."""
    asked, rules = Filters(**options), channel.plan.thresholds
    span = channel.span(asked.start, asked.end)
    # Whole microseconds give the same sum in any order.
    sql = f"""
        select threshold, severity, resource, metric, count(*) as violations,
               count(*) filter (ended is null) as open,
               sum(if(list_contains($allowances::varchar[], threshold), length, greatest(0,
                   least(epoch_us(started) + length, epoch_us($end::timestamptz))
                   - epoch_us(greatest(started, $start::timestamptz))))) / 1e6 as seconds,
               if(list_contains($lows::varchar[], threshold), min(peak), max(peak)) as peak,
               min(started) as first_started, max(started) as last_started
        from (select *, round(seconds * 1e6)::bigint as length from violations)
        where started < $end::timestamptz and (ended is null or ended > $start::timestamptz)
              and {_METRIC} and {IN_PART}
        group by threshold, severity, resource, metric"""
    order = "seconds desc, resource, metric, threshold, severity"
    given = _parameters(asked, span) | {
        "allowances": [rule.name for rule in rules if rule.allowance],
        "lows": [rule.name for rule in rules if rule.below is not None or rule.side == "below"],
    }
    sources = [Source(tables.VIOLATIONS, span.start, NEVER + 1)]
    members = _members(channel, asked, span)
    return channel.gather(Query(sql, given, sources, order, asked.count, members))


def completeness(channel: Channel, **options: Any) -> pa.Table:
    """Each series' hours and samples beside those expected, least complete first. A series that
    is silent throughout is listed if it has samples in the range's months or the one before."""
    asked, plan = Filters(**options), channel.plan
    span = channel.span(asked.start, asked.end)
    hours, length = _hours_in(span)
    first_day, last_day = span.dates()
    since = int(period(period(np.array([first_day]), "month") - DAY, "month")[0])
    metrics = [asked.metric] if asked.metric else channel.metrics()["metric"].to_pylist()
    sql = f"""
        with seen as (select resource, metric, count(*) as hours, sum(count) as samples
                      from resource_hourly where {_HOURS} and {_METRIC} and {IN_PART}
                      group by all),
             known as (select distinct resource, metric from resource_monthly
                       where day >= date_trunc('month', $start::timestamptz) - interval 1 month
                             and day < $end::timestamptz and {_METRIC} and {IN_PART}),
             polls as (select unnest($metrics::varchar[]) as metric,
                              unnest($intervals::bigint[]) as every)
        select resource, metric, coalesce(seen.hours, 0) as hours,
               $hours::bigint as expected_hours, coalesce(seen.samples, 0)::bigint as samples,
               $length::bigint / every as expected_samples,
               coalesce(seen.samples, 0) / nullif(expected_samples, 0) as coverage
        from seen full join known using (resource, metric) left join polls using (metric)"""
    order = "coalesce(coverage, hours / nullif(expected_hours, 0)), resource, metric"
    given = _parameters(asked, span) | {
        "metrics": metrics,
        "intervals": [plan.metric_rule(name).interval for name in metrics],
        "hours": hours,
        "length": length,
    }
    sources = [
        Source(tables.RESOURCE_HOURLY, span.start, span.end),
        Source(tables.RESOURCE_PERIODS["month"], since, last_day),
    ]
    members = _members(channel, asked, span)
    return channel.gather(Query(sql, given, sources, order, asked.count, members))


def _hours_in(span: Span) -> tuple[int, int]:
    """How many clock hours have started in a span by now, and their length so far."""
    moment = now()
    probes = np.arange(span.start, min(span.end, moment) + 15 * MINUTE, 15 * MINUTE)
    starts = np.unique(span.calendar.hour(probes))
    starts = starts[(starts >= span.start) & (starts < min(span.end, moment))]
    return len(starts), int((np.minimum(span.calendar.hour_end(starts), moment) - starts).sum())


def _parameters(asked: Filters, span: Span) -> dict[str, Any]:
    return {"start": iso(span.start), "end": iso(span.end), "metric": asked.metric}


def _members(channel: Channel, asked: Filters, span: Span) -> list[str] | None:
    """The resource, or those in the group at any time in the span. None stands for all."""
    if asked.resource is None and asked.group is None:
        return None
    scope = selection.one(channel, asked.resource, asked.group).clipped(span.start, span.end)
    names: list[str] = scope.compact().resources.to_pylist()
    return names
