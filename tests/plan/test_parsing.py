"""An expression's names are found, and its mistakes are pointed at."""

import random

import numpy as np
import pytest
from support.harness import REPOSITORY

from channel.metrics.expressions import calculate
from channel.plan.expressions import DEEPEST, FUNCTIONS, LONGEST, parse
from channel.plan.tokens import ExpressionError


@pytest.mark.parametrize(
    ("text", "metrics", "properties"),
    [
        ("b + a * b / resource.x - resource.x", ("b", "a"), ("x",)),
        ("DRB.UEThpDl + DRB.Delay.5QI + débit", ("DRB.UEThpDl", "DRB.Delay.5QI", "débit"), ()),
        ("`a-b` + 'c d' + \"if\" + `it's`", ("a-b", "c d", "if", "it's"), ()),
        ("resource.`a-b` * resource.'c' * `resource.d`", ("resource.d",), ("a-b", "c")),
        ("max(max,\n if.in) + resources", ("max", "if.in", "resources"), ()),
    ],
)
def test_names(text, metrics, properties):
    assert (parse(text).metrics, parse(text).properties) == (metrics, properties)


@pytest.mark.parametrize(
    ("marked", "message"),
    [
        ("a +§", "found the end."),
        ("a + §* b", "found *."),
        ("a §b", "expected an operator"),
        ("a / 1§,000", "without commas"),
        ("a / §1G", "1G is not a number."),
        ("a * §1e999", "too large"),
        ("2 * §(a + b", "never closed"),
        ("a§)", "never opened"),
        ("a + §`b", "quote is never closed"),
        ("§``", "quotes are empty"),
        ("a §= 1", "Compare with ==."),
        ("a §&& b", "Write `and`."),
        ("a §\u200b", "U+200B"),
        ("0 < a §< 5", "cannot be chained"),
        ("a §if b", "no `else`"),
        ("§if a then b", "write if(condition, a, b)"),
        ("1 + §not a", "needs brackets"),
        ("§resource. speed", "needs a property"),
        ("§ln(a)", 'Did you mean "log"?'),
        ("§rate(a)", "The functions are abs, "),
        ("§abs(a, b)", "abs takes 1 argument, found 2."),
        ("§min(a)", "min takes 2 or more arguments, found 1."),
    ],
)
def test_a_mistake_is_pointed_at(marked, message):
    text = marked.replace("§", "")
    with pytest.raises(ExpressionError) as caught:
        parse(text)

    problem, _, caret = str(caught.value).split("\n")
    assert message in problem
    assert caret == " " * (4 + marked.index("§")) + "^"


def test_only_the_text_near_a_mistake_is_shown():
    with pytest.raises(ExpressionError) as caught:
        parse("a +\n" + "b +\t" * 100 + "$" + " + c" * 100 + "\n+ d")

    _, line, caret = str(caught.value).split("\n")
    assert line[caret.index("^")] == "$"
    assert len(line) < 130


@pytest.mark.parametrize(
    ("opening", "closing"), [("(", ")"), ("abs(", ")"), ("-", ""), ("a^", ""), ("a if a else ", "")]
)
def test_nesting_is_limited(opening, closing):
    assert parse(opening * DEEPEST + "a" + closing * DEEPEST).metrics == ("a",)
    with pytest.raises(ExpressionError, match="more than 50 levels"):
        parse(opening * (DEEPEST + 1) + "a" + closing * (DEEPEST + 1))


def test_length_is_limited():
    longest = "+a" * (LONGEST // 2)

    assert calculate(parse(longest), {"a": np.ones(1)}, {}, 1) == [LONGEST // 2]
    with pytest.raises(ExpressionError, match="at most 10,000 characters, found 10,001"):
        parse(longest + "a")


def test_any_text_is_refused_or_can_be_calculated():
    pieces = [*"()(),+-*/%^<>=!.`'\" \n\0é²٣_eab01", "resource.", "1e308", "**", "<="]
    pieces += [" if ", " else ", " and ", " or ", "not ", "if(", "min(", "round(", "pi(", "log("]
    rng = random.Random(1)
    accepted = 0
    for _ in range(20_000):
        text = "".join(rng.choices(pieces, k=rng.randint(0, 8)))
        try:
            expression = parse(text)
        except ExpressionError as error:
            assert 0 <= error.at <= len(text)
            continue
        inputs = dict.fromkeys(expression.metrics + expression.properties, np.array([0.0, -2.0]))
        assert not np.isinf(calculate(expression, inputs, inputs, 2)).any()
        accepted += 1
    assert accepted > 500


def test_every_function_is_documented():
    page = (REPOSITORY / "docs/formulas.md").read_text(encoding="utf-8")

    assert [name for name in FUNCTIONS if f"`{name}(" not in page] == []
