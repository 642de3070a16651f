"""A chart, drawn with matplotlib."""

import io
import threading
import warnings
from typing import Any
from zoneinfo import ZoneInfo

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from channel.charts.chart import Chart
from channel.units import to_datetime

_INK, _GREY, _WARNING, _CRITICAL = "#1d5fa8", "#555555", "#c77700", "#c62828"
_DASHES = ("--", "-.", ":")
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "text.usetex": False,
    "svg.fonttype": "none",  # names stay text, in the viewer's fonts
    "svg.hashsalt": "channel",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "font.size": 10,
}
_LOCK = threading.Lock()  # matplotlib's settings are global


def draw(chart: Chart, file_format: str) -> bytes:
    output = io.BytesIO()
    with _LOCK, matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        metadata = {"Date": None} if file_format == "svg" else {}
        _figure(chart).savefig(output, format=file_format, dpi=130, metadata=metadata)
    return output.getvalue()


def _figure(chart: Chart) -> Figure:
    figure = Figure(figsize=(10, 4.2), layout="constrained")
    axes = figure.add_subplot()
    keys = _series(axes, chart)
    for number, limit in enumerate(chart.limits):
        colour = _CRITICAL if limit.severity == "critical" else _WARNING
        line = axes.axhline(limit.value, color=colour, ls=_DASHES[number % len(_DASHES)], lw=1.2)
        keys.append((line, _plain(limit.label, 40)))
    axes.set_title(f"{_plain(chart.subject, 85)}\n{_plain(chart.metric, 85)}", loc="left")
    if chart.per_second:
        axes.set_ylabel("per second", color=_GREY)
    low, high = axes.get_ylim()
    if max(-low, high) >= 1e4:
        axes.yaxis.set_major_formatter(EngFormatter(sep=" "))
    axes.grid(color="#e6e6e6")
    axes.set_axisbelow(True)
    _time_axis(axes, chart)
    if keys:
        handles, labels = zip(*keys, strict=True)
        figure.legend(handles, labels, loc="outside lower left", ncols=4, frameon=False)
    return figure


def _series(axes: Axes, chart: Chart) -> list[tuple[Artist, str]]:
    time, least, mean, most = chart.line()
    if not len(time):
        axes.text(0.5, 0.6, "No samples in this range", ha="center", transform=axes.transAxes)
        axes.set_yticks([limit.value for limit in chart.limits])
        return []
    moments = time.astype("datetime64[us]")
    [line] = axes.plot(moments, mean, color=_INK, lw=1.3)
    if chart.grain == "sample":
        absent = np.pad(np.isnan(mean), 1, constant_values=True)
        alone = absent[:-2] & absent[2:]  # a line cannot show these
        axes.plot(moments[alone], mean[alone], ".", color=_INK, clip_on=False)
        return [(line, "samples")]
    band = axes.fill_between(moments, least, most, color=_INK, alpha=0.18, lw=0)
    return [(line, f"mean of each {chart.grain}"), (band, "min to max")]


def _time_axis(axes: Axes, chart: Chart) -> None:
    zone = ZoneInfo(chart.zone)
    first, last = (to_datetime(at).astimezone(zone) for at in (chart.span.start, chart.span.end))
    dates: Any = AutoDateLocator, ConciseDateFormatter  # these have no annotations
    locator = dates[0](tz=zone, minticks=4, maxticks=10)
    formats = ["%Y", "%b", "%d %b", "%H:%M", "%H:%M", "%H:%M:%S"]
    zeros = ["", "%Y", "%d %b", "%d %b", "%H:%M", "%H:%M:%S"]
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(dates[1](locator, zone, formats, None, zeros, False))
    bounds: Any = first, last
    axes.set_xlim(*bounds)
    axes.set_xlabel(f"{first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M}, {chart.zone}", color=_GREY)


def _plain(name: str, room: int) -> str:
    """On one line, with no control characters. A long name keeps both its ends."""
    name = "".join(letter if letter.isprintable() else " " for letter in name)
    return name if len(name) <= room else f"{name[: room // 2]}…{name[-room // 2 :]}"
