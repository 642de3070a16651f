"""Evaluate a parsed expression over whole arrays.

Every value on the stack is finite or NaN, and NaN means no value. It spreads through every
operation, except from the side of an `if`, `and` or `or` that does not decide the result.
"""

from collections.abc import Callable, Mapping

import numpy as np

from channel.arrays import Array, Floats
from channel.plan.expressions import Constant, Expression, Load

_Operation = Callable[..., Array]


def calculate(
    expression: Expression,
    metrics: Mapping[str, Floats],
    properties: Mapping[str, Floats],
    count: int,
) -> Floats:
    """A new array of `count` results, from inputs of that length. NaN where there is no sample."""
    inputs = {Load(name, False): metrics[name] for name in expression.metrics}
    inputs |= {Load(name, True): properties[name] for name in expression.properties}
    stack: list[Array] = []
    with np.errstate(all="ignore"):
        for step in expression.steps:
            if isinstance(step, Constant):
                stack.append(np.array(step.value))
            elif isinstance(step, Load):
                stack.append(np.asarray(inputs[step], np.float64))
            else:
                first = len(stack) - step.arguments
                stack[first:] = [_finite(_OPERATIONS[step.operation](*stack[first:]))]
    result = np.empty(count)
    np.add(stack.pop(), 0.0, out=result)  # -0.0 becomes 0.0
    for values in inputs.values():
        if not (present := np.isfinite(values)).all():
            np.copyto(result, np.nan, where=~present)
    return result


def _finite(values: Array) -> Array:
    """Otherwise `min(a / 0, 100)` would pass for a sample of 100."""
    infinite = np.isinf(values)
    return np.where(infinite, np.nan, values) if infinite.any() else values


def _strict(operation: _Operation) -> _Operation:
    """For operations that would make a number out of NaN, as `NaN > 1` and `NaN ** 0` do."""
    return lambda a, b: np.where(np.isnan(a) | np.isnan(b), np.nan, operation(a, b))


def _truth(values: Array) -> Array:
    truth: Array = np.abs(np.sign(values))
    return truth


def _choose(condition: Array, chosen: Array | float, other: Array | float) -> Array:
    return np.where(np.isnan(condition), np.nan, np.where(condition != 0, chosen, other))


def _log(values: Array, base: Array | None = None) -> Array:
    logarithm: Array = np.log(values)
    return logarithm if base is None else logarithm / _finite(np.log(base))


def _round(values: Array, digits: Array | None = None) -> Array:
    if digits is None:
        whole: Array = np.rint(values)
        return whole
    scale = 10.0 ** np.abs(digits)  # exact, unlike a negative power
    rounded = np.where(digits < 0, np.rint(values / scale) * scale, np.rint(values * scale) / scale)
    return np.where(digits == np.rint(digits), rounded, np.nan)


def _clamp(values: Array, low: Array, high: Array) -> Array:
    return np.where(low <= high, np.minimum(np.maximum(values, low), high), np.nan)


_OPERATIONS: dict[str, _Operation] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "%": np.mod,
    "negate": np.negative,
    "pow": _strict(np.power),
    "<": _strict(np.less),
    "<=": _strict(np.less_equal),
    ">": _strict(np.greater),
    ">=": _strict(np.greater_equal),
    "==": _strict(np.equal),
    "!=": _strict(np.not_equal),
    "and": lambda a, b: _choose(a, _truth(b), 0.0),
    "or": lambda a, b: _choose(a, 1.0, _truth(b)),
    "not": lambda a: 1.0 - _truth(a),
    "if": _choose,
    "abs": np.abs,
    "sign": np.sign,
    "min": np.minimum,
    "max": np.maximum,
    "clamp": _clamp,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "log": _log,
    "log2": np.log2,
    "log10": np.log10,
    "floor": np.floor,
    "ceil": np.ceil,
    "trunc": np.trunc,
    "round": _round,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "atan2": lambda y, x: np.arctan2(y + 0.0, x + 0.0),  # the sign of a zero must not count
    "sinh": np.sinh,
    "cosh": np.cosh,
    "tanh": np.tanh,
    "hypot": np.hypot,
    "degrees": np.degrees,
    "radians": np.radians,
    "pi": lambda: np.array(np.pi),
}
