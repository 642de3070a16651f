"""Frames merged by range hold the rows of one whole merge."""

import numpy as np
import pyarrow as pa
import pytest

from channel.metrics.frame import Frame
from channel.metrics.merging import merge_by_range

NAMES = pa.array([f"r{number:02}" for number in range(40)])


def frame(resources, instant):
    codes = np.array(resources, np.int32)
    return Frame(NAMES, pa.array(["m"]), codes, codes * 0, np.full(len(codes), instant))


def rows(frames):
    return [row for f in frames for row in zip(f.resource.tolist(), f.time.tolist(), strict=True)]


@pytest.mark.parametrize("seed", range(50))
def test_no_row_is_lost_and_no_resource_is_in_two_frames(seed):
    rng = np.random.default_rng(seed)
    firsts = rng.integers(0, 30, rng.integers(0, 8))
    given = [frame(np.unique(f + rng.integers(0, 10, 3)), at) for at, f in enumerate(firsts)]
    found = merge_by_range(given)

    assert rows(found) == sorted(rows(given))
    assert sum(len(set(f.resource)) for f in found) == len({r for r, _ in rows(given)})


def test_frames_that_do_not_meet_are_not_copied():
    high, low = frame([3, 4], 1), frame([0, 2], 1)
    assert merge_by_range([high, low]) == [low, high]
