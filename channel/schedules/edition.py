"""The content of one run of a report set."""

from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import duckdb
import pyarrow as pa

from channel import charts
from channel.errors import ChannelError, ConfigError
from channel.plan.report_sections import Section
from channel.plan.reports import ReportSet
from channel.reporting.absence import why_empty
from channel.reporting.reader import Channel
from channel.reports import REPORTS
from channel.schedules.timing import covered
from channel.units import iso, to_datetime

_HEADINGS = {"busy-hour": "Busy hour", "sql": "Query"}


@dataclass(frozen=True)
class Part:
    title: str
    rows: pa.Table
    image: bytes | None = None  # a PNG file
    why_empty: str | None = None


@dataclass(frozen=True)
class Edition:
    report: ReportSet
    title: str
    zone: str
    due: datetime
    period: str  # in words
    note: str | None
    parts: tuple[Part, ...]


def edition_of(
    channel: Channel, report: ReportSet, zone: str, due: int, note: str | None = None
) -> Edition:
    start, end = covered(report.period, zone, due)
    parts = []
    for number, section in enumerate(report.sections, 1):
        try:
            part = _part(channel, section, iso(start), iso(end), report.format == "html")
            if not len(part.rows):
                reason = why_empty(channel, _metrics(section), "Nothing in this period.")
                part = replace(part, why_empty=reason)
            parts.append(part)
        except ChannelError as error:
            raise ChannelError(f"Section {number} ({_title(section)}): {error}") from error
    moment, first, last = (to_datetime(at).astimezone(ZoneInfo(zone)) for at in (due, start, end))
    title = report.title or report.name
    return Edition(report, title, zone, moment, _in_words(first, last), note, tuple(parts))


def _part(channel: Channel, section: Section, start: str, end: str, draws: bool) -> Part:
    title, options = _title(section), dict(section.options)
    if section.kind == "chart":
        chart = charts.chart_of(channel, start=start, end=end, **options)
        return Part(title, chart.rows, charts.image(chart, "png") if draws else None)
    if section.kind == "sql":
        return Part(title, _query(channel, options["sql"], start, end))
    return Part(title, REPORTS[section.kind](channel, start=start, end=end, **options))


def _query(channel: Channel, sql: str, start: str, end: str) -> pa.Table:
    try:
        with duckdb.connect() as parser:
            statements = parser.extract_statements(sql)
    except duckdb.Error as error:
        raise ConfigError(str(error)) from None
    if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
        raise ConfigError("Give one query, such as a SELECT.")
    # DuckDB refuses a parameter that the query does not use.
    bounds = {"start": datetime.fromisoformat(start), "end": datetime.fromisoformat(end)}
    used = statements[0].named_parameters
    return channel.sql(sql, {name: bounds[name] for name in bounds if name in used} or None)


def _metrics(section: Section) -> list[str]:
    metric = dict(section.options).get("metric", ())
    return [metric] if isinstance(metric, str) else list(metric)


def _title(section: Section) -> str:
    if section.title:
        return section.title
    options: dict[str, Any] = dict(section.options)
    words = _metrics(section) + [options[key] for key in ("resource", "group") if key in options]
    heading = _HEADINGS.get(section.kind, section.kind.capitalize())
    if section.kind == "top":
        heading = f"{'Lowest' if options.get('lowest') else 'Top'} by {options.get('by', 'mean')}"
    return f"{heading}: {', '.join(words)}" if words else heading


def _in_words(start: datetime, end: datetime) -> str:
    if start.time() != time() or end.time() != time():
        return f"{start:%Y-%m-%d %H:%M} to {end:%Y-%m-%d %H:%M}"
    first, last = start.date(), end.date() - timedelta(days=1)
    return str(first) if first == last else f"{first} to {last}"
