"""Samples that are worked out from readings: an `amount`, and for a rate its `seconds`."""

import numpy as np

from channel.metrics.frame import Frame


def as_samples(derived: Frame) -> Frame:
    """Derived rows with their `value`, and for a rate its `increase`."""
    amount, seconds = derived["amount"], derived["seconds"]
    is_rate = seconds > 0
    with np.errstate(all="ignore"):
        if is_rate.all():
            return derived.only().plus(value=amount / seconds, increase=amount)
        value = np.where(is_rate, amount / seconds, amount)
    return derived.only().plus(value=value, increase=np.where(is_rate, amount, np.nan))
