"""The reports that SQL makes from the aggregate tables and the violations."""

from typing import Any

import numpy as np
import pyarrow as pa

from channel.errors import ConfigError
from channel.reporting.ranking import Measure
from channel.reporting.reader import Channel
from channel.reporting.spans import Moment, Span
from channel.reports import selection
from channel.units import MINUTE, iso, now

_HOURS = "hour >= $start::timestamptz and hour < $end::timestamptz"
_METRIC = "($metric::varchar is null or metric = $metric)"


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


def busy_hour(
    channel: Channel,
    *,
    start: Moment | None = None,
    end: Moment | None = None,
    metric: str | None = None,
    resource: str | None = None,
    group: str | None = None,
    daily: bool = False,
    count: int | None = None,
) -> pa.Table:
    """Each series' clock hour with the highest mean, the earliest on a tie. Busiest first."""
    if resource is not None or group is not None:
        selection.one(channel, resource, group)
    table, key = ("resource", "resource") if group is None else ("group", "group_name")
    day = "hour::date as day," if daily else ""
    sql = f"""
        select * exclude (best), best.hour as busy_hour, best.mean as mean, best.max as max
        from (select {day} {key}, metric,
                     arg_min({{'hour': hour, 'mean': mean, 'max': max}}, (-mean, hour)) as best
              from {table}_hourly
              where {_HOURS} and {_METRIC} and ($name::varchar is null or {key} = $name)
              group by all)
        order by {"day," if daily else ""} mean desc, {key}, metric limit $count"""
    given = {"metric": metric, "name": resource or group, "count": count}
    return channel.sql(sql, _range(channel.span(start, end)) | given)


def violations(
    channel: Channel,
    *,
    start: Moment | None = None,
    end: Moment | None = None,
    metric: str | None = None,
    resource: str | None = None,
    group: str | None = None,
    count: int | None = None,
) -> pa.Table:
    """For each threshold and series, those that overlap the range. Longest in violation first."""
    span, rules = channel.span(start, end), channel.plan.thresholds
    among, members = _among(channel, span, resource, group)
    sql = f"""
        select threshold, severity, resource, metric, count(*) as violations,
               count(*) filter (ended is null) as open,
               sum(if(list_contains($allowances::varchar[], threshold), seconds, greatest(0,
                   least(epoch_us(started) + round(seconds * 1e6), epoch_us($end::timestamptz))
                   - epoch_us(greatest(started, $start::timestamptz))) / 1e6)) as seconds,
               if(list_contains($lows::varchar[], threshold), min(peak), max(peak)) as peak,
               min(started) as first_started, max(started) as last_started
        from violations
        where started < $end::timestamptz and (ended is null or ended > $start::timestamptz)
              and {_METRIC} {among}
        group by threshold, severity, resource, metric
        order by 7 desc, resource, metric, threshold, severity limit $count"""
    given = {
        "metric": metric,
        "count": count,
        "allowances": [rule.name for rule in rules if rule.allowance],
        "lows": [rule.name for rule in rules if rule.below is not None or rule.side == "below"],
    }
    return channel.sql(sql, _range(span) | members | given)


def completeness(
    channel: Channel,
    *,
    start: Moment | None = None,
    end: Moment | None = None,
    metric: str | None = None,
    resource: str | None = None,
    group: str | None = None,
    count: int | None = None,
) -> pa.Table:
    """Each series' hours and samples beside those expected, least complete first. A series that
    is silent throughout is listed if it has samples in the range's months or the one before."""
    plan, span = channel.plan, channel.span(start, end)
    among, members = _among(channel, span, resource, group)
    hours, length = _hours_in(span)
    metrics = [metric] if metric else channel.metrics()["metric"].to_pylist()
    sql = f"""
        with seen as (select resource, metric, count(*) as hours, sum(count) as samples
                      from resource_hourly where {_HOURS} and {_METRIC} {among} group by all),
             known as (select distinct resource, metric from resource_monthly
                       where day >= date_trunc('month', $start::timestamptz) - interval 1 month
                             and day < $end::timestamptz and {_METRIC} {among}),
             polls as (select unnest($metrics::varchar[]) as metric,
                              unnest($intervals::bigint[]) as every)
        select resource, metric, coalesce(seen.hours, 0) as hours,
               $hours::bigint as expected_hours, coalesce(seen.samples, 0)::bigint as samples,
               $length::bigint / every as expected_samples,
               coalesce(seen.samples, 0) / nullif(expected_samples, 0) as coverage
        from seen full join known using (resource, metric) left join polls using (metric)
        order by coalesce(coverage, coalesce(seen.hours, 0) / nullif(expected_hours, 0)),
                 resource, metric
        limit $count"""
    given = {
        "metric": metric,
        "count": count,
        "metrics": metrics,
        "intervals": [plan.metric_rule(name).interval for name in metrics],
        "hours": hours,
        "length": length,
    }
    return channel.sql(sql, _range(span) | members | given)


def _hours_in(span: Span) -> tuple[int, int]:
    """How many clock hours have started in a span by now, and their length so far."""
    moment = now()
    probes = np.arange(span.start, min(span.end, moment) + 15 * MINUTE, 15 * MINUTE)
    starts = np.unique(span.calendar.hour(probes))
    starts = starts[(starts >= span.start) & (starts < min(span.end, moment))]
    return len(starts), int((np.minimum(span.calendar.hour_end(starts), moment) - starts).sum())


def _range(span: Span) -> dict[str, Any]:
    return {"start": iso(span.start), "end": iso(span.end)}


def _among(
    channel: Channel, span: Span, resource: str | None, group: str | None
) -> tuple[str, dict[str, Any]]:
    """A test for the resource, or for those in the group at any time in the span."""
    if resource is None and group is None:
        return "", {}
    scope = selection.one(channel, resource, group).clipped(span.start, span.end).compact()
    test = "and resource in (select unnest($members::varchar[]))"
    return test, {"members": scope.resources.to_pylist()}
