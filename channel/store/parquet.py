"""The file format, for the store and between stages alike: flat Parquet in series order.

The footer's key `channel` holds JSON:

    format   the version of this layout
    table    the table that the rows belong to
    id       random, and the same for every copy of the file
    seal     the XXH3-64 of the footer's bytes, less these 16 characters
    groups   for each row group: lowest key, highest key, first instant, last instant, rows
    blank    the columns that are null throughout, and need not be read
    metrics  on readings of few metrics: those that have rows
    label    on staged files: the batch, the plan and the raw files behind them
"""

import json
import os
import secrets
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from channel import arrays, tuning
from channel.arrays import Floats, Ints
from channel.errors import ChannelError
from channel.metrics import runs
from channel.metrics.frame import Frame
from channel.metrics.scope import EVERY_METRIC
from channel.store import recent, seals
from channel.store.chunks import Chunks
from channel.store.columns import from_arrow, no_rows, to_arrow
from channel.store.tables import MARKS, READINGS, SAMPLED, Table

FORMAT = 1
FOOTER_KEY = "channel"

# Tables with fewer rows for each resource would divide at fewer names. Within reason, they all
# divide at this many, which is about a slice's worth of a day.
_ALIKE = 2048

# LZ4 finds that a series has the times of the one before only if that is near. From this many
# rows, it is quicker to store the steps between times.
_LONG_SERIES = 2048

# The rows in a packed page. Arrow copies a page as it grows, so it is handed one whole.
_PAGE_ROWS = 1 << 18

_FEW_METRICS = 64
_SAMPLE = 30_000  # values enough to tell how to encode a column
_NAMES = pa.dictionary(pa.int32(), pa.string())


class RowGroup(NamedTuple):
    lowest: str
    highest: str
    first: int
    last: int
    rows: int


@dataclass(frozen=True)
class Footer:
    metadata: pq.FileMetaData
    id: str
    groups: list[RowGroup]
    blank: list[str]
    metrics: list[str] | None
    label: dict[str, Any]
    is_sealed: bool


def read_footer(source: pa.NativeFile | Path) -> Footer:
    if isinstance(source, Path):
        with pa.OSFile(os.fspath(source)) as file:
            return read_footer(file)
    reader = pq.ParquetReader()
    reader.open(source)
    metadata = reader.metadata
    about = stated_in(source, metadata)
    check_format(about["format"])
    groups = [RowGroup(*group) for group in about["groups"]]
    metrics, is_sealed = about.get("metrics"), "seal" in about
    return Footer(metadata, about["id"], groups, about["blank"], metrics, about["label"], is_sealed)


def stated_in(source: pa.NativeFile, metadata: pq.FileMetaData) -> dict[str, Any]:
    """The footer's JSON, once it has passed any checksum."""
    about: dict[str, Any] = json.loads(metadata.metadata[FOOTER_KEY.encode()])
    seals.check(source, metadata.serialized_size, about.get("seal"))
    return about


def check_format(version: int) -> None:
    if version > FORMAT:
        raise ChannelError(
            f"This home has files of format {version}, and this channel reads up to format "
            f"{FORMAT}. Upgrade channel."
        )


def write(
    path: Path,
    table: Table,
    frame: Frame,
    label: dict[str, Any] | None = None,
    packed: bool = False,
) -> list[RowGroup]:
    """Write a frame. A packed file is slower to write and as small as it can be made."""
    names = [table.key, "metric"] if table.has_metric else [table.key]
    schema = pa.schema(
        [table.time, *(pa.field(name, _NAMES, nullable=False) for name in names), *table.columns]
    )
    tile_id, unsealed = secrets.token_hex(8), secrets.token_hex(8)
    edges = cuts(
        frame, _row_group_rows(table, frame, packed), alike=table in SAMPLED and not packed
    )
    groups = _row_groups(frame, edges)
    keys = [_resources(frame, edges), *([_metrics(frame, edges)] if table.has_metric else [])]
    columns = [_column(frame, field, edges) for field in table.columns]
    rows = pa.Table.from_arrays([to_arrow(frame.time, table.time), *keys, *columns], schema=schema)
    with pq.ParquetWriter(
        path,
        schema,
        store_schema=False,
        write_statistics=[table.time.name] + [table.key] * (packed or not table.fleeting),
        write_page_checksum=True,
        write_batch_size=_PAGE_ROWS,
        dictionary_pagesize_limit=1 << 30,
        **_encodings(table, names, frame, packed),
    ) as writer:
        for start, stop in pairwise(edges):
            writer.write_table(rows.slice(start, stop - start), stop - start)
        about = {"format": FORMAT, "table": table.name, "id": tile_id, "seal": unsealed}
        about["groups"] = groups
        about["blank"] = [field.name for field in table.columns if field.name not in frame.columns]
        if table in READINGS and len(frame.metrics) <= _FEW_METRICS:
            about["metrics"] = sorted(frame.metrics_used())
        writer.add_key_value_metadata({FOOTER_KEY: json.dumps(about | {"label": label or {}})})
    seals.seal(path, unsealed)
    if table.read_soon and not packed:
        recent.keep(tile_id, frame.only(*(field.name for field in table.columns)))
    return groups


def cuts(frame: Frame, most: int, alike: bool = False) -> list[int]:
    """Row numbers that cut a frame into parts of at most `most` rows, from 0 to its length.

    Where they can, parts hold a power of two of resources. Files of the same resources then
    divide at the same names, and a range of names is read from all of them without waste.
    """
    most = max(most, 1)
    if len(frame) <= most:
        return [0, len(frame)] if len(frame) else []
    low, high = int(frame.resource[0]), int(frame.resource[-1]) + 1
    step = 1 << max((most * (high - low) // len(frame)).bit_length() - 1, 0)
    if alike and _ALIKE < step <= 4 * _ALIKE:
        step = _ALIKE
    codes = np.arange(low - low % step, high + step, step, dtype=np.int32)
    edges = np.searchsorted(frame.resource, codes).tolist()
    return [
        *(row for start, stop in pairwise(edges) for row in range(start, stop, most)),
        len(frame),
    ]


def read(
    source: pa.NativeFile,
    footer: Footer,
    table: Table,
    groups: Collection[int],
    columns: Collection[str] | None = None,
) -> Iterator[Frame]:
    """A frame for each row group. Columns of `exact` that are all null are left out."""
    fields = [f for f in table.columns if columns is None or f.name in columns]
    fields = [f for f in fields if f.name != "exact" or "exact" not in footer.blank]
    names = [table.key, "metric"] if table.has_metric else [table.key]
    wanted = [table.time.name, *names, *(field.name for field in fields)]
    for batch in map(Chunks(source, footer.metadata, footer.is_sealed, wanted, names).of, groups):
        key = batch[table.key]
        if table.has_metric:
            metrics, metric = batch["metric"].dictionary, _codes(batch["metric"])
        else:
            metrics, metric = EVERY_METRIC, np.zeros(len(key), np.int32)
        time = from_arrow(batch[table.time.name], table.time)
        values = {
            field.name: from_arrow(batch[field.name], field)
            for field in fields
            if field.name != "exact" or batch["exact"].null_count < len(key)
        }
        yield Frame(key.dictionary, metrics, _codes(key), metric, time, values)


def names_in(source: pa.NativeFile, footer: Footer, table: Table) -> pa.StringArray:
    """The sorted names of the resources or groups that have rows."""
    keys = Chunks(source, footer.metadata, footer.is_sealed, [table.key], [table.key])
    names = [keys.of(group)[table.key].dictionary for group in range(len(footer.groups))]
    return pa.chunked_array(names, pa.string()).unique()


def no_frame(table: Table, resources: pa.StringArray) -> Frame:
    fields = [field for field in table.columns if field.name != "exact"]
    return Frame.empty(resources, **{field.name: no_rows(field) for field in fields})


def _row_groups(frame: Frame, edges: list[int]) -> list[RowGroup]:
    def name(row: int) -> str:
        return str(frame.resources[frame.resource[row]].as_py())

    spans = zip(pairwise(edges), *frame.spans(np.array(edges, np.int64)), strict=True)
    return [
        RowGroup(name(start), name(stop - 1), int(first), int(last), stop - start)
        for (start, stop), first, last in spans
    ]


def _encodings(table: Table, names: list[str], frame: Frame, packed: bool) -> dict[str, Any]:
    coded = names + [f.name for f in table.columns if f.type == pa.string() or f.name == "members"]
    # Measurements compress slowly and little. The other columns all but vanish.
    measured = [f.name for f in table.columns if f.type == pa.float64() and f.name != "seconds"]
    columns = table.time.name, *names, *(field.name for field in table.columns)
    if not packed:
        codecs = dict.fromkeys(columns, "lz4") | dict.fromkeys(measured * table.fleeting, "none")
        planes = dict.fromkeys(() if table.fleeting else measured, "BYTE_STREAM_SPLIT")
        steps = {table.time.name: "DELTA_BINARY_PACKED"} if _has_long_series(frame) else {}
        return {"use_dictionary": coded, "compression": codecs, "column_encoding": planes | steps}
    repeating = [name for name in measured if name in frame.columns and _repeats(frame[name])]
    return {
        "use_dictionary": coded + repeating,
        "column_encoding": {
            name: "BYTE_STREAM_SPLIT" for name in measured if name not in repeating
        },
        # File numbers are few but rise, which leads zstd's search astray.
        "compression": dict.fromkeys(columns, "zstd") | {"file": "lz4"},
        "data_page_size": 8 << 20,
        "max_rows_per_page": _PAGE_ROWS,
    }


def _has_long_series(frame: Frame) -> bool:
    probe = frame.part(0, min(len(frame), _LONG_SERIES))
    return len(probe) == _LONG_SERIES and len(probe.starts) == 1


def _repeats(values: Floats) -> bool:
    """Whether a dictionary pays, as it does for gauges with few decimals. Other numbers, such as
    counters', shrink most with their bytes split into planes, the upper ones nearly constant."""
    sample = np.sort(values[:: len(values) // _SAMPLE + 1])
    return bool(np.count_nonzero(sample[1:] == sample[:-1]) * 3 > len(sample))


def _row_group_rows(table: Table, frame: Frame, packed: bool) -> int:
    """Each row group repeats its dictionary, so packed readings with one share a large group."""
    if table is MARKS:  # a late reading looks at one resource's marks in every later file
        return tuning.ROW_GROUP_ROWS // 64
    shared = packed and "file" in frame.columns and _repeats(frame["value"])
    return tuning.TILE_ROWS if shared else tuning.ROW_GROUP_ROWS // table.weight


def _column(frame: Frame, field: pa.Field, edges: list[int]) -> pa.Array | pa.ChunkedArray:
    if field.name in frame.columns:
        return to_arrow(frame[field.name], field)
    sizes = [stop - start for start, stop in pairwise(edges)]
    nulls = pa.nulls(max(sizes, default=0), field.type)
    return pa.chunked_array([nulls[:size] for size in sizes], field.type)


def _resources(frame: Frame, edges: list[int]) -> pa.ChunkedArray:
    """Parquet writes a dictionary whole in each row group, so it is cut to the names in use."""
    starts = np.flatnonzero(runs.changes_within(frame.resource, edges[:-1]))
    firsts = np.searchsorted(starts, edges)
    codes = (np.arange(len(starts)) - np.repeat(firsts[:-1], np.diff(firsts))).astype(np.int32)
    if len(starts) < len(frame):
        codes = np.repeat(codes, runs.lengths_of(starts, len(frame)))
    names = frame.resources.take(arrays.to_arrow(frame.resource.take(starts)))
    groups = zip(pairwise(edges), pairwise(firsts), strict=True)
    chunks = [_coded(codes[start:stop], names[low:high]) for (start, stop), (low, high) in groups]
    return pa.chunked_array(chunks, _NAMES)


def _metrics(frame: Frame, edges: list[int]) -> pa.ChunkedArray:
    if len(frame.metrics) <= _FEW_METRICS:
        return pa.chunked_array([_coded(frame.metric, frame.metrics)])
    groups = (arrays.in_use(frame.metrics, frame.metric[a:b]) for a, b in pairwise(edges))
    return pa.chunked_array([_coded(codes, names) for names, codes in groups], _NAMES)


def _coded(codes: Ints, names: pa.StringArray) -> pa.DictionaryArray:
    indices = arrays.to_arrow(codes.astype(np.int32, copy=False))
    return pa.DictionaryArray.from_arrays(indices, names, safe=False)


def _codes(column: pa.DictionaryArray) -> Ints:
    return arrays.to_numpy(column, np.int32)
