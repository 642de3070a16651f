"""Columns between NumPy and Arrow.

NumPy has no null, so a stand-in takes its place: NaN for a real number, NEVER for an instant
and 0 for an unsigned number. A date is the instant at which it begins in UTC.
"""

from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from channel.arrays import to_numpy
from channel.units import DAY, NEVER


def to_arrow(column: Any, field: pa.Field) -> pa.Array:
    if not isinstance(column, np.ndarray):
        return column
    if field.type == pa.date32():
        column = column // DAY
    column = np.ascontiguousarray(column, _storage(field.type))
    validity = None
    if field.nullable:
        null = _null(field.type)
        present = column < null if null == NEVER else column > 0 if null == 0 else column == column
        validity = pa.py_buffer(np.packbits(present, bitorder="little"))
    return pa.Array.from_buffers(field.type, len(column), [validity, pa.py_buffer(column)])


def from_arrow(array: pa.Array, field: pa.Field) -> Any:
    if not pa.types.is_primitive(field.type):
        return array.cast(field.type)
    storage = _storage(field.type)
    if array.null_count:
        array = array.view(pa.from_numpy_dtype(storage)).fill_null(_null(field.type))
    column = to_numpy(array, storage)
    return column.astype(np.int64) * DAY if field.type == pa.date32() else column


@cache
def no_rows(field: pa.Field) -> Any:
    return from_arrow(pa.nulls(0, field.type), field)


@cache
def _storage(kind: pa.DataType) -> type[np.generic]:
    storages: dict[pa.DataType, type[np.generic]] = {
        pa.float64(): np.float64,
        pa.uint64(): np.uint64,
        pa.date32(): np.int32,
    }
    return storages.get(kind, np.int64)


def _null(kind: pa.DataType) -> float:
    return NEVER if pa.types.is_timestamp(kind) else np.nan if kind == pa.float64() else 0
