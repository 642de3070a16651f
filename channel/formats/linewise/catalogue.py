"""The series that lines name. Each distinct spelling is taken apart once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from channel.arrays import Ints, to_numpy
from channel.formats.buffers import distinct, take, text_array, to_flags
from channel.formats.names import KeyMemo, Names, read_names

# Past this, the keys are forgotten and learnt again.
_MAX_KEY_BYTES = 64 << 20
# A file starts afresh rather than look among this many times more keys than it has lines.
_MAX_SURPLUS = 16

# Gives a key's resource, which is empty if it names none, and its metric.
Splitter = Callable[[str], tuple[str, str]]


class BadKeyError(Exception):
    """Its text is the reason for which the line is set aside."""


def tag_set(tags: Sequence[tuple[str, str]], word: str) -> str:
    """`k=v,k=v` in the order of the keys, less the tags with no value."""
    if len(dict(tags)) < len(tags):
        raise BadKeyError(f"a {word} is given twice")
    return ",".join([f"{key}={value}" for key, value in sorted(tags) if value])


@dataclass(frozen=True)
class Series:
    """An entry for each key. A good key's fault is empty."""

    resources: Names
    metrics: Names
    faults: Names


@dataclass(frozen=True)
class _Known:
    keys: pa.StringArray
    series: Series


_NO_NAMES = Names(text_array([]), np.empty(0, np.int32))
_NOTHING = _Known(text_array([]), Series(_NO_NAMES, _NO_NAMES, _NO_NAMES))
# What the last file taught, since a poller's next file has the same keys.
_LATEST: WeakKeyDictionary[KeyMemo, dict[Splitter, _Known]] = WeakKeyDictionary()


class Catalogue:
    def __init__(self, split: Splitter, memo: KeyMemo) -> None:
        self._split = split
        self._latest = _LATEST.setdefault(memo, {})
        self._known: _Known | None = None

    def look_up(self, keys: pa.StringArray) -> Series:
        if self._known is None:
            latest = self._latest.get(self._split, _NOTHING)
            self._known = _NOTHING if len(latest.keys) > _MAX_SURPLUS * len(keys) else latest
        known = _NOTHING if self._known.keys.nbytes > _MAX_KEY_BYTES else self._known
        found = pc.index_in(keys, known.keys)
        index: Ints = to_numpy(found, np.int32)
        if found.null_count:
            unknown = np.flatnonzero(to_flags(found.is_null()))
            new, places = distinct(take(keys, unknown))
            index = index.copy()
            index[unknown] = len(known.keys) + places
            known = self._known = self._latest[self._split] = self._with(known, new)
        series = known.series
        return Series(
            series.resources.only(index), series.metrics.only(index), series.faults.only(index)
        )

    def _with(self, known: _Known, keys: pa.StringArray) -> _Known:
        resources, metrics, faults = zip(*map(self._entry, keys.to_pylist()), strict=True)
        old = known.series
        series = Series(
            _extended(old.resources, resources),
            _extended(old.metrics, metrics),
            _extended(old.faults, faults),
        )
        return _Known(pa.concat_arrays([known.keys, keys]), series)

    def _entry(self, key: str) -> tuple[str, str, str]:
        try:
            return *self._split(key), ""
        except BadKeyError as error:
            return "", "", str(error)


def _extended(names: Names, more: Sequence[str]) -> Names:
    merged = read_names([pa.concat_arrays([names.names, text_array(more)])])
    index = np.concatenate([merged.index[names.index], merged.index[len(names.names) :]])
    return Names(merged.names, index)
