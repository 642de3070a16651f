"""One series or group over a range, from the table that suits the range's length."""

from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from channel.metrics.calendar import period
from channel.metrics.frame import Frame
from channel.metrics.merging import merge
from channel.metrics.names import names_of
from channel.metrics.scope import Scope
from channel.plan.model import Plan
from channel.reporting.spans import Span
from channel.store import tables, tiles
from channel.store.samples import read_samples
from channel.store.snapshot import Snapshot
from channel.units import DAY, NEVER

Grain = Literal["sample", "hour", "day", "week", "month"]

_COLUMNS = ("count", "min", "max", "mean")


class _Tier(NamedTuple):
    grain: Grain
    longest: int  # the longest range that it is chosen for: a few hundred points, or a thousand
    table: str  # in `[retention]`, less the prefix


_TIERS = (
    _Tier("sample", 2 * DAY, "readings"),
    _Tier("hour", 32 * DAY, "hourly"),
    _Tier("day", 800 * DAY, "daily"),
    _Tier("week", 5000 * DAY, "weekly"),
    _Tier("month", NEVER, "monthly"),
)


def series(
    store: Snapshot,
    plan: Plan,
    name: str,
    is_group: bool,
    metric: str,
    span: Span,
    grain: Grain | None,
) -> pa.Table:
    """Rows of `time, count, min, max, mean`. The schema's metadata has the `grain`."""
    newest = store.home.memory("collector").get("newest", span.end)

    def suits(tier: _Tier) -> bool:
        prefix = "" if tier.grain == "sample" else "group_" if is_group else "resource_"
        purged = (keep := plan.keeps(prefix + tier.table)) and span.start < newest - keep
        return span.end - span.start <= tier.longest and not purged

    grains = [
        tier.grain for tier in _TIERS if suits(tier) and not (is_group and tier.grain == "sample")
    ]
    chosen = grain or next(iter(grains), "month")
    rows = _rows(store, name, is_group, metric, span, chosen)
    if not len(rows) and not grain and chosen == "sample" and "hour" in grains:
        # A site's samples stay at the site.
        hours = _rows(store, name, is_group, metric, span, "hour")
        rows, chosen = (hours, "hour") if len(hours) else (rows, chosen)
    columns = {"time": pa.array(rows.time, pa.timestamp("us", plan.timezone))}
    columns |= {column: rows[column] for column in _COLUMNS}
    return pa.table(columns, metadata={"grain": chosen})


def _rows(
    store: Snapshot, name: str, is_group: bool, metric: str, span: Span, grain: Grain
) -> Frame:
    calendar, names = span.calendar, names_of([name])
    if grain == "sample":
        scope = Scope.between(names, span.start, span.end)
        samples = read_samples(store.covering(tables.SAMPLES, scope), scope)
        own = (frame.only("value").of_metrics(metric.__eq__) for frame in samples)
        rows = merge([Frame.empty(value=np.empty(0)), *own])
        return rows.plus(
            count=np.ones(len(rows), np.int64), **dict.fromkeys(_COLUMNS[1:], rows["value"])
        )
    if grain == "hour":
        table = tables.GROUP_HOURLY if is_group else tables.RESOURCE_HOURLY
        scope = Scope.between(names, int(calendar.hour(np.array([span.start]))[0]), span.end)
    else:
        table = (tables.GROUP_PERIODS if is_group else tables.RESOURCE_PERIODS)[grain]
        first, end = span.dates()
        scope = Scope.between(names, int(period(np.array([first]), grain)[0]), end)
    rows = tiles.read(table, store.covering([table], scope), scope, _COLUMNS).of_metrics(
        metric.__eq__
    )
    return rows if grain == "hour" else rows.timed(calendar.instant(rows.time))
