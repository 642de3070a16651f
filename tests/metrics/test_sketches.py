"""A sketch gives the value at any rank to within 1%, however it was put together."""

import numpy as np
import pytest

from channel.metrics import sketches


def signs(rng, n):
    return rng.choice([-1.0, 0.0, 1.0], n)


DISTRIBUTIONS = {
    "uniform": lambda rng, n: rng.uniform(0, 100, n),
    "around zero": lambda rng, n: rng.normal(0, 1, n),
    "negative": lambda rng, n: -rng.lognormal(4, 1, n),
    "heavy tails": lambda rng, n: rng.standard_cauchy(n),
    "mostly zero": lambda rng, n: rng.poisson(0.1, n) * signs(rng, n),
    "zeros": lambda rng, n: rng.choice([0.0, -0.0], n),
    "constant": lambda rng, n: np.full(n, -7.25),
    "two far modes": lambda rng, n: rng.choice([1e-9, 1e12], n) * rng.uniform(1, 2, n),
    "every magnitude": lambda rng, n: signs(rng, n) * 10 ** rng.uniform(-307, 308, n),
    "near one": lambda rng, n: signs(rng, n) * (1 + rng.integers(-3, 4, n) * 2.0**-52),
    "extremes": lambda rng, n: signs(rng, n) * rng.choice([1.7e308, 2.3e-308], n),
}
SIZES = [1, 2, 3, 100, 1000, 60_000]

pytestmark = pytest.mark.parametrize("draw", DISTRIBUTIONS.values(), ids=DISTRIBUTIONS)


def of_pools(pools):
    values = np.concatenate([np.sort(pool) for pool in pools])
    starts = np.cumsum([0, *map(len, pools[:-1])])
    return sketches.of_sorted(sketches.bins_of(values), starts)


def assert_within_bound(found, pools):
    sizes = np.array([len(pool) for pool in pools])
    ranks = [np.maximum(1, -(-sizes * p // 200)) for p in range(201)]
    exact = [np.sort(pool)[at - 1] for pool, at in zip(pools, np.transpose(ranks), strict=True)]
    estimates = np.transpose(sketches.at_ranks(found, ranks))
    np.testing.assert_allclose(estimates, exact, rtol=0.01, atol=0)


def test_sketches_of_sorted_values(draw):
    rng = np.random.default_rng(1)
    pools = [draw(rng, size) for size in SIZES]

    assert_within_bound(of_pools(pools), pools)


def test_sketches_of_scattered_values(draw):
    rng = np.random.default_rng(2)
    pieces = [draw(rng, size) for size in SIZES * 2]
    owner = rng.permutation(len(pieces)) % 4
    bins = sketches.bins_of(np.concatenate(pieces))
    found = sketches.of_scattered(bins, np.array(SIZES * 2), owner)

    owned = [[pieces[at] for at in np.flatnonzero(owner == n)] for n in range(4)]
    assert_within_bound(found, [np.concatenate(pool) for pool in owned])


def test_merged_sketches_equal_the_sketch_of_the_whole(draw):
    rng = np.random.default_rng(3)
    pieces = [draw(rng, size) for size in rng.permutation(SIZES * 2)]
    once = sketches.merged(of_pools(pieces), np.array([0, 1, 4, 6, 9]))
    twice = sketches.merged(once, np.array([0, 3]))
    pools = [np.concatenate(pieces[:6]), np.concatenate(pieces[6:])]

    assert_within_bound(twice, pools)
    assert twice.equals(of_pools(pools))
    assert sketches.merged(once.slice(3), np.array([0])).equals(twice.slice(1))
