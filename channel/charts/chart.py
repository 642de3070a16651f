"""What a chart shows, apart from how it is drawn."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from channel.errors import ConfigError
from channel.metrics.calendar import period_end
from channel.plan.values import shown
from channel.reporting.absence import known_metrics
from channel.reporting.reader import Channel
from channel.reporting.spans import Span

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

_GAP = 1.75  # usual steps: more than a late poll, and less than a missed one
_NEIGHBOURS = 5  # the steps on either side that say what is usual
_SUGGESTED = 5
_COMPARED = 20_000  # beyond so many names, a search for likeness takes seconds


@dataclass(frozen=True)
class Limit:
    label: str
    value: float
    severity: str


@dataclass(frozen=True)
class Chart:
    subject: str
    metric: str
    per_second: bool
    zone: str
    span: Span
    grain: str
    rows: pa.Table
    limits: tuple[Limit, ...]
    interval: int | None

    def line(self) -> tuple[Ints, Floats, Floats, Floats]:
        """Time, min, mean and max, with NaN at each gap. A period is level from start to end."""
        time = np.array(self.rows["time"].cast(pa.int64()), np.int64)
        values = np.array([np.array(self.rows[c], np.float64) for c in ("min", "mean", "max")])
        if len(time):
            if self.grain == "sample":
                breaks = _gaps(time, self.interval)
            else:
                ends = self._ends(time)
                breaks = 2 * (np.flatnonzero(ends[:-1] < time[1:]) + 1)
                time, values = np.column_stack([time, ends]).ravel(), values.repeat(2, axis=1)
            time, values = (
                np.insert(time, breaks, time[breaks]),
                np.insert(values, breaks, np.nan, 1),
            )
        return time, values[0], values[1], values[2]

    def _ends(self, time: Ints) -> Ints:
        calendar = self.span.calendar
        if self.grain == "hour":
            return calendar.hour_end(time)
        return calendar.instant(period_end(calendar.date(time), self.grain))


def chart_of(channel: Channel, metric: str, **options: Any) -> Chart:
    """The options are those of `Channel.series`. A series that exists, but has no samples in the
    range, gives a chart with no rows."""
    rows = channel.series(metric, **options)
    resource, group = options.get("resource"), options.get("group")
    if not len(rows):
        _check_names(channel, metric, resource, group)
    plan = channel.plan
    limits = tuple(
        Limit(f"{rule.name}: {side} {value:,.12g}", value, rule.severity)
        for rule in channel.thresholds(metric, resource)
        if group is None or rule.group in (None, group)
        for side, value in (("above", rule.above), ("below", rule.below))
        if value is not None
    )
    return Chart(
        subject=resource or f"Group {group}",
        metric=metric,
        per_second=plan.kind(metric) == "counter",
        zone=plan.timezone,
        span=channel.span(options.get("start"), options.get("end")),
        grain=rows.schema.metadata[b"grain"].decode(),
        rows=rows,
        limits=limits,
        interval=plan.metric_rule(metric).interval,
    )


def _gaps(time: Ints, interval: int | None) -> NDArray[np.intp]:
    """The positions of the samples that follow a gap."""
    steps = np.diff(time)
    if interval or len(steps) <= 2 * _NEIGHBOURS:
        usual = interval or (np.quantile(steps, 0.5, method="lower") if len(steps) else 0)
    else:  # a poller's pace may change
        windows = sliding_window_view(np.pad(steps, _NEIGHBOURS, "reflect"), _NEIGHBOURS)
        medians = np.median(windows, axis=1)
        usual = np.maximum(medians[: len(steps)], medians[_NEIGHBOURS + 1 :])
    return np.flatnonzero(steps > _GAP * usual) + 1


def _check_names(channel: Channel, metric: str, resource: str | None, group: str | None) -> None:
    kind, name = ("group", group or "") if resource is None else ("resource", resource)
    names = (channel.groups() if resource is None else channel.resources())[0].to_pylist()
    if name not in names:
        advice = _near(name, names) or f" No {kind} has data yet. Has `channel run` loaded any?"
        raise ConfigError(f"There is no {kind} {shown(name)}.{advice}")
    metrics = known_metrics(channel, [metric], resource=resource, group=group)
    if metric not in metrics:
        raise ConfigError(
            f"The {kind} {shown(name)} has no metric {shown(metric)}.{_near(metric, metrics)}"
        )


def _near(word: str, names: Sequence[str]) -> str:
    wanted, folded = word.casefold(), {name.casefold(): name for name in names}
    pool = list(folded)
    if len(pool) > _COMPARED:
        pool = [name for name in pool if name[:3] == wanted[:3]][:_COMPARED]
    close = get_close_matches(wanted, pool, _SUGGESTED) + [n for n in folded if wanted in n]
    if near := [shown(folded[name]) for name in dict.fromkeys(close)][:_SUGGESTED]:
        return f" Did you mean {' or '.join(near)}?"
    more = ", …" if len(names) > _SUGGESTED else "."
    return f" There are {', '.join(map(shown, names[:_SUGGESTED]))}{more}" if names else ""
