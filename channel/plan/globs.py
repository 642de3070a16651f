"""`model.matches` for a whole array of names at once."""

import re
from collections.abc import Sequence
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc

from channel.arrays import Flags

_TOKEN = re.compile(r"\[(?P<negated>!?+)(?P<members>.[^\]]*)\]|.", re.DOTALL)
_MEMBER = re.compile(r"(.)(?:-(.))?", re.DOTALL)
_WILDCARDS = {"*": ".*", "?": "."}
_NOTHING = r"[^\x00-\x{10ffff}]"


def matching(names: pa.StringArray, patterns: Sequence[str]) -> Flags:
    """Whether each name is one of the patterns, as a glob or letter for letter."""
    found = pc.is_in(names, pa.array(patterns, pa.string()))
    if globs := [_regex(pattern) for pattern in patterns if set(pattern) & set("*?[")]:
        found = pc.or_(found, pc.match_substring_regex(names, f"(?s)^(?:{'|'.join(globs)})$"))
    flags: Flags = found.to_numpy(zero_copy_only=False)
    return flags


@cache
def _regex(glob: str) -> str:
    """A glob in RE2's syntax, which lacks some of what `fnmatch.translate` writes."""
    return "".join(map(_piece, _TOKEN.finditer(glob)))


def _piece(token: re.Match[str]) -> str:
    if token["members"] is None:
        return _WILDCARDS.get(token[0]) or _escaped(token[0])
    spans = [(low, high or low) for low, high in _MEMBER.findall(token["members"])]
    members = "".join(f"{_escaped(low)}-{_escaped(high)}" for low, high in spans if low <= high)
    if token["negated"]:
        return f"[^{members}]" if members else "."
    return f"[{members}]" if members else _NOTHING


def _escaped(character: str) -> str:
    return f"\\x{{{ord(character):x}}}"
