"""A delivered file, read as readings."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import xxhash

from channel.arrays import Ints
from channel.errors import RefusedFileError
from channel.formats.readings import Readings
from channel.plan.model import Source


class KeyMemo:
    """Recent files' key columns."""


class RawFile:
    def __init__(
        self, path: Path, rule: Source, timezone: str, memo: KeyMemo | None = None
    ) -> None:
        self.path, self.checksum, self.size = path, "", 0

    def __iter__(self) -> Iterator[Readings]:
        data = self.path.read_bytes()
        self.checksum, self.size = xxhash.xxh3_128_hexdigest(data), len(data)
        types = {"timestamp": pa.timestamp("us", "UTC"), "value": pa.float64()}
        try:
            table = pa.csv.read_csv(
                pa.BufferReader(data),
                pa.csv.ReadOptions(use_threads=False),
                convert_options=pa.csv.ConvertOptions(
                    column_types=types | {"resource": pa.string(), "metric": pa.string()}
                ),
            )
            resource = table["resource"].combine_chunks().dictionary_encode()
            metric = table["metric"].combine_chunks().dictionary_encode()
            time, value = table["timestamp"].cast(pa.int64()).to_numpy(), table["value"].to_numpy()
        except (pa.ArrowInvalid, KeyError) as error:
            raise RefusedFileError(str(error)) from None
        yield Readings(
            resource.dictionary, resource.indices.to_numpy(), metric.dictionary,
            metric.indices.to_numpy(), time, value, None, np.arange(2, len(time) + 2), 0,
        )  # fmt: skip

    def texts(self, lines: Ints) -> pa.StringArray:
        every = self.path.read_text().splitlines()
        return pa.array([every[line - 1] for line in lines], pa.string())

    def describe(self) -> dict[str, str]:
        return {"format": "csv"}
