"""A router vendor's public counters, read with a `[[source]]` rule, against pandas."""

import numpy as np
import pandas as pd
import pytest
from support.harness import REPOSITORY

FILE = REPOSITORY.parent / "shared/real/vendor-csv/cisco_xr_generic-counters.csv.gz"
METRICS = ["bytes-received", "bytes-sent", "packets-received", "packets-sent"]
CONF = """\
[[source]]
match = "*cisco*.csv.gz"
timestamp = 1
resource = ["Producer", "interface-name"]
metrics = ["bytes-*", "packets-*"]

[[metric]]
match = "*"
kind = "counter"
"""
KEYS = ["resource", "metric", "timestamp"]


def rates_by_pandas():
    wide = pd.read_csv(FILE, dtype=dict.fromkeys(METRICS, "Int64"))
    wide["timestamp"] = pd.to_datetime(wide.iloc[:, 0], format="ISO8601", utc=True)
    wide["resource"] = wide["Producer"] + "/" + wide["interface-name"]
    long = wide.melt(["timestamp", "resource"], METRICS, "metric").dropna()
    long = long.drop_duplicates(KEYS, keep="last").sort_values(KEYS)
    series = long.groupby(["resource", "metric"])
    long["increase"] = series["value"].diff()
    long["rate"] = long["increase"] / series["timestamp"].diff().dt.total_seconds()
    return long[(long["increase"] >= 0).fillna(False)]


@pytest.mark.skipif(not FILE.is_file(), reason=f"{FILE} is absent")
def test_rates_and_increases_equal_pandas(home):
    home.configure(CONF)
    home.load(FILE.read_bytes(), FILE.name, status=(0, 3))
    expected = rates_by_pandas()

    rows = home.query(f"select {', '.join(KEYS)}, value from samples order by all")
    assert (expected["rate"] > 0).sum() > 10_000
    assert [row[:3] for row in rows] == list(expected[KEYS].itertuples(index=False, name=None))
    np.testing.assert_allclose([row[3] for row in rows], expected["rate"].astype(float), rtol=1e-12)
    totals = home.query("select resource, metric, sum(increase) from resource_daily group by all")
    increases = expected.groupby(["resource", "metric"])["increase"].sum()
    assert {row[:2]: row[2] for row in totals} == increases.to_dict()
