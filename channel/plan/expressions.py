"""Parse the formula language, which docs/formulas.md describes, into steps for a stack.

The steps are in postfix order: `a + 2` is load `a`, load 2, apply `+` to two values.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from channel.plan.tokens import QUOTE_IT, ExpressionError, Token, tokens
from channel.plan.values import did_you_mean

LONGEST = 10_000  # characters: room for a sum of several hundred counters
DEEPEST = 50  # levels: bounds the parser's recursion, and the arrays held at once

# The fewest and the most arguments of each function; None is any number.
FUNCTIONS: dict[str, tuple[int, int | None]] = {
    **dict.fromkeys(("abs", "sign", "sqrt", "exp", "log2", "log10"), (1, 1)),
    **dict.fromkeys(("floor", "ceil", "trunc", "degrees", "radians"), (1, 1)),
    **dict.fromkeys(("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh"), (1, 1)),
    **dict.fromkeys(("log", "round"), (1, 2)),
    **dict.fromkeys(("pow", "atan2", "hypot"), (2, 2)),
    **dict.fromkeys(("min", "max"), (2, None)),
    **dict.fromkeys(("clamp", "if"), (3, 3)),
    "pi": (0, 0),
}

# How tightly each operator binds, as in Python.
_CHOICE, _OR, _AND, _NOT, _COMPARISON, _SUM, _PRODUCT, _SIGN, _POWER = range(1, 10)
_INFIX = {
    "if": _CHOICE,
    "or": _OR,
    "and": _AND,
    **dict.fromkeys(("<", "<=", ">", ">=", "==", "!="), _COMPARISON),
    **dict.fromkeys(("+", "-"), _SUM),
    **dict.fromkeys(("*", "/", "%"), _PRODUCT),
    **dict.fromkeys(("**", "^"), _POWER),
}


class Constant(NamedTuple):
    value: float


class Load(NamedTuple):
    name: str
    is_property: bool


class Apply(NamedTuple):
    """Replace the top `arguments` values with the result of an operator or a function."""

    operation: str
    arguments: int


Step = Constant | Load | Apply


@dataclass(frozen=True)
class Expression:
    text: str
    steps: tuple[Step, ...]
    metrics: tuple[str, ...]  # distinct, in order of appearance
    properties: tuple[str, ...]


@lru_cache(maxsize=4096)
def parse(text: str) -> Expression:
    """The expression, or an `ExpressionError` that points at the mistake."""
    if len(text) > LONGEST:
        raise ExpressionError(
            text,
            LONGEST,
            f"expected at most {LONGEST:,} characters, found {len(text):,}. "
            "Move a part into a formula of its own.",
        )
    found = list(tokens(text))
    parser = _Parser(text, found)
    steps = parser.whole()
    properties = (token.text for token in found if token.kind == "property")
    return Expression(text, tuple(steps), tuple(parser.metrics), tuple(dict.fromkeys(properties)))


class _Parser:
    """Precedence climbing. Each method reads a part of the text and returns its steps."""

    def __init__(self, text: str, found: list[Token]) -> None:
        self._text = text
        self._ahead = found[::-1]
        self._depth = 0
        self.metrics: dict[str, None] = {}

    def whole(self) -> list[Step]:
        steps = self._expression(_CHOICE)
        if self._symbol() == ")":
            raise self._error(self._next, "this bracket was never opened. Remove it, or add a (.")
        if self._next.kind != "end":
            raise self._no_operator()
        return steps

    @property
    def _next(self) -> Token:
        return self._ahead[-1]

    def _symbol(self) -> str:
        return self._next.text if self._next.kind == "symbol" else ""

    def _take(self, symbol: str) -> bool:
        found = self._symbol() == symbol
        if found:
            self._ahead.pop()
        return found

    def _expression(self, loosest: int) -> list[Step]:
        """An operand, and all the operators after it that bind at least this tightly."""
        if self._depth > DEEPEST:
            raise self._error(
                self._next,
                f"this is nested more than {DEEPEST} levels deep. "
                "Move a part into a formula of its own.",
            )
        self._depth += 1
        steps = self._operand(loosest)
        while (binding := _INFIX.get(self._symbol(), 0)) >= loosest:
            operator = self._ahead.pop()
            if binding == _CHOICE:
                steps = self._choice(operator, steps)
            elif binding == _POWER:
                steps += [*self._expression(_SIGN), Apply("pow", 2)]
            else:
                steps += [*self._expression(binding + 1), Apply(operator.text, 2)]
            if binding == _COMPARISON == _INFIX.get(self._symbol()):
                raise self._error(
                    self._next, "comparisons cannot be chained. Write a < b and b < c."
                )
        self._depth -= 1
        return steps

    def _choice(self, keyword: Token, chosen: list[Step]) -> list[Step]:
        condition = self._expression(_OR)
        if not self._take("else"):
            raise self._error(keyword, "this `if` has no `else`. Write a if condition else b.")
        return [*condition, *chosen, *self._expression(_CHOICE), Apply("if", 3)]

    def _operand(self, loosest: int) -> list[Step]:
        token = self._next
        if self._take("-"):
            return [*self._expression(_SIGN), Apply("negate", 1)]
        if self._take("+"):
            return self._expression(_SIGN)
        if self._take("not"):
            if loosest > _NOT:
                raise self._error(token, "`not` needs brackets here, as in 2 * (not a).")
            return [*self._expression(_NOT), Apply("not", 1)]
        if self._take("("):
            steps = self._expression(_CHOICE)
            self._close(token)
            return steps
        if self._take("if"):
            if self._symbol() != "(":
                raise self._error(token, "write if(condition, a, b), or a if condition else b.")
            return self._call(token)
        if token.kind in ("symbol", "end"):
            raise self._error(token, f"expected a number, a name or (, found {self._found()}.")
        self._ahead.pop()
        if token.kind == "number":
            return [Constant(float(token.text))]
        if token.kind == "name" and self._symbol() == "(":
            return self._call(token)
        if token.kind != "property":
            self.metrics[token.text] = None
        return [Load(token.text, token.kind == "property")]

    def _call(self, function: Token) -> list[Step]:
        name = function.text
        if name not in FUNCTIONS:
            hint = did_you_mean("log" if name == "ln" else name, FUNCTIONS)
            listing = f" The functions are {', '.join(sorted(FUNCTIONS))}."
            raise self._error(function, f"there is no function {name}.{hint or listing}")
        bracket = self._ahead.pop()
        arguments = [] if self._symbol() == ")" else [self._expression(_CHOICE)]
        while self._take(","):
            arguments.append(self._expression(_CHOICE))
        self._close(bracket)
        fewest, most = FUNCTIONS[name]
        count = len(arguments)
        if count < fewest or (most is not None and count > most):
            wanted = f"{fewest}" if fewest == most else f"{fewest} or {most or 'more'}"
            noun = "argument" if most == 1 else "arguments"
            raise self._error(function, f"{name} takes {wanted} {noun}, found {count}.")
        if most is None:  # pair by pair, so that the stack stays low
            first, *others = arguments
            return first + [step for other in others for step in (*other, Apply(name, 2))]
        return [*(step for argument in arguments for step in argument), Apply(name, count)]

    def _close(self, bracket: Token) -> None:
        if self._next.kind == "end":
            raise self._error(bracket, "this bracket is never closed. Add a ).")
        if not self._take(")"):
            raise self._no_operator()

    def _no_operator(self) -> ExpressionError:
        comma = self._symbol() == ","
        hint = "Write numbers without commas, as 1000 or 0.5." if comma else QUOTE_IT
        return self._error(
            self._next, f"expected an operator such as + or *, found {self._found()}. {hint}"
        )

    def _found(self) -> str:
        token = self._next
        return "the end" if token.kind == "end" else self._text[token.start : token.end]

    def _error(self, token: Token, problem: str) -> ExpressionError:
        return ExpressionError(self._text, token.start, problem)
