"""Public single-series files, with no configuration, against a calculation in pandas."""

import numpy as np
import pandas as pd
import pytest
from support.harness import REPOSITORY

FOLDER = REPOSITORY.parent / "shared/real/single-series-csv"
# Each file with the number of its rows that a later row at the same time displaces.
FILES = {
    "nab_ec2_cpu_utilization_825cc2.csv": 0,
    "nab_ec2_network_in_5abac7.csv": 11,
    "nab_occupancy_t4013.csv": 1,
    "ms_api-01.csv": 1,
}
STATS = ["count", "sum", "min", "max", "mean"]

pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason=f"{FOLDER} is absent")


def read(name):
    """The file's times and values, indexed by line."""
    frame = pd.read_csv(FOLDER / name).rename(columns=str.lower)
    frame["timestamp"] = pd.to_datetime(frame["timestamp"], utc=True)
    return frame.set_axis(frame.index + 2)


def percentile(p):
    return lambda values: np.sort(values)[-(-p * len(values) // 100) - 1]


def assert_aggregates(home, table, period, name, expected):
    rows = home.query(f"""
        select {period}, {", ".join(expected.columns)} from {table}
        where resource = '{name.removesuffix(".csv")}' and lower(metric) = 'value' order by 1""")
    assert [row[0] for row in rows] == list(expected.index)
    np.testing.assert_allclose([row[1:] for row in rows], expected.to_numpy(float), rtol=1e-12)


def test_hourly_and_daily_tables_equal_pandas(home):
    for name in FILES:
        home.drop(name, (FOLDER / name).read_bytes())
    home.run(status=3)

    for name in FILES:
        frame = read(name).drop_duplicates("timestamp", keep="last")
        hours = frame.groupby(frame["timestamp"].dt.floor("h"))["value"]
        assert_aggregates(home, "resource_hourly", "hour", name, hours.agg(STATS))
        days = frame.groupby(frame["timestamp"].dt.date)["value"]
        ranked = days.agg(**{f"p{p}": percentile(p) for p in (50, 95, 99)})
        assert_aggregates(home, "resource_daily", "day", name, days.agg(STATS).join(ranked))


@pytest.mark.parametrize(("name", "clashes"), FILES.items())
def test_clashing_rows_are_reported(home, name, clashes):
    content = (FOLDER / name).read_bytes()
    home.load(content, name, status=3 if clashes else 0)

    assert (home.staging / "done" / name).read_bytes() == content
    assert home.names("failed") == ([f"{name}.rejects.csv"] if clashes else [])
    frame = read(name)
    displaced = frame[frame.duplicated("timestamp", keep="last")]
    assert len(displaced) == clashes
    if clashes:
        # A displaced row that agrees with the winner loses nothing, and may count as a repeat.
        winners = frame.groupby("timestamp")["value"].transform("last")
        lost = set(frame.index[frame["value"] != winners])
        rejects = home.rejects(name)
        assert lost <= {int(row["line"]) for row in rejects} <= set(displaced.index)
        assert all(row["text"] and row["reason"] for row in rejects)
