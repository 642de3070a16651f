"""Durations as text, such as "1h30m", and as microseconds."""

import re

from channel.plan.values import BadValueError, shown
from channel.units import DAY, HOUR, MINUTE, SECOND

_UNITS = {
    "y": 365 * DAY,
    "w": 7 * DAY,
    "d": DAY,
    "h": HOUR,
    "m": MINUTE,
    "s": SECOND,
    "ms": SECOND // 1000,
}
_LONGEST = 1000 * _UNITS["y"]  # far inside the room that `units.NEVER` leaves
_PART = re.compile(r"([0-9]{1,20})(?:\.([0-9]{1,20}))? *(ms|[ywdhms]) *")


def duration(value: object) -> int:
    """The check for a key that holds a duration."""
    text = value.strip() if isinstance(value, str) else ""
    parts = _PART.findall(text) if re.fullmatch(f"(?:{_PART.pattern})+", text) else []
    sizes = [_UNITS[unit] for _, _, unit in parts]
    if not parts or sizes != sorted(set(sizes), reverse=True):
        bare = str(value).isdecimal()
        hint = f' Add a unit, as in "{value}s".' if bare else ""
        raise BadValueError(
            f'expected a duration such as "90s", "1h30m" or "7d", found {shown(value)}.{hint} '
            "The units, largest first, are y (365 days), w, d, h, m (minutes), s and ms."
        )
    total: int = sum(
        int(whole + decimals) * _UNITS[unit] // 10 ** len(decimals)
        for whole, decimals, unit in parts
    )
    if not 0 < total <= _LONGEST:
        raise BadValueError(
            f'expected a duration above zero and up to "{written(_LONGEST)}", found '
            f"{shown(value)}. Change it, or leave the key out."
        )
    return total


def written(length: int) -> str:
    """The text that `duration` reads as this many microseconds."""
    for unit in "yw":
        if length and length % _UNITS[unit] == 0:
            return f"{length // _UNITS[unit]}{unit}"
    text = ""
    for unit in "dhm":
        count, length = divmod(length, _UNITS[unit])
        text += f"{count}{unit}" if count else ""
    if length or not text:
        text += f"{length / SECOND:.6f}".rstrip("0").rstrip(".") + "s"
    return text
