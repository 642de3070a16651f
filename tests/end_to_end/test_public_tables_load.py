"""Every public CSV and Parquet file loads unaided, with the count and sum that pandas finds."""

import math

import pandas as pd
import pytest
from support.harness import REPOSITORY

FOLDER = REPOSITORY.parent / "shared/real"
FILES = sorted(p for end in ("csv", "csv.gz", "parquet") for p in FOLDER.glob(f"*/*.{end}"))
# The columns that tell rows apart, where the first is not enough. Other numbers are readings.
KEYS = {
    "cisco_xr_generic-counters.csv.gz": ["Unnamed: 0", "Producer", "interface-name"],
    "bitbrains_trace_first100k.parquet": ["timestamp", "id"],
}


def expected(path):
    """The values that load, and whether a later row displaces any with another."""
    if path.suffix == ".parquet":
        frame = pd.read_parquet(path)
        keys = list(frame.select_dtypes(exclude=["number", "bool"]))
    else:
        separator = ";" if path.name == "bitbrains.csv" else ","
        frame = pd.read_csv(path, sep=separator)
        keys = [frame.columns[0]]
    cells = frame.set_index(KEYS.get(path.name, keys)).select_dtypes(["number", "bool"])
    values = cells.astype(float).stack().dropna()
    series = values.groupby(level=list(range(values.index.nlevels)), observed=True)
    return series.last(), bool((series.min() != series.max()).any())


@pytest.mark.skipif(not FILES, reason=f"{FOLDER} is absent")
@pytest.mark.parametrize("path", FILES or [FOLDER], ids=lambda path: path.name)
def test_count_and_sum_of_readings(home, path):
    values, clashes = expected(path)
    home.load(path.read_bytes(), path.name, status=3 if clashes else 0)

    found = home.query("select metric, count(*), fsum(value) from readings group by metric")
    wanted = {name.strip().lower(): own for name, own in values.groupby(level=-1)}
    assert {metric.lower(): (count, total) for metric, count, total in found} == {
        name: (len(own), pytest.approx(math.fsum(own), rel=1e-12)) for name, own in wanted.items()
    }
