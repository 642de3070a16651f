"""Checks for single configuration values. Each returns the value as the model holds it."""

import json
import re
import sys
import zoneinfo
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from urllib.parse import parse_qsl

from channel.plan.model import SAFE_NAME, Column

Check = Callable[[object], object]

EXAMPLE_PATTERN = r"'(?P<timestamp>\S+) (?P<resource>\S+) rtt=(?P<rtt>\S+)'"


class BadValueError(Exception):
    """What is wrong and how to mend it. The caller adds the file and the key."""


def shown(value: object) -> str:
    """A value, roughly as TOML writes it."""
    if isinstance(value, float):
        return repr(value)
    return json.dumps(value, ensure_ascii=False, default=str)


def did_you_mean(word: str, choices: Iterable[str], likeness: float = 0.7) -> str:
    """A question that offers the closest choice, or nothing if none is close."""
    folded = {choice.casefold(): choice for choice in choices}
    close = get_close_matches(word.casefold(), folded, n=1, cutoff=likeness)
    return f" Did you mean {shown(folded[close[0]])}?" if close else ""


def _wrong(expected: str, value: object, hint: str = "") -> BadValueError:
    return BadValueError(f"expected {expected}, found {shown(value)}.{hint}")


def _unquote(value: object) -> str:
    is_number = isinstance(value, str) and value.lstrip("-").replace(".", "", 1).isdecimal()
    return " Remove the quotes." if is_number else ""


def text(value: object) -> str:
    if not isinstance(value, str):
        raise _wrong("text in quotes", value)
    if not value.strip():
        raise _wrong("some text", value, " Fill it in, or leave the key out.")
    return value


def flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise BadValueError(f"expected true or false, found {shown(value)}.")
    return value


def number(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise _wrong("a number, such as 90 or 0.5", value, _unquote(value))
    if not abs(value) <= sys.float_info.max:
        raise _wrong("a finite number", value)
    return float(value)


def positive(value: object) -> float:
    if (checked := number(value)) <= 0:
        raise _wrong("a number above zero", value)
    return checked


def bits(value: object) -> int:
    if not isinstance(value, int) or value not in (32, 64):
        raise _wrong("32 or 64", value, _unquote(value))
    return value


def whole(least: int, most: int) -> Check:
    def check(value: object) -> int:
        if isinstance(value, bool) or not isinstance(value, int) or not least <= value <= most:
            raise _wrong(f"a whole number from {least} to {most}", value, _unquote(value))
        return value

    return check


def one_of(*choices: str) -> Check:
    def check(value: object) -> object:
        if value not in choices:
            expected = " or ".join(map(shown, choices))
            raise _wrong(expected, value, did_you_mean(str(value), choices))
        return value

    return check


def several(item: Check, *, may_be_empty: bool = False) -> Check:
    """A list of values. One value alone stands for a list of one."""

    def check(value: object) -> tuple[object, ...]:
        items = value if isinstance(value, list) else [value]
        if not items and not may_be_empty:
            raise _wrong("at least one item", value, " Add one, or leave the key out.")
        return tuple(map(item, items))

    return check


def safe_name(example: str) -> Check:
    def check(value: object) -> str:
        if not re.fullmatch(SAFE_NAME, name := text(value)):
            raise _wrong(f'up to 64 letters, digits, "-" and "_", such as "{example}"', value)
        return name

    return check


def variable(example: str) -> Check:
    """An environment variable's name. A wrong one is not repeated, since it may be the secret."""

    def check(value: object) -> str:
        if not isinstance(value, str) or not re.fullmatch(r"[A-Z_][A-Z0-9_]*", value):
            raise BadValueError(
                f'expected the name of an environment variable in capitals, such as "{example}", '
                "and not its value."
            )
        return value

    return check


def has_parameter(query: str, names: re.Pattern[str]) -> bool:
    """Whether a URL's query has a parameter with such a name."""
    return any(names.search(name) for name, _ in parse_qsl(query))


def column(value: object) -> Column:
    if isinstance(value, str):
        return text(value)
    if isinstance(value, bool) or not isinstance(value, int) or value < 1:
        raise _wrong("a column's name in quotes, or its position from 1", value)
    return value


def label(value: object) -> str:
    """Part of a group's name. With no "=" in it, no two rules can name the same group."""
    name = text(value)
    if "=" in name:
        raise _wrong('a name without "="', name, ' Only `by` makes names such as "site=ams".')
    return name


def properties(value: object) -> tuple[tuple[str, str], ...]:
    if not isinstance(value, dict) or not value:
        raise _wrong('properties and their values, such as { role = "core" }', value)
    for name, wanted in value.items():
        if isinstance(wanted, bool) or not isinstance(wanted, str | int) or wanted == "":
            raise _wrong(f"one value in quotes for {name}", wanted)
    return tuple(sorted((name, str(wanted)) for name, wanted in value.items()))


def time_zone(value: object) -> str:
    name = text(value)
    # "localtime" loads on some systems, and would mean something else on every host.
    if name != "localtime":
        try:
            zoneinfo.ZoneInfo(name)
        except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
            pass
        else:
            return name
    zones = sorted(zoneinfo.available_timezones() - {"localtime"})
    cities = [zone for zone in zones if zone.casefold().endswith(f"/{name.casefold()}")]
    hint = did_you_mean(cities[0] if cities else name, zones)
    raise _wrong('an IANA time zone, such as "UTC" or "Europe/Paris"', name, hint)


def encoding(value: object) -> str:
    name = text(value)
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise _wrong('an encoding, such as "utf-8", "utf-16" or "cp1252"', name) from None
    return name


def pattern(value: object) -> str:
    """A regular expression as Arrow reads it, with a name of its own for every group."""
    import pyarrow as pa
    import pyarrow.compute as pc  # slow to import

    expression = text(value)
    try:
        names = [group.name for group in pc.extract_regex(pa.nulls(0, "string"), expression).type]
    except pa.ArrowInvalid as error:
        hint = (
            f" {error}. Write each group as (?P<name>...) or (?:...); "
            "there are no look-arounds or back-references."
        )
        raise _wrong("a regular expression in RE2 syntax", value, hint) from None
    if not names or len(set(names)) < len(names):
        raise _wrong(f"groups with distinct names, as in {EXAMPLE_PATTERN}", value)
    return expression


# The keys that a `[[source]]` rule and a `[[kafka]]` entry share.
READING_KEYS: dict[str, Check] = {
    "timezone": time_zone,
    "time_format": text,
    "decimal": one_of(".", ","),
    "timestamp": column,
    "resource": several(column, may_be_empty=True),
    "metric": column,
    "value": column,
    "metrics": several(text),
    "pattern": pattern,
}


def check_pattern(format: str | None, pattern: str | None) -> None:
    if pattern and format not in (None, "pattern"):
        raise BadValueError(f'`pattern` is not for format = "{format}". Remove one of them.')
    if format == "pattern" and not pattern:
        raise BadValueError(f"`pattern` is missing. Add one such as {EXAMPLE_PATTERN}.")
