"""Samples, which are kept as several frames: gauges, rates and formulas' results."""

from collections.abc import Callable, Sequence

import numpy as np

from channel.metrics.frame import Frame
from channel.metrics.merging import merge


def as_samples(rates: Frame) -> Frame:
    """Counters' steps, of `increase` and `seconds`, with the `value` that is their rate."""
    with np.errstate(over="ignore"):
        value = rates.once("rate", "increase", lambda: rates["increase"] / rates["seconds"])
    return rates.only("increase").plus(value=value)


def of_metrics(samples: Sequence[Frame], wanted: Callable[[str], bool]) -> Frame:
    """The values of some metrics, from frames that share their resources and no series."""
    return merge(frame.only("value").of_metrics(wanted) for frame in samples)
