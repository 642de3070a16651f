"""Samples that are worked out from readings: an `amount`, and for a rate its `seconds`."""

from collections.abc import Callable, Sequence

import numpy as np

from channel.arrays import Floats
from channel.metrics.frame import Frame, merge


def as_samples(derived: Frame) -> Frame:
    """Derived rows with their `value`, and for a rate its `increase`."""
    amount, seconds = derived["amount"], derived["seconds"]

    def columns() -> dict[str, Floats]:
        is_rate = seconds > 0
        with np.errstate(over="ignore"):
            if is_rate.all():
                return {"value": amount / seconds, "increase": amount}
            value = amount / np.where(is_rate, seconds, 1)
        return {"value": value, "increase": np.where(is_rate, amount, np.nan)}

    return derived.only().plus(**derived.once("samples", "amount", columns))


def as_derived(results: Frame) -> Frame:
    """A formula's samples as derived rows."""
    return results.only().plus(amount=results["value"], seconds=np.zeros(len(results)))


def of_metrics(samples: Sequence[Frame], wanted: Callable[[str], bool]) -> Frame:
    """The values of some metrics, from frames that share their resources and no series."""
    return merge(frame.only("value").of_metrics(wanted) for frame in samples)
