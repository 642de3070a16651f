"""Cut an expression's text into tokens, and point at a place in it."""

import math
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from channel.plan.values import BadValueError

_PROPERTY = "resource."
_WORDS = ("and", "or", "not", "if", "else")
_QUOTED = r"""`[^`\n]*`|"[^"\n]*"|'[^'\n]*'"""
_TOKEN = re.compile(
    rf"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)(?P<suffix>[\w.]*)
    |(?P<property>resource\.(?:{_QUOTED}|\w+(?:\.\w+)*))
    |(?P<name>[^\W\d]\w*(?:\.\w+)*)
    |(?P<quoted>{_QUOTED})
    |(?P<symbol>\*\*|[<>=!]=|[-+*/%^<>(),])
    |(?P<stray>\S)""",
    re.VERBOSE,
)
QUOTE_IT = "If it is part of a name, put the name in backticks, as in `bytes-sent`."
_INSTEAD = {
    "=": "Compare with ==.",
    "&": "Write `and`.",
    "|": "Write `or`.",
    "!": "Write `not`, or != to compare.",
    "?": "Write a conditional as if(condition, a, b).",
}
_CONTEXT = 60  # characters shown on each side of a mistake


class ExpressionError(BadValueError):
    """What is wrong, above the line at fault and a caret."""

    def __init__(self, text: str, at: int, problem: str) -> None:
        before, after = text[:at].rpartition("\n")[2], text[at:].partition("\n")[0]
        before = before if len(before) <= _CONTEXT else f"…{before[-_CONTEXT:]}"
        after = after if len(after) <= _CONTEXT else f"{after[:_CONTEXT]}…"
        line = "".join(c if c.isprintable() else " " for c in before + after)
        super().__init__(f"{problem}\n    {line.rstrip()}\n    {' ' * len(before)}^")
        self.at = at


class Token(NamedTuple):
    kind: Literal["number", "name", "quoted", "property", "symbol", "end"]
    text: str  # without quotes or `resource.`
    start: int
    end: int


def tokens(text: str) -> Iterator[Token]:
    """Every token, and then one of the kind "end"."""
    for found in _TOKEN.finditer(text):
        yield _token(text, found)
    yield Token("end", "", len(text.rstrip()), len(text))


def _token(text: str, found: re.Match[str]) -> Token:
    word, (start, end) = found[0], found.span()

    def refused(problem: str) -> ExpressionError:
        return ExpressionError(text, start, problem)

    if found["number"]:
        if found["suffix"]:
            raise refused(
                f"{word} is not a number. Write numbers as 1500, 0.5 or 1e9, and * to multiply. "
                f"{QUOTE_IT}"
            )
        if not math.isfinite(float(word)):
            raise refused("this number is too large. The largest is about 1.8e308.")
        return Token("number", word, start, end)
    if found["symbol"] or word in _WORDS:
        return Token("symbol", word, start, end)
    if found["name"]:
        if word == "resource":
            raise refused("`resource` needs a property right after it, as in resource.speed.")
        return Token("name", word, start, end)
    if found["stray"]:
        if word in "`\"'":
            raise refused(f"this quote is never closed. Add {word} after the name.")
        shown = word if word.isprintable() else f"U+{ord(word):04X}"
        raise refused(f"{shown} has no meaning here. {_INSTEAD.get(word, QUOTE_IT)}")
    name = word.removeprefix(_PROPERTY)
    name = name[1:-1] if name[0] in "`\"'" else name
    if not name.strip():
        raise refused("the quotes are empty. Put a name between them.")
    return Token("property" if found["property"] else "quoted", name, start, end)
