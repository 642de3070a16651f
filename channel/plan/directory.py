"""The inventory, indexed for finding the rows of a batch's resources."""

import weakref

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from channel.arrays import Ints
from channel.plan.model import INVENTORY_KEYS
from channel.units import ALWAYS

# Hashing costs time for each name in the inventory, and bisection for each name sought.
# They break even when the inventory has about this many times as many.
_BISECT_RATIO = 8


class Directory:
    """Rows are numbered as in the inventory, so one resource's rows are adjacent."""

    def __init__(self, inventory: pa.Table) -> None:
        resource = inventory["resource"].combine_chunks()
        first = np.ones(len(resource), bool)
        first[1:] = pc.not_equal(resource[1:], resource[:-1]).to_numpy(zero_copy_only=False)
        self._names = resource.filter(first)
        self._offsets = np.append(np.flatnonzero(first), len(resource))
        self.start: Ints = inventory["valid_from"].cast(pa.int64()).fill_null(ALWAYS).to_numpy()
        self._properties = {
            name.casefold(): inventory[name]
            for name in inventory.column_names
            if name not in INVENTORY_KEYS
        }

    def rows(self, resources: pa.StringArray) -> tuple[Ints, Ints]:
        """Each resource's first row (-1 if it has none) and its number of rows."""
        at = self._find(resources)
        first = np.where(at >= 0, self._offsets[at], -1)
        return first, np.where(at >= 0, self._offsets[at + 1] - first, 0)

    def values(self, property: str, rows: Ints) -> pa.StringArray:
        """A property in these rows: null for the row -1, and where it is missing."""
        column = self._properties.get(property.casefold())
        if column is None:
            return pa.nulls(len(rows), pa.string())
        return column.take(pa.array(rows, mask=rows < 0)).combine_chunks()

    def _find(self, resources: pa.StringArray) -> Ints:
        names = self._names
        if names.equals(resources):
            return np.arange(len(names))
        if len(names) <= _BISECT_RATIO * len(resources):
            found: Ints = pc.index_in(resources, names).fill_null(-1).to_numpy()
            return found
        at, span = np.zeros(len(resources), np.int64), len(names)
        while span > 1:
            half = span // 2
            reached = pc.less_equal(names.take(at + half), resources)
            at += half * reached.to_numpy(zero_copy_only=False)
            span -= half
        return np.where(pc.equal(names.take(at), resources).to_numpy(zero_copy_only=False), at, -1)


_directories: dict[int, Directory] = {}


def directory_of(inventory: pa.Table) -> Directory:
    """An inventory's directory, which is built once and kept for as long as the inventory is."""
    key = id(inventory)  # tables cannot be hashed
    if key not in _directories:
        _directories[key] = Directory(inventory)
        weakref.finalize(inventory, _directories.pop, key, None)
    return _directories[key]
