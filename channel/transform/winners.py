"""One reading for each series and instant: the later row of a file, and the later file.

DuckDB sorts on disk, with each key's last reading first. The rest is two passes over that order,
because a file can be refused for its clashes only once all of them are known.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from channel.arrays import Flags, to_arrow
from channel.errors import ChannelError
from channel.formats.buffers import take, to_flags
from channel.transform import spill

MEMORY = "400MB"

_KEY = ("time", "resource", "metric")
_CLASHES = spill.SCHEMA.append(pa.field("winner", pa.int64()))


@contextmanager
def database(folder: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    """DuckDB in bounded memory, with its overflow in the folder."""
    with duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "memory_limit": MEMORY,
            "threads": 2,  # each needs memory of its own
            "temp_directory": str(folder / "overflow"),
        }
    ) as connection:
        try:
            connection.execute("set enable_progress_bar = false")
            yield connection
        except duckdb.Error as error:
            raise ChannelError(f"The readings could not be sorted: {error}") from None


@contextmanager
def scanned(connection: duckdb.DuckDBPyConnection, path: Path) -> Iterator[duckdb.DuckDBPyRelation]:
    """DuckDB is given the open file, since it would take a path for a pattern."""
    with path.open("rb") as file:
        yield connection.read_parquet(f"/dev/fd/{file.fileno()}")


def within_files(
    connection: duckdb.DuckDBPyConnection, spilled: Path, ordered: Path, clashes: Path
) -> None:
    """Write each file's winners to `ordered`, and to `clashes` the rows with other values."""
    with (
        scanned(connection, spilled) as scan,
        pq.ParquetWriter(ordered, spill.SCHEMA, use_dictionary=["resource", "metric"]) as winners,
        pq.ParquetWriter(clashes, _CLASHES) as losers,
    ):
        carried = pa.RecordBatch.from_pylist([], spill.SCHEMA)
        for batch in scan.order(f"{', '.join(_KEY)}, place desc").to_arrow_reader(spill.ROWS):
            rows = pa.concat_batches([carried, batch.cast(spill.SCHEMA)])
            first = _changes(rows, (*_KEY, "input", "part"))
            starts = np.flatnonzero(first)
            winner = starts[np.cumsum(first) - 1]
            value, exact = rows["value"].to_numpy(), rows["exact"].to_numpy()
            lost = np.flatnonzero((value != value[winner]) | (exact != exact[winner]))
            if len(lost):
                lines = take(rows["line"], winner[lost])
                losers.write_batch(rows.take(to_arrow(lost)).append_column("winner", lines))
            winners.write_batch(rows.take(to_arrow(starts[len(carried) :])))
            carried = rows.take(to_arrow(starts[-1:]))


def across_files(ordered: Path, refused: Sequence[int]) -> Iterator[pa.RecordBatch]:
    """The winners among the inputs that are not refused, by time, resource and metric."""
    carried = pa.RecordBatch.from_pylist([], spill.SCHEMA)
    with pq.ParquetFile(ordered, pre_buffer=False) as file:
        for batch in file.iter_batches(spill.ROWS, use_threads=False):
            kept = np.flatnonzero(~np.isin(batch["input"].to_numpy(), refused))
            if len(kept):
                rows = pa.concat_batches([carried, batch.take(to_arrow(kept))])
                starts = np.flatnonzero(_changes(rows, _KEY))
                if len(starts) > len(carried):
                    yield rows.take(to_arrow(starts[len(carried) :]))
                carried = rows.take(to_arrow(starts[-1:]))


def _changes(rows: pa.RecordBatch, columns: Sequence[str]) -> Flags:
    """The rows that differ in these columns from the one above, and the first."""
    changed: Flags = np.arange(len(rows)) == 0
    for name in columns:
        changed[1:] |= to_flags(pc.not_equal(rows[name][1:], rows[name][:-1]))
    return changed
