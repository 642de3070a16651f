"""Parquet's column types, and damaged files."""

import gzip
import io
import random
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from reading import T, read

from channel.errors import RefusedFileError

INSTANT = datetime(2026, 3, 2, 10, tzinfo=UTC)


def parquet(**columns):
    out = io.BytesIO()
    pq.write_table(pa.table(columns), out)
    return out.getvalue()


@pytest.mark.parametrize(
    "column",
    [
        pa.array([INSTANT], pa.timestamp("ns", "Asia/Tokyo")),
        pa.array([datetime(2026, 3, 2, 11)], pa.timestamp("ms")),
        pa.array([T], pa.large_string()),
        [1772445600],
        [1772445600.0],
    ],
)
def test_time_types(tmp_path, column):
    assert read(tmp_path, parquet(time=column, v=[1]), zone="Europe/Berlin").times == [T]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_value_and_name_types(tmp_path, pack):
    data = parquet(
        date=[date(2026, 3, 2)] * 2,
        port=[7, 8],
        big=pa.array([2**64 - 1, None], pa.uint64()),
        real=pa.array([0.5, float("nan")], pa.float32()),
        fixed=[Decimal("1.250"), None],
        up=[True, False],
    )
    result = read(tmp_path, pack(data))

    assert (result.values, result.empty) == ([2**64 - 1, 0.5, 1.25, 1, 0], 3)
    assert result.resources == ["7"] * 4 + ["8"]


def test_rows_with_null_keys_are_set_aside(tmp_path):
    host = pa.array(["a", None, "b"]).dictionary_encode()
    result = read(tmp_path, parquet(at=[INSTANT, INSTANT, None], host=host, v=[1, 2, 3]))

    assert result.rows == [(T, "a", "v", 1)]
    assert result.rejects[0][::2] == (2, "the resource is empty")
    assert result.rejects[1] == (3, ",b,3", "the time is empty")
    assert result.raw.texts(np.array([1]))[0].as_py().endswith(",a,1")


def test_damaged_files_are_read_or_refused(tmp_path):
    rng, whole = random.Random(1), parquet(time=[INSTANT] * 3, host=list("abc"), v=[1.0, 2, None])
    with pytest.raises(RefusedFileError, match="cut short"):
        read(tmp_path, whole[:-20])
    for _ in range(200):
        data = bytearray(whole)
        data[rng.randrange(len(data))] = rng.randrange(256)
        with suppress(RefusedFileError):
            read(tmp_path, bytes(data))


def test_a_rule_for_decimal_commas_leaves_typed_numbers_alone(tmp_path):
    data = parquet(time=[INSTANT], typed=[Decimal("1.250")], text=["1,250"])

    assert read(tmp_path, data, decimal=",").values == [1.25, 1.25]
