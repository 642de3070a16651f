"""Which lines may be read together.

A table's columns get their roles from all of its cells. So that a line is read in the same way
whatever came with it, it shares a table only with lines that have the same keys, and text and
numbers in the same places.
"""

import json
import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from channel.plan.model import Source

_NUMBER = re.compile(r"\s*(?:[-+]?[\d.,]+(?:e[-+]?\d+)?|[-+]?inf|nan|nil|null)?\s*", re.IGNORECASE)


def groups(lines: Sequence[bytes], rule: Source) -> list[Sequence[int]]:
    """The places of the lines, by shape."""
    if rule.format == "jsonl":
        shapes: Iterator[Hashable] = map(_of_json, lines)
    elif rule.pattern:
        cells = pc.ascii_trim_whitespace(pa.array(lines, pa.string()))
        shapes = map(_of_value, pc.extract_regex(cells, rule.pattern).to_pylist())
    else:
        return [range(len(lines))]
    found = defaultdict(list)
    for place, shape in enumerate(shapes):
        found[shape].append(place)
    return list(found.values())


def is_object(text: bytes) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False


def _of_json(line: bytes) -> Hashable:
    try:
        return _of_value(json.loads(line))
    except (ValueError, RecursionError):
        return None


def _of_value(value: object) -> Hashable:
    if isinstance(value, str):
        return not _NUMBER.fullmatch(value)
    if isinstance(value, dict):
        return frozenset([(key, _of_value(item)) for key, item in value.items()])
    return tuple(map(_of_value, value)) if isinstance(value, list) else False
