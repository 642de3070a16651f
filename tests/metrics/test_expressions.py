"""Expressions over arrays give what Python gives for one sample at a time."""

import ast
import math
import operator
import random
from itertools import product

import numpy as np
import pytest

from channel.metrics.expressions import calculate
from channel.plan.expressions import FUNCTIONS, parse

pytestmark = pytest.mark.filterwarnings("error")

NAN = math.nan
OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Mod: operator.mod,
    ast.Pow: math.pow,
    ast.USub: operator.neg,
    ast.Not: operator.not_,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
CALLS = vars(math) | {
    "abs": abs,
    "min": min,
    "max": max,
    "sign": lambda x: (x > 0) - (x < 0),
    "clamp": lambda x, low, high: sorted([x, low, high])[1] if low <= high else NAN,
    "round": lambda x, digits=0.0: round(x, int(digits)) if digits.is_integer() else NAN,
    "pi": lambda: math.pi,
}
ROWS = list(product([-2.0, 0.0, 0.5, 1.0, 3.0, NAN], repeat=3))


def plain(node, row):
    """One row's value. Raises where there is none."""
    match node:
        case ast.Constant(number):
            value = number
        case ast.Name(name) | ast.Attribute(_, name):
            value = row[name]
        case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
            value = OPERATORS[type(op)](plain(left, row), plain(right, row))
        case ast.UnaryOp(op, operand):
            value = OPERATORS[type(op)](plain(operand, row))
        case ast.BoolOp(op, operands):
            value = (all if isinstance(op, ast.And) else any)(plain(o, row) for o in operands)
        case ast.IfExp(condition, chosen, other):
            value = plain(chosen if plain(condition, row) else other, row)
        case ast.Call(ast.Name(name), arguments):
            value = CALLS[name](*(plain(argument, row) for argument in arguments))
    if not math.isfinite(value):
        raise ValueError
    return value + 0.0


def agrees_with_python(text):
    tree = ast.parse(text, mode="eval").body
    used = {getattr(node, "id", None) or getattr(node, "attr", None) for node in ast.walk(tree)}
    expected = []
    for values in ROWS:
        row = dict(zip("abp", values, strict=True))
        try:
            missing = any(math.isnan(row[name]) for name in used & set(row))
            expected.append(NAN if missing else plain(tree, row))
        except (ArithmeticError, ValueError):
            expected.append(NAN)
    columns = np.array(ROWS).T
    columns.flags.writeable = False
    a, b, p = columns
    found = calculate(parse(text), {"a": a, "b": b}, {"p": p}, len(ROWS))
    np.testing.assert_allclose(found, expected, rtol=1e-12, err_msg=text)


def generated(rng, depth):
    """Text with few brackets, so that Python's parser checks precedence too.

    Every operation is exactly rounded, since a comparison would magnify a last-digit difference.
    """
    if depth == 0 or rng.random() < 0.15:
        return rng.choice(["a", "b", "resource.p", "0", "2", ".5", "1e308"])
    shapes = [f"{{}} {sign} {{}}" for sign in "+-*/%"]
    shapes += [f"({{}} {sign} {{}})" for sign in ("<", "<=", ">", ">=", "==", "!=", "and", "or")]
    shapes += ["-{}", "({})", "(not {} > {} or {} and {})", "({} if {} else {})"]
    shapes += ["min({}, {}, {})", "max({}, {})", "sqrt({})", "floor({})", "clamp({}, {}, {})"]
    shape = rng.choice(shapes)
    return shape.format(*(generated(rng, depth - 1) for _ in range(shape.count("{}"))))


def test_random_expressions():
    rng = random.Random(1)
    for _ in range(400):
        agrees_with_python(generated(rng, 3))


@pytest.mark.parametrize("name", sorted(set(FUNCTIONS) - {"if"}))
def test_every_function(name):
    fewest, most = FUNCTIONS[name]
    for count in range(fewest, (most or fewest) + 1):
        for arguments in (["a", "b", "resource.p"], ["1 / a", "1 / b", "3"]):
            agrees_with_python(f"{name}({', '.join(arguments[:count])})")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x", [0, 2]),
        ("7", [7, 7]),
        ("x^3^2", [0, 512]),
        ("-x**2", [0, -4]),
        ("3 * x^-1", [NAN, 1.5]),
        ("if(x > 0, 1 / x, 0)", [0, 0.5]),
        ("1 if x > 5 else 2 if x > 1 else 3", [3, 2]),
        ("x > 0 and 1 / x < 5", [0, 1]),
        ("if(1 / x, 1, 2)", [NAN, 1]),
        ("min(1 / x, 100)", [NAN, 0.5]),
        ("(1 / x) ^ 0", [NAN, 1]),
        ("if(x < 9, 1, resource.p)", [1, NAN]),
        ("round(x + 0.5)", [0, 2]),
        ("round(1234.567, x) - round(1234.567, -2)", [35, 1234.57 - 1200]),
    ],
)
def test_worked_examples(text, expected):
    x = np.array([0.0, 2.0])
    found = calculate(parse(text), {"x": x}, {"p": np.array([1, NAN])}, 2)

    np.testing.assert_array_equal(found, np.array(expected, float), strict=True)
    assert not np.shares_memory(found, x)


def test_no_rows_give_no_results():
    assert calculate(parse("1 / x > 2"), {"x": np.empty(0)}, {}, 0).shape == (0,)
