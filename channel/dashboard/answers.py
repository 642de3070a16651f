"""What each route of the JSON API says, as plain data."""

from collections.abc import Callable
from typing import Any, cast, get_args

import numpy as np
import pyarrow as pa

from channel.api import Channel
from channel.dashboard import set_aside
from channel.dashboard.parameters import Parameters
from channel.errors import ConfigError
from channel.manager.overview import overview
from channel.plan.model import Threshold
from channel.reporting.ranking import Measure
from channel.reporting.spans import Span
from channel.spool.commit import observe
from channel.units import ALWAYS, SECOND, iso

Answer = dict[str, Any]

MOST_POINTS = 3000


def newest_reading(channel: Channel) -> int | None:
    memory = observe(channel.home, lambda: channel.home.memory("collector"))
    newest: int = memory.get("newest", ALWAYS)
    return newest if newest > ALWAYS else None


def open_violations(channel: Channel) -> list[Answer]:
    sql = """select threshold, severity, count(*) as count from violations
             where ended is null group by all order by all"""
    return _rows(channel.sql(sql))


def about(channel: Channel, _: Parameters) -> Answer:
    newest = newest_reading(channel)
    return {
        "name": channel.home.root.name,
        "timezone": channel.plan.timezone,
        "newest": None if newest is None else iso(newest),
    }


def status(channel: Channel, _: Parameters) -> Answer:
    return overview(channel.home) | {"open_violations": open_violations(channel)}


def files(channel: Channel, given: Parameters) -> Answer:
    return set_aside.listing(channel.home, given.count(100))


def search(channel: Channel, given: Parameters) -> Answer:
    text, count = given.text("q") or "", given.count(100)
    found = {"resources": channel.resources(text), "groups": channel.groups(text)}
    return {
        kind: {"total": len(names), "names": names.column(0)[:count].to_pylist()}
        for kind, names in found.items()
    }


def metrics(channel: Channel, given: Parameters) -> Answer:
    found = channel.metrics(resource=given.text("resource"), group=given.text("group"))
    return {"metrics": sorted(found["metric"].to_pylist())}


def violations(channel: Channel, given: Parameters) -> Answer:
    state, count = given.choice("state", ("all", "open", "ended")), given.count(100)
    found = channel.violations(
        is_open=None if state == "all" else state == "open",
        resource=given.text("resource"),
        metric=given.text("metric"),
        count=count + 1,
        **(_bounds(given.span(channel)) if given.has_span() else {}),
    )
    return {"violations": _rows(found[:count]), "more": len(found) > count}


def top(channel: Channel, given: Parameters) -> Answer:
    span, group = given.span(channel), given.text("group")
    of_groups = given.choice("of", ("resources", "groups")) == "groups"
    if of_groups and group:
        raise ConfigError("Only resources can be ranked within a group.")
    found = channel.top(
        given.required("metric"),
        by=cast(Measure, given.choice("by", get_args(Measure))),
        count=given.count(10),
        group=group,
        of_groups=of_groups,
        lowest=given.choice("order", ("highest", "lowest")) == "lowest",
        **_bounds(span),
    )
    rows = _rows(found.rename_columns(["name", *found.column_names[1:]]))
    return {"from": iso(span.start), "to": iso(span.end), "rows": rows}


def series(channel: Channel, given: Parameters) -> Answer:
    metric, span = given.required("metric"), given.span(channel)
    resource, group = given.text("resource"), given.text("group")
    found = channel.series(metric, resource=resource, group=group, **_bounds(span))
    rules = [
        r for r in channel.thresholds(metric, resource) if resource or r.group in (None, group)
    ]
    return {
        "from": iso(span.start),
        "to": iso(span.end),
        "grain": found.schema.metadata[b"grain"].decode(),
        "per_second": channel.plan.kind(metric) == "counter",
        **_points(found, span),
        "thresholds": [_threshold(rule) for rule in rules],
    }


def _points(rows: pa.Table, span: Span) -> Answer:
    """Columns, with times in Unix seconds. Too many rows are pooled, so that no peak is lost."""
    time = rows["time"].cast(pa.int64()).to_numpy()
    count, low, high, mean = (rows[name].to_numpy() for name in ("count", "min", "max", "mean"))
    if pooled := len(time) > MOST_POINTS:
        slot = (time - time[0]) // ((span.end - time[0]) // MOST_POINTS + 1)
        firsts = np.flatnonzero(np.diff(slot, prepend=-1))
        total, count = np.add.reduceat(mean * count, firsts), np.add.reduceat(count, firsts)
        low, high = np.minimum.reduceat(low, firsts), np.maximum.reduceat(high, firsts)
        time, mean = time[firsts], total / count
    columns = {"time": time / SECOND, "count": count, "min": low, "max": high, "mean": mean}
    return {"pooled": pooled} | {name: column.tolist() for name, column in columns.items()}


def _threshold(rule: Threshold) -> Answer:
    return {key: getattr(rule, key) for key in ("name", "severity", "above", "below", "baseline")}


def _bounds(span: Span) -> dict[str, Any]:
    return {"start": iso(span.start), "end": iso(span.end)}


def _rows(table: pa.Table) -> list[Answer]:
    return cast(list[Answer], table.to_pylist())


_SPAN = ("range", "from", "to")

# Each with the parameters that it takes.
BY_NAME: dict[str, tuple[Callable[[Channel, Parameters], Answer], tuple[str, ...]]] = {
    "about": (about, ()),
    "status": (status, ()),
    "files": (files, ("count",)),
    "search": (search, ("q", "count")),
    "metrics": (metrics, ("resource", "group")),
    "violations": (violations, ("state", "resource", "metric", "count", *_SPAN)),
    "top": (top, ("metric", "by", "order", "of", "group", "count", *_SPAN)),
    "series": (series, ("metric", "resource", "group", *_SPAN)),
}
