"""Tiles in the binary format of PostgreSQL's COPY, made a column at a time."""

import struct
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from channel.arrays import Array
from channel.metrics.frame import Frame
from channel.store.columns import to_arrow
from channel.store.tables import INSTANT, Table
from channel.units import DAY

HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
TRAILER = b"\xff\xff"

# In bytes. An index entry, which holds two names, may have about 2,700.
LONGEST_NAME = 1000

_EPOCH = 10_957 * DAY  # PostgreSQL counts from 2000-01-01
_NULL = b"\xff\xff\xff\xff"
_TEXT = pa.string()
_VIOLATIONS = ("threshold", "resource", "metric", "severity", "started", "ended")


def fields(table: Table) -> list[pa.Field]:
    """The columns that `channel query` shows, in its order."""
    names = (pa.field(name, _TEXT, nullable=False) for name in (table.key, "metric"))
    stored = {field.name: field for field in (table.time, *names, *table.columns)}
    first = [stored.pop(name) for name in _VIOLATIONS] if table.name == "violations" else []
    return [*first, *stored.values()]


def rows(table: Table, frame: Frame, tile_id: int) -> pa.Buffer:
    """A frame's rows, each with its tile's id after the `fields`."""
    columns = fields(table)
    parts: list[Any] = [struct.pack(">h", len(columns) + 1)]
    for field in columns:
        if field.name == table.key:
            parts.append(_texts(frame.resources).take(frame.resource))
        elif field.name == "metric":
            parts.append(_texts(frame.metrics).take(frame.metric))
        elif field.type == _TEXT:
            coded = frame[field.name].dictionary_encode()
            parts.append(_texts(coded.dictionary).take(coded.indices))
        else:
            parts.append(_numbers(frame.time if field == table.time else frame[field.name], field))
    joined = pc.binary_join_element_wise(*parts, struct.pack(">iq", 8, tile_id), b"")
    return joined.buffers()[2][: joined.total_values_length]


def storable(name: str) -> str:
    """PostgreSQL's text cannot hold NUL, nor its indexes a very long name."""
    whole = name.replace("\0", "\N{SYMBOL FOR NULL}").encode()
    if len(whole) <= LONGEST_NAME:
        return whole.decode()
    end = f"…{xxhash.xxh3_64_hexdigest(name.encode())}"
    return whole[: LONGEST_NAME - len(end.encode())].decode(errors="ignore") + end


def _texts(names: pa.StringArray) -> pa.BinaryArray:
    awkward = pc.or_(
        pc.match_substring(names, "\0"), pc.greater(pc.binary_length(names), LONGEST_NAME)
    )
    if awkward.true_count:
        mended = [storable(name) for name in names.filter(awkward).to_pylist()]
        names = pc.replace_with_mask(names, awkward, pa.array(mended, names.type))
    lengths = _cells(pc.binary_length(names).to_numpy().astype(">i4"))
    return pc.binary_join_element_wise(lengths, names.cast(pa.binary()), b"")


def _numbers(column: Array, field: pa.Field) -> pa.BinaryArray:
    if field.type == pa.date32():
        values, kind = (column - _EPOCH) // DAY, ">i4"
    elif field.type == INSTANT:
        values, kind = column - _EPOCH, ">i8"
    else:
        values, kind = column, ">f8" if field.type == pa.float64() else ">i8"
    sized = np.empty(len(column), [("size", ">i4"), ("value", kind)])
    sized["size"], sized["value"] = np.dtype(kind).itemsize, values
    if not field.nullable:
        return _cells(sized)
    return pc.if_else(to_arrow(column, field).is_valid(), _cells(sized), _NULL)


def _cells(items: Array) -> pa.BinaryArray:
    """Each item's own bytes."""
    offsets = np.arange(len(items) + 1, dtype=np.int32) * np.int32(items.itemsize)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(items.view(np.uint8))]
    return pa.Array.from_buffers(pa.binary(), len(items), buffers)
