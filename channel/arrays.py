"""The array types that pass between packages, and views of one as the other."""

from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.signedinteger[Any]]
Floats: TypeAlias = NDArray[np.float64]
Flags: TypeAlias = NDArray[np.bool_]
Wholes: TypeAlias = NDArray[np.uint64]
Array: TypeAlias = NDArray[Any]


def to_numpy(array: pa.Array, dtype: Any) -> Array:
    """A read-only view of fixed-width values. What stands in a null's place is undefined."""
    start, size = array.offset, len(array)
    if not size:
        return np.empty(0, dtype)
    view = np.frombuffer(array.buffers()[1], dtype, start + size)[start:]
    view.setflags(write=False)
    return view


def to_arrow(values: Array) -> pa.Array:
    buffers = [None, pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def in_use(values: pa.Array, index: Ints) -> tuple[pa.Array, Ints]:
    """The values that the index points to, and the index into those alone, as int32."""
    used = np.zeros(len(values), bool)
    used[index.astype(np.intp, copy=False)] = True
    if used.all():
        return values, index.astype(np.int32, copy=False)
    renumbered = np.cumsum(used, dtype=np.int32) - np.int32(1)
    return values.take(to_arrow(np.flatnonzero(used))), renumbered.take(index)


def constant(value: int, count: int, dtype: Any = np.int64) -> Ints:
    """As `np.broadcast_to`, which is slow enough to matter beside a small file."""
    return np.ndarray(count, dtype, np.array(value, dtype), 0, (0,))
