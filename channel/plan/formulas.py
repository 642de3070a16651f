"""Checks for the keys that hold expressions, and the order in which formulas are computed."""

from collections.abc import Sequence
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter

from channel.plan import values
from channel.plan.expressions import parse
from channel.plan.model import Formula, Plan, matches
from channel.plan.tokens import ExpressionError, tokens
from channel.plan.values import BadValueError, shown


def expr(value: object) -> str:
    text = values.text(value)
    if not parse(text).metrics:
        raise BadValueError(
            f"{shown(text)} uses no metric, so it has no instants at which to give samples. "
            "Use at least one, as in 8 * in_octets."
        )
    return text


def max_rate(value: object) -> float | str:
    if not isinstance(value, str):
        return values.positive(value)
    with suppress(ValueError):
        return values.positive(float(value))
    if used := parse(values.text(value)).metrics:
        names = (t for t in tokens(value) if t.kind != "property" and t.text == used[0])
        raise ExpressionError(
            value,
            next(names).start,
            f"{shown(used[0])} would be a metric, and only numbers and properties can be used "
            'here. Write a property as in "resource.speed / 8".',
        )
    return value


def in_order(formulas: Sequence[Formula]) -> tuple[Formula, ...]:
    """Each formula after those that it uses. The order that they come in makes no difference."""
    named = {formula.name: formula for formula in formulas}
    uses = {n: [m for m in parse(named[n].expr).metrics if m in named] for n in sorted(named)}
    try:
        return tuple(named[name] for name in TopologicalSorter(uses).static_order())
    except CycleError as error:
        first, *others = map(shown, reversed(error.args[1]))
    if others == [first]:
        raise BadValueError(
            f"{first} uses itself. Give the formula a name that differs from its inputs'."
        )
    raise BadValueError(
        f"there is a cycle: {first} uses {', which uses '.join(others)}. "
        "Change one of their `expr` keys to break it."
    )


def check_hyphens(formula: Formula, plan: Plan) -> None:
    """Refuse an unquoted `bytes-sent`, a subtraction, if the plan knows a metric by that name."""
    known = [rule.match for rule in plan.metrics] + [rule.metric for rule in plan.thresholds]
    known += [pattern for source in plan.sources for pattern in source.metrics or ()]
    known += [other.name for other in plan.formulas]
    hyphenated = [pattern for pattern in known if "-" in pattern.partition("[")[0]]
    found = list(tokens(formula.expr))
    for index, first in enumerate(found):
        if first.kind != "name":
            continue
        for at in range(index + 2, len(found), 2):
            before, minus, last = found[at - 2 : at + 1]
            if formula.expr[before.end : last.start] != "-" or minus.kind != "symbol":
                break
            name = formula.expr[first.start : last.end]
            if last.kind in ("name", "number") and matches(name, *hyphenated):
                raise ExpressionError(
                    formula.expr,
                    minus.start,
                    f"{name} reads as a subtraction, but the configuration has such a metric. "
                    f"Write `{name}` for the metric, or put spaces around the minus sign.",
                )


def numeric_properties(plan: Plan) -> dict[str, str]:
    """The properties that expressions use, each with one rule that uses it."""
    users = [(f"[[formula]] name = {shown(f.name)}", f.expr) for f in plan.formulas]
    users += [
        (f"[[metric]] match = {shown(rule.match)}", rule.max_rate)
        for rule in plan.metrics
        if isinstance(rule.max_rate, str)
    ]
    return {name: user for user, text in users for name in parse(text).properties}
