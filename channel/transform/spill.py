"""Every input's readings, in their order, gathered in one file on disk."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from channel.arrays import Ints, to_arrow
from channel.errors import RefusedFileError
from channel.formats import RawFile, Readings
from channel.formats.buffers import take
from channel.metrics import runs
from channel.transform.rejects import RejectsFile
from channel.units import DAY, now

ROWS = 1 << 17  # handled at once
SCHEMA = pa.schema(
    [
        ("time", pa.int64()),
        ("resource", pa.string()),
        ("metric", pa.string()),
        ("value", pa.float64()),
        ("exact", pa.uint64()),  # as in `Readings`
        ("input", pa.int64()),
        ("part", pa.int64()),
        ("line", pa.int64()),
        ("place", pa.int64()),  # among all readings: the highest wins
    ]
)
_FUTURE = "the time is more than a day in the future: check the poller's clock"


@dataclass
class Account:
    """What one input held."""

    number: int
    label: str
    readings: int = 0
    lines: int = 0  # that hold readings
    empty: int = 0
    displaced: int = 0  # by a later row of the same file
    beyond_doubles: bool = False  # some whole number has digits that a double would lose
    unsigned: bool = True  # every value is a whole number from 0 to 2^64 - 1
    counters: set[str] = field(default_factory=set)
    refused: bool = False

    def admit(
        self, raw: RawFile, chunk: Readings, ceiling: int, set_aside: Callable[[pa.Table], None]
    ) -> Ints:
        """Count a chunk in. Gives the rows to keep, which are those not after `ceiling`."""
        self.empty += chunk.empty
        self.counters.update(chunk.counters)
        if chunk.rejects:
            set_aside(chunk.rejects)
        future = chunk.time > ceiling
        if future.any():
            set_aside(raw.rejects_in(chunk, chunk.line[future], _FUTURE))
        kept = np.flatnonzero(~future)
        if len(kept):
            self.readings += len(kept)
            self.lines += int(np.count_nonzero(runs.changes(chunk.line[kept])))
        return kept

    def weigh(self, rows: pa.RecordBatch) -> None:
        """Note what type these values need."""
        value, exact = rows["value"].to_numpy(), rows["exact"].to_numpy()
        huge = exact > 0
        as_double = np.where(value[huge] < 2.0**64, value[huge], 0).astype(np.uint64)
        self.beyond_doubles |= bool((as_double != exact[huge]).any())
        small = (value >= 0) & (value < 2.0**53) & (value == np.floor(value))
        self.unsigned &= bool((huge | small).all())


def as_batch(chunk: Readings, rows: Ints, number: int, place: int) -> pa.RecordBatch:
    """Some of a chunk's rows as `SCHEMA`, with places counted on from `place`."""
    columns = [
        to_arrow(chunk.time[rows]),
        take(chunk.resources, chunk.resource[rows]),
        take(chunk.metrics, chunk.metric[rows]),
        to_arrow(chunk.value[rows]),
        to_arrow(np.zeros(len(rows), np.uint64) if chunk.exact is None else chunk.exact[rows]),
        to_arrow(np.full(len(rows), number)),
        to_arrow(np.full(len(rows), chunk.part)),
        to_arrow(chunk.line[rows].astype(np.int64)),
        to_arrow(np.arange(place, place + len(rows))),
    ]
    return pa.record_batch(columns, schema=SCHEMA)


def nothing_loads(rejects: pa.Table | None) -> str:
    """Why a file with no readings is refused, given its first rejects."""
    if not rejects:
        return "The file holds no readings."
    return f"No row can be loaded. Line {rejects['line'][0]}: {rejects['reason'][0]}."


class Spill:
    def __init__(self, path: Path, rejects: RejectsFile) -> None:
        self._writer = pq.ParquetWriter(path, SCHEMA, use_dictionary=["resource", "metric"])
        self._rejects = rejects
        self._pending: list[pa.RecordBatch] = []
        self._places = self._written = 0
        self._ceiling = now() + DAY

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._writer:
            self._flush()

    def add(self, raw: RawFile, account: Account) -> None:
        """Take in a file. If it is refused, its account says so and its rows are to be ignored."""
        mark = self._rejects.mark()
        first: pa.Table | None = None

        def set_aside(rows: pa.Table) -> None:
            nonlocal first
            first = first or rows[:1]
            self._rejects.add(account.label, rows)

        try:
            for chunk in raw:
                kept = account.admit(raw, chunk, self._ceiling, set_aside)
                for start in range(0, len(kept), ROWS):
                    self._append(chunk, kept[start : start + ROWS], account)
            if not account.readings and (first or not account.empty):
                raise RefusedFileError(nothing_loads(first))
        except RefusedFileError as error:
            account.refused = True
            self._rejects.undo(mark)
            self._rejects.refuse(account.label, str(error))

    def _append(self, chunk: Readings, rows: Ints, account: Account) -> None:
        batch = as_batch(chunk, rows, account.number, self._places)
        account.weigh(batch)
        self._pending.append(batch)
        self._places += len(rows)
        if self._places - self._written >= ROWS:
            self._flush()

    def _flush(self) -> None:
        if self._pending:
            self._writer.write_table(pa.Table.from_batches(self._pending))
        self._pending, self._written = [], self._places
