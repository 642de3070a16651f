"""The readings of a file that is too big to hold, kept on disk and given back a batch at a time."""

import pickle
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from channel import tuning
from channel.arrays import Array, Ints
from channel.metrics import runs
from channel.metrics.calendar import Calendar, period
from channel.metrics.frame import Frame
from channel.metrics.names import hashes

_SAMPLES = 4096  # times noted for each batch's worth of rows
_LEAST_SHARE = 16  # a batch with less than this part of the most rows is not worth its cost


@dataclass(frozen=True)
class _Chunk:
    offset: int
    first: int
    last: int


class Spill:
    """The path is scratch space, which only this object reads, and which no run outlives."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._chunks: list[_Chunk] = []
        self._samples: list[Ints] = []
        self._keys: tuple[int, tuple[object, ...]] | None = None  # the last written, and where
        self._rows = 0
        self._step = tuning.BATCH_ROWS // _SAMPLES | 1

    def add(self, frame: Frame) -> None:
        self._chunks.append(_Chunk(self._write(frame), *frame.span))
        self._samples.append(frame.time[-self._rows % self._step :: self._step].copy())
        self._rows += len(frame)

    def pieces(self, calendar: Calendar) -> Iterator[list[Frame]]:
        """Batches, oldest first. All the rows for one key are in one, and in the file's order."""
        cuts, shares = self._windows(calendar)
        firsts = runs.offsets_of(shares)
        offsets: dict[int, list[int]] = defaultdict(list)
        for chunk in self._chunks:
            low, high = np.searchsorted(cuts, [chunk.first, chunk.last], side="right")
            if low == high and shares[low] == 1:
                offsets[int(firsts[low])].append(chunk.offset)
                continue
            frame = self._read(chunk.offset)
            window = np.searchsorted(cuts, frame.time, side="right")
            piece = firsts.take(window)
            if shares[low : high + 1].max() > 1:
                owner = (hashes(frame.resources) >> np.uint64(32)).astype(np.int64)
                piece += owner.take(frame.resource) % shares.take(window)
            order, starts = runs.grouped(piece)
            for rows in np.split(order, starts[1:]):
                offsets[int(piece[rows[0]])].append(self._write(_compact(frame.take(rows))))
        for number in sorted(offsets):
            yield [self._read(offset) for offset in offsets[number]]

    def _windows(self, calendar: Calendar) -> tuple[Ints, Ints]:
        """The instants that cut the rows into stretches, and the number of batches that each
        stretch's resources are shared among: one, unless an instant has too many rows."""
        sample = np.sort(np.concatenate(self._samples))
        most = tuning.BATCH_ROWS // self._step
        # The store is filed by month, so a month of any size is best kept apart.
        months = np.unique(period(sample, "month"))
        found = [months[1:] if len(sample) * _LEAST_SHARE >= most * len(months) else months[:0]]
        for own in np.split(sample, np.searchsorted(sample, found[0])):
            count = -(-2 * len(own) // most)
            even = own[np.arange(count) * len(own) // count]
            hours = calendar.hour(even[1:])
            found.append(np.where(even[1:] - hours < np.diff(even) // 4, hours, even[1:]))
        cuts = np.unique(np.concatenate(found))
        sizes = np.diff(np.searchsorted(sample, cuts), prepend=0, append=len(sample))
        return cuts, np.maximum(-(-sizes // most), 1)

    def _write(self, frame: Frame) -> int:
        """Polls repeat their keys, which are then written only once."""
        keys = frame.resources, frame.metrics, frame.resource, frame.metric
        if not self._keys or not all(a is b for a, b in zip(keys, self._keys[1], strict=True)):
            self._keys = self._dump((*keys[:2], *map(_squeezed, keys[2:]))), keys
        columns = {name: _squeezed(column) for name, column in frame.columns.items()}
        return self._dump((self._keys[0], _squeezed(frame.time), columns))

    def _read(self, offset: int) -> Frame:
        keys, time, columns = self._load(offset)
        resources, metrics, resource, metric = self._load(keys)
        columns = {name: _restored(column) for name, column in columns.items()}
        codes = _restored(resource), _restored(metric)
        return Frame(resources, metrics, *codes, _restored(time), columns)

    def _dump(self, record: object) -> int:
        with self._path.open("ab") as file:
            offset = file.tell()
            pickle.dump(record, file, protocol=5)
        return offset

    def _load(self, offset: int) -> Any:
        with self._path.open("rb") as file:
            file.seek(offset)
            return pickle.load(file)


def _squeezed(column: Array) -> Array | range | tuple[Array, Ints]:
    """Line numbers mostly count up, and times mostly come in runs."""
    if column.dtype.kind == "f":
        return column
    is_count = column.dtype == np.int64 and column[-1] - column[0] == len(column) - 1
    if is_count and (column[1:] > column[:-1]).all():
        return range(column[0], column[-1] + 1)
    changed = runs.changes(column)
    if np.count_nonzero(changed) * 4 > len(column):
        return column
    starts = np.flatnonzero(changed)
    return column[starts], runs.lengths_of(starts, len(column))


def _restored(column: Array | range | tuple[Array, Ints]) -> Array:
    if isinstance(column, range):
        return np.arange(column.start, column.stop)
    if not isinstance(column, tuple):
        return column
    values, lengths = column
    return np.repeat(values, lengths) if len(values) > 1 else np.broadcast_to(values, lengths)


def _compact(frame: Frame) -> Frame:
    """Without the resources that have no rows, where those would outweigh the rows."""
    if len(frame.resources) * 8 < len(frame):
        return frame
    used, codes = np.unique(frame.resource, return_inverse=True)
    return replace(frame, resources=frame.resources.take(used), resource=codes.astype(np.int32))
