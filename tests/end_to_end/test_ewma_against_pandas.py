"""The EWMA tiers equal pandas' time-aware `ewm`."""

import math

import numpy as np
import pandas as pd
from support.harness import long_csv
from support.reference.history import TIERS


def test_every_tier_equals_pandas(home):
    rng = np.random.default_rng(1)
    # Over more than a year, and ever denser towards the end, so that each tier has many rows.
    ages = np.unique(np.exp(rng.uniform(0, math.log(400 * 86_400), 3000)).astype(int))[::-1]
    times = pd.Timestamp("2025-03-02T10:07:00Z") - pd.to_timedelta(ages, "s")
    series = pd.Series(rng.normal(5, 20, len(times)), times)
    rows = [f"{time.isoformat()},r1,m,{value!r}" for time, value in series.items()]
    for part in np.array_split(rng.permutation(rows), 3):
        home.load(long_csv(*part))

    for table, (interval, keep) in TIERS.items():
        means = series.ewm(halflife=pd.Timedelta(interval) * math.log(2), times=times).mean()
        expected = means.groupby(times.floor(interval)).last()[times[-1] - keep :]
        stamps, values = zip(
            *home.query(f"select timestamp, value from {table} order by 1"), strict=True
        )
        assert len(expected) > 40
        assert list(stamps) == list(expected.index)
        np.testing.assert_allclose(values, expected, atol=1e-6, rtol=0)
