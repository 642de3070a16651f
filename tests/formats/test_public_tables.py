"""Public tables, read unaided, against pandas."""

from pathlib import Path

import pandas as pd
import pytest

from channel.formats import RawFile
from channel.plan.model import Source

FOLDER = Path(__file__).parents[3] / "shared/real"
# Each file with its columns of numbers that are not metrics.
FILES = {
    "single-series-csv/nab_ec2_network_in_5abac7.csv": [],
    "single-series-csv/ms_api-01.csv": [],
    "vendor-csv/cisco_xr_generic-counters.csv.gz": [],
    "vm-traces/bitbrains.csv": ["Timestamp [ms]"],
    "parquet/bitbrains_trace_first100k.parquet": ["id"],
    "parquet/iox_no-timezone.parquet": [],
}


@pytest.mark.skipif(not FOLDER.is_dir(), reason=f"{FOLDER} is absent")
@pytest.mark.parametrize(("name", "keys"), FILES.items())
def test_count_and_sum(name, keys):
    if name.endswith(".parquet"):
        frame = pd.read_parquet(FOLDER / name)
    else:
        frame = pd.read_csv(FOLDER / name, sep=";" if "vm-traces" in name else ",")
    numbers = frame.drop(columns=keys).select_dtypes(["number", "bool"]).astype(float)
    chunks = list(RawFile(FOLDER / name, Source(), "UTC"))

    assert all(chunk.rejects is None for chunk in chunks)
    assert sum(map(len, chunks)) == numbers.count().sum()
    assert sum(chunk.value.sum() for chunk in chunks) == pytest.approx(numbers.sum().sum(), 1e-12)
