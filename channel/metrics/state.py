"""Carried state: the few rows for each series that later samples depend on."""

import numpy as np
import pyarrow.compute as pc

from channel.arrays import Flags
from channel.metrics.frame import Frame
from channel.metrics.merging import merge
from channel.metrics.names import codes_in

# Running sums differ in their last bits with how the samples were cut into steps.
_SUM_TOLERANCE = 1e-13

State = dict[str, Frame]  # by part, such as "counters"


def updated(carried: Frame, newer: Frame) -> Frame:
    """The newer rows, and the carried rows of every other series."""
    untouched = carried.of_series(carried.series_in(newer) < 0)
    return merge([newer, untouched]) if len(untouched) else newer


def differing(old: Frame, new: Frame) -> Flags:
    """For each resource, whether its rows differ. Both frames have the same `resources`."""
    count = len(new.resources)
    differs: Flags = np.bincount(old.resource, minlength=count) != np.bincount(
        new.resource, minlength=count
    )
    old, new = old.where(~differs[old.resource]), new.where(~differs[new.resource])
    if not len(new):
        return differs
    same = (old.time == new.time) & (codes_in(old.metrics, new.metrics)[old.metric] == new.metric)
    for name in old.columns.keys() | new.columns.keys():
        before, after = old.columns.get(name, 0), new.columns.get(name, 0)
        if name.endswith("_sum"):
            same &= np.isclose(before, after, rtol=_SUM_TOLERANCE, atol=0, equal_nan=True)
        elif isinstance(before, np.ndarray | int):
            same &= before == after
        else:
            same &= pc.equal(before, after).to_numpy(zero_copy_only=False)
    differs[new.resource[~same]] = True
    return differs
