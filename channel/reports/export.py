"""A segment of the store as one file, made in parts that are written as they arrive."""

from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from channel import parallel
from channel.arrays import Ints
from channel.errors import ConfigError
from channel.metrics.calendar import Calendar, period, period_end
from channel.metrics.frame import NO_NAMES, Frame
from channel.metrics.merging import merge
from channel.metrics.names import codes_in
from channel.metrics.scope import Scope
from channel.plan.exports import FORMATS, Export
from channel.plan.model import matches
from channel.reporting.reader import Channel
from channel.reporting.spans import instant
from channel.reports import delimited, selection
from channel.store import columns, slices, tables, tiles
from channel.store.samples import read_samples
from channel.store.tables import Table
from channel.transport import open_folder
from channel.transport.folder import whole
from channel.units import ALWAYS, NEVER, iso

# A row with its names spelt out takes several times the room of a stored one.
_EFFORT = 6


class Part(NamedTuple):
    """Some resources over some time. Its result depends on no other part's."""

    home: Path
    segment: Export
    scope: Scope
    zone: str


class Outcome(NamedTuple):
    rows: int
    omissions: list[str]  # what the segment asks for and the store does not hold


def export(channel: Channel, segment: Export, path: Path) -> Outcome:
    """Write the file, which appears only when it is whole, and upload it if the segment says so."""
    with whole(path) as file:
        outcome = write(channel, segment, file, format_of(segment, path))
    if segment.upload:
        with open_folder(segment.upload, channel.home.root) as folder:
            folder.upload(path, path.name)
    return outcome


def format_of(segment: Export, path: Path) -> str:
    suffix = path.suffix[1:].lower()
    return segment.format or (suffix if suffix in FORMATS else "csv")


def write(channel: Channel, segment: Export, file: BinaryIO, file_format: str) -> Outcome:
    zone, rows = channel.plan.timezone, 0
    scope = _scope(channel, segment)
    parts = _parts(channel, segment, _by_period(scope, segment.grain, Calendar(zone)), zone)
    schema = _schema(segment, zone)
    if file_format == "parquet":
        with (
            pq.ParquetWriter(file, schema, compression="zstd") as writer,
            closing(parallel.scatter(rows_of, parts)) as arriving,
        ):
            for table in filter(len, arriving):
                writer.write_table(table)
                rows += len(table)
    else:
        mark = segment.delimiter or ("\t" if file_format == "tsv" else ",")
        file.write(delimited.heading(schema.names, mark))
        with closing(parallel.scatter(text_of, ((part, mark) for part in parts))) as texts:
            for count, text in texts:
                file.write(text)
                rows += count
    return Outcome(rows, _omissions(channel, segment, scope))


def rows_of(part: Part) -> pa.Table:
    segment, scope = part.segment, part.scope
    sources = _sources(segment)
    found = Channel(part.home).read(lambda store: store.covering(sources, scope))
    fields = _fields(segment)
    if segment.grain == "sample":
        frames = [frame.only("value") for frame in read_samples(found, scope)]
    else:
        wanted = [field.name for field in fields]
        frames = [
            tiles.read(table, [t for t in found if t.table is table], scope, wanted)
            for table in sources
        ]
    if segment.metrics:
        frames = [f.of_metrics(lambda name: matches(name, *segment.metrics)) for f in frames]
    frame, schema = merge([Frame.empty(NO_NAMES), *frames]), _schema(segment, part.zone)
    if not len(frame):
        return schema.empty_table()
    arrays = [
        columns.to_arrow(frame.time, schema[0]),
        frame.resources.take(frame.resource),
        frame.metrics.take(frame.metric),
        *(
            columns.to_arrow(frame[f.name], f)
            if f.name in frame.columns
            else pa.nulls(len(frame), f.type)
            for f in list(schema)[3:]
        ),
    ]
    return pa.Table.from_arrays(arrays, schema=schema)


def text_of(job: tuple[Part, str]) -> tuple[int, bytes]:
    """A part's number of rows, and their text with the given delimiter."""
    part, delimiter = job
    table = rows_of(part)
    return len(table), delimited.lines(table, delimiter, part.segment.exact_names)


def _sources(segment: Export) -> tuple[Table, ...]:
    if segment.grain in ("reading", "sample"):
        return tables.READINGS if segment.grain == "reading" else tables.SAMPLES
    if segment.grain == "hour":
        return (tables.GROUP_HOURLY if segment.of_groups else tables.RESOURCE_HOURLY,)
    periods = tables.GROUP_PERIODS if segment.of_groups else tables.RESOURCE_PERIODS
    return (periods[segment.grain],)


def _fields(segment: Export) -> list[pa.Field]:
    hidden = ("file", "exact") if segment.grain == "sample" else ("file",)
    return [field for field in _sources(segment)[0].columns if field.name not in hidden]


def _schema(segment: Export, zone: str) -> pa.Schema:
    table = _sources(segment)[0]
    names = [pa.field(name, pa.string(), nullable=False) for name in (table.key, "metric")]
    return pa.schema(
        field.with_type(pa.timestamp("us", zone)) if field.type == tables.INSTANT else field
        for field in (table.time, *names, *_fields(segment))
    )


def bounds(channel: Channel, segment: Export) -> tuple[int, int]:
    zone = channel.plan.timezone
    start = instant(segment.start, zone) if segment.start else ALWAYS
    end = instant(segment.end, zone) if segment.end else NEVER
    if segment.last:
        start = (end if segment.end else channel.span().end) - segment.last
    if start >= end:
        raise ConfigError(f"The range must end after it starts, at {iso(start)}.")
    return start, end


def _scope(channel: Channel, segment: Export) -> Scope:
    start, end = bounds(channel, segment)
    if segment.of_groups:
        groups = channel.groups()["group_name"].combine_chunks()
        return Scope.between(selection.named(groups, segment.groups, "group"), start, end)
    names = selection.resource_names(channel)
    chosen = selection.named(names, segment.resources, "resource")
    if not segment.groups:
        return Scope.between(chosen, start, end)
    members = selection.in_groups(channel.plan, names, segment.groups, globs=True)
    return members.where((codes_in(names, chosen) >= 0)[members.resource]).clipped(start, end)


def _by_period(scope: Scope, grain: str, calendar: Calendar) -> Scope:
    """The periods that the scope overlaps, timed as their table times them."""
    if grain in ("reading", "sample"):
        return scope
    if grain == "hour":
        return scope.mapped(_if_bounded(calendar.hour), _if_bounded(calendar.hour_end))
    return scope.mapped(
        _if_bounded(lambda time: period(calendar.date(time), grain)),
        _if_bounded(lambda time: period_end(calendar.date(time), grain)),
    )


def _if_bounded(change: Callable[[Ints], Ints]) -> Callable[[Ints], Ints]:
    def changed(time: Ints) -> Ints:
        result, bounded = time.copy(), np.abs(time) < NEVER - 1
        result[bounded] = change(time[bounded])
        return result

    return changed


def _parts(channel: Channel, segment: Export, scope: Scope, zone: str) -> Iterator[Part]:
    found = channel.read(lambda store: store.covering(_sources(segment), scope))
    for window in slices.by_time(found, scope, lambda time: time):
        for piece in slices.by_resource(slices.within(found, window), window, _EFFORT):
            yield Part(channel.home.root, segment, piece, zone)


def _omissions(channel: Channel, segment: Export, scope: Scope) -> list[str]:
    if segment.grain not in ("reading", "sample"):
        return []
    notes = []
    if scope.first < (horizon := selection.horizon(channel)):
        notes.append(f"[retention] has purged the {segment.grain}s before {iso(horizon)}.")
    if len(away := selection.at_sites(channel, scope)):
        notes.append(
            f"The {segment.grain}s that are only at a site, such as those of {away[0]}, are left "
            "out. The hours and longer periods include them."
        )
    return notes
