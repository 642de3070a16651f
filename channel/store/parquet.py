"""The file format, for the store and between stages alike: flat Parquet in series order.

The footer's key `channel` holds JSON:

    format   the version of this layout
    table    the table that the rows belong to
    groups   for each row group: lowest key, highest key, first instant, last instant, rows
    label    on staged files: the batch, the plan and the raw files behind them
"""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from channel import tuning
from channel.arrays import Ints
from channel.errors import ChannelError
from channel.metrics import runs
from channel.metrics.frame import Frame
from channel.metrics.scope import EVERY_METRIC
from channel.store.columns import from_arrow, no_rows, to_arrow
from channel.store.tables import Table

FORMAT = 1
FOOTER_KEY = "channel"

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
    groups: list[RowGroup]
    label: dict[str, Any]


def read_footer(source: pa.NativeFile | Path) -> Footer:
    metadata = pq.read_metadata(source)
    about = json.loads(metadata.metadata[FOOTER_KEY.encode()])
    check_format(about["format"])
    return Footer(metadata, [RowGroup(*group) for group in about["groups"]], about["label"])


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
    size = max(tuning.ROW_GROUP_ROWS // table.weight, 1)
    groups = []
    with pq.ParquetWriter(
        path,
        schema,
        store_schema=False,
        write_statistics=[table.time.name, table.key],
        write_page_checksum=True,
        write_batch_size=1 << 16,
        dictionary_pagesize_limit=1 << 30,
        **_encodings(table, names, packed),
    ) as writer:
        for start in range(0, len(frame), size):
            part = frame.part(start, start + size)
            arrays = [to_arrow(part.time, table.time), _dictionary(part.resource, part.resources)]
            if table.has_metric:
                arrays.append(_dictionary(part.metric, part.metrics))
            arrays += [
                to_arrow(part[f.name], f) if f.name in part.columns else pa.nulls(len(part), f.type)
                for f in table.columns
            ]
            writer.write_table(pa.Table.from_arrays(arrays, schema=schema), len(part))
            lowest, highest = (part.resources[part.resource[end]].as_py() for end in (0, -1))
            times = int(part.time.min()), int(part.time.max())
            groups.append(RowGroup(lowest, highest, *times, len(part)))
        about = {"format": FORMAT, "table": table.name, "groups": groups, "label": label or {}}
        writer.add_key_value_metadata({FOOTER_KEY: json.dumps(about)})
    return groups


def read(
    source: pa.NativeFile,
    footer: Footer,
    table: Table,
    groups: Collection[int],
    columns: Collection[str] | None = None,
) -> Iterator[Frame]:
    """A frame for each row group. Columns of `exact` that are all null are left out."""
    fields = [f for f in table.columns if columns is None or f.name in columns]
    names = [table.key, "metric"] if table.has_metric else [table.key]
    wanted = [table.time.name, *names, *(field.name for field in fields)]
    reader = pq.ParquetReader()
    reader.open(
        source, metadata=footer.metadata, read_dictionary=names, page_checksum_verification=True
    )
    indices = [reader.column_name_idx(name) for name in wanted]
    for group in groups:
        rows = reader.read_row_group(group, column_indices=indices, use_threads=False)
        (batch,) = rows.combine_chunks().to_batches()
        key = batch[table.key]
        if table.has_metric:
            metrics, metric = batch["metric"].dictionary, batch["metric"].indices.to_numpy()
        else:
            metrics, metric = EVERY_METRIC, np.zeros(len(batch), np.int32)
        time = from_arrow(batch[table.time.name], table.time)
        values = {
            field.name: from_arrow(batch[field.name], field)
            for field in fields
            if field.name != "exact" or batch["exact"].null_count < len(batch)
        }
        yield Frame(key.dictionary, metrics, key.indices.to_numpy(), metric, time, values)


def no_frame(table: Table, resources: pa.StringArray) -> Frame:
    fields = [field for field in table.columns if field.name != "exact"]
    return Frame.empty(resources, **{field.name: no_rows(field) for field in fields})


def _encodings(table: Table, names: list[str], packed: bool) -> dict[str, Any]:
    texts = [field.name for field in table.columns if field.type == pa.string()]
    codecs = {
        field.name: "none" if field.type == pa.float64() else "lz4" for field in table.columns
    }
    codecs |= dict.fromkeys([table.time.name, *names], "lz4")
    return {"use_dictionary": names + texts, "compression": "zstd" if packed else codecs}


def _dictionary(codes: Ints, names: pa.StringArray) -> pa.DictionaryArray:
    """Parquet writes a dictionary whole in each row group, so it is cut to the names in use."""
    if len(names) > 64:
        low = codes.min()
        codes = codes - low
        used = np.zeros(int(codes.max()) + 1, bool)
        used[codes[runs.changes(codes)]] = True
        names = names[low : low + len(used)]
        if not used.all():
            codes, names = (np.cumsum(used, dtype=np.int32) - 1).take(codes), names.filter(used)
    indices = pa.array(codes.astype(np.int32, copy=False))
    return pa.DictionaryArray.from_arrays(indices, names, safe=False)
