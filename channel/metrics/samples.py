"""Samples that are worked out from readings: an `amount`, and for a rate its `seconds`."""

from collections.abc import Callable, Sequence

import numpy as np

from channel.metrics.frame import Frame, merge


def as_samples(derived: Frame) -> Frame:
    """Derived rows with their `value`, and for a rate its `increase`."""
    amount, seconds = derived["amount"], derived["seconds"]
    is_rate = seconds > 0
    with np.errstate(all="ignore"):
        if is_rate.all():
            return derived.only().plus(value=amount / seconds, increase=amount)
        value = np.divide(amount, seconds, out=amount.copy(), where=is_rate)
    return derived.only().plus(value=value, increase=np.where(is_rate, amount, np.nan))


def as_derived(results: Frame) -> Frame:
    """A formula's samples as derived rows."""
    return results.only().plus(amount=results["value"], seconds=np.zeros(len(results)))


def of_metrics(samples: Sequence[Frame], wanted: Callable[[str], bool]) -> Frame:
    """The values of some metrics, from frames that share their resources and no series."""
    return merge(frame.only("value").of_metrics(wanted) for frame in samples)
