"""The tests' own expressions, rewritten as Python and worked out one value at a time."""

import math
import re
from functools import cache

import numpy as np

FUNCTIONS = {
    "if": lambda condition, a, b: a if condition else b,
    "abs": abs,
    "sqrt": np.sqrt,
    "min": min,
    "max": max,
}
NAME = re.compile(r"`[^`]+`|(?<![\w.])[A-Za-z_][\w.]*")


@cache
def inputs(text):
    """The metrics and the `resource.PROPERTY` names that an expression uses."""
    return {name.strip("`") for name in NAME.findall(text) if name not in FUNCTIONS}


@cache
def as_python(text):
    return compile(NAME.sub(lambda name: f"known[{name[0].strip('`')!r}]", text), text, "eval")


def evaluate(text, metrics, properties):
    """The value, or None if an input is missing or the result is not finite."""
    given = metrics | {f"resource.{name}": value for name, value in properties.items()}
    try:
        known = {name: np.float64(given[name]) for name in inputs(text)}
    except (KeyError, ValueError):
        return None
    with np.errstate(all="ignore"):
        value = float(eval(as_python(text), {"known": known | FUNCTIONS}))
    return value if math.isfinite(value) else None
