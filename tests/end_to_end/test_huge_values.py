"""Means of values whose sum is too big for a double."""

import math

import pytest
from support.harness import Home, long_csv

HUGE = ("2025-03-02T10:00:00Z,r,m,1.7e308", "2025-03-02T10:10:00Z,r,m,1.7e308")


@pytest.mark.parametrize("together", [True, False])
def test_poll_history_recovers_from_huge_values(home: Home, together: bool) -> None:
    later = "2025-03-14T10:00:00Z,r,m,5"
    for rows in [(*HUGE, later)] if together else [HUGE, (later,)]:
        home.load(long_csv(*rows))

    old = math.exp(-3) * (1 + math.exp(600 / (4 * 86400)))
    assert home.table("from ewma_day")["value"].to_pylist() == pytest.approx([5])
    assert home.table("from ewma_year order by timestamp")["value"].to_pylist() == pytest.approx(
        [1.7e308, 1.7e308 * (old / (old + 1))]
    )


def test_a_moving_average_of_huge_values_is_finite(home: Home) -> None:
    home.configure('threshold = [{ name = "t", metric = "m", above = 1, average = "1h" }]')
    home.load(long_csv(*HUGE))

    assert home.table("from violations")["peak"].to_pylist() == [1.7e308]
