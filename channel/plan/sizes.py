"""Amounts of disk, written as "500MB"."""

import re

from channel.plan.values import BadValueError, shown

_UNITS = {"b": 1} | {
    f"{prefix}{suffix}": base**power
    for power, prefix in enumerate("kmgt", 1)
    for suffix, base in (("b", 1000), ("ib", 1024))
}


def size(value: object) -> int:
    """In bytes."""
    found = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) ?([a-z]+)", str(value).lower())
    if not found or found[2] not in _UNITS:
        raise BadValueError(
            f'expected a size in quotes, such as "500MB" or "2GiB", found {shown(value)}.'
        )
    return round(float(found[1]) * _UNITS[found[2]])
