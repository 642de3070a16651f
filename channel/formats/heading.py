"""Find the separator and the header at the top of delimited text, below any title."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from channel.errors import RefusedFileError
from channel.formats import vocabulary
from channel.formats.advice import NeedsRuleError, pattern_for
from channel.formats.table import Header
from channel.formats.vocabulary import looks_like_date, looks_like_epoch
from channel.plan.model import Column, Source

MAX_TITLE_LINES = 200
SEPARATORS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar"}

# A line, which in a header may run on inside quotes.
_LINE = re.compile(rb'(?!\Z)((?:[^"\r\n]++|(?<![^,;\t|\r\n])"[^"]{0,200}"(?=[,;\t|\r\n])|")*+)'
                   rb"(?:\r\n|\r|\n|\Z)")  # fmt: skip
_SEP_LINE = re.compile(rb'"?sep=([,;\t|:~^ ])"?[,;\t]*(?:\r\n|\r|\n)', re.IGNORECASE)
_UNIT = re.compile(r"[(\[].*[)\]]|\D{0,25}")
_TIME_UNIT = re.compile(r"(?i)|-+|[(\[].*|[mnuµ]?s|sec\w*|utc|gmt|local|units?|iso.*|.*(yy|hh).*")


@dataclass(frozen=True)
class Heading:
    separator: str
    header: Header
    size: int  # the bytes above the first row


class _Line(NamedTuple):
    text: str
    start: int
    end: int


def find_heading(block: bytes, rule: Source) -> Heading:
    start, separators = 0, "".join(SEPARATORS)
    if declared := _SEP_LINE.match(block):
        start, separators = declared.end(), declared[1].decode()
    heading = _by_names(block, start, separators, rule) or _by_look(block, start, separators, rule)
    if heading and (any(heading.header.names) or rule != Source()):
        return heading
    first = next(_lines(block, start), None)
    # A stray comma makes a log look like a table with no header. A declared separator is no stray.
    may_be_log = not declared and rule.format is None and not isinstance(rule.timestamp, str)
    if first and may_be_log and (pattern := pattern_for(first.text)):
        raise NeedsRuleError(
            f"The file looks like a log; it begins {first.text[:80]!r}. A `pattern` reads such "
            "lines, with a named group for each column.",
            pattern=pattern,
        )
    if heading:
        return heading
    if first is None:
        raise RefusedFileError("The file is empty.")
    if isinstance(rule.timestamp, str):
        raise RefusedFileError(
            f"The file's [[source]] rule has timestamp = {rule.timestamp!r}, but no header has "
            f"such a column. The file begins {first.text[:80]!r}."
        )
    raise NeedsRuleError(
        f"Found no table with a column of times; the file begins {first.text[:80]!r}. Expected a "
        "header such as timestamp,resource,metric,value, with commas, semicolons or tabs. "
        + "Log lines need a rule with a `pattern` instead: see docs/line-formats.md. " * may_be_log
        + "If the file is a table, say which column holds the time.",
        timestamp=1,
    )


def split(text: str, separator: str) -> tuple[str, ...]:
    try:
        cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return ()
    return tuple(map(str.strip, cells))


def _lines(block: bytes, start: int, limit: int = MAX_TITLE_LINES) -> Iterator[_Line]:
    for found in islice(_LINE.finditer(block, start), limit):
        if found[1].strip(b' ,;\t|"'):
            yield _Line(found[1].decode(), *found.span())


def _is_time(cell: str) -> bool:
    return bool(looks_like_date(cell) or looks_like_epoch(cell) or cell[2:3] == ":")


@lru_cache(maxsize=32)
def _as_header(text: str, separators: str, wanted: Column | None) -> tuple[str, Header] | None:
    """The line as a header that names a time column, under the separator that cuts it best."""
    best = None
    for separator in separators:
        names = split(text, separator)
        if isinstance(wanted, str):
            folded = [name.casefold() for name in names]
            time = folded.index(wanted.casefold()) if wanted.casefold() in folded else None
        else:
            time = vocabulary.time_column(names)
        if time is None or len(names) < 2 or any(map(looks_like_date, names)):
            continue
        if best is None or len(names) > len(best[1].names):
            best = separator, Header(names, time)
    return best


def _by_names(block: bytes, start: int, separators: str, rule: Source) -> Heading | None:
    """The fullest line that names a time column, of those above the first row with a time."""
    best = None
    for line in _lines(block, start):
        if best:
            cells = split(line.text, best.separator)
            if any(map(_is_time, cells[best.header.dated :][:1])):
                if line.start == best.size and len(cells) == len(best.header.names):
                    return best
                break
        found = _as_header(line.text, separators, rule.timestamp)
        if found and (best is None or _filled(found[1]) > _filled(best.header)):
            best = Heading(*found, line.end)
    return best and _fitted(block, best)


def _filled(header: Header) -> int:
    return sum(map(bool, header.names))


def _by_look(block: bytes, start: int, separators: str, rule: Source) -> Heading | None:
    """The line above the widest rows that hold a time, or no header if such a row comes first."""
    if isinstance(rule.timestamp, str):
        return None
    best = None
    lines = list(_lines(block, start))
    # A comma comes last, since it may also be a decimal mark.
    for separator in sorted(separators, key=lambda s: s == ","):
        above: tuple[str, ...] = ()
        for line in lines:
            cells = split(line.text, separator)
            dated = _dated(cells, above, rule)
            if dated is not None and len(cells) > (len(best.header.names) if best else 1):
                named = len(above) == len(cells) and _dated(above, (), rule) is None
                header = Header(above if named else ("",) * len(cells), dated)
                best = Heading(separator, header, line.start if named else start)
            if len(cells) >= len(above):
                above = cells
        if best and separator != "," and len(best.header.names) > 2:
            break
    return best and _fitted(block, best)


def _dated(cells: tuple[str, ...], above: tuple[str, ...], rule: Source) -> int | None:
    """The cell that holds a row's time. A bare number counts only in the first column."""
    if isinstance(rule.timestamp, int):
        cell = "".join(cells[rule.timestamp - 1 : rule.timestamp])
        return rule.timestamp - 1 if cell[:1].isdigit() or _is_time(cell) else None
    dates = [at for at, cell in enumerate(cells) if looks_like_date(cell)]
    if not dates and cells and looks_like_epoch(cells[0]) and not any(above[:1]):
        return 0
    return dates[0] if dates else None


def _fitted(block: bytes, heading: Heading) -> Heading:
    """The heading with any row of units, and as wide as rows that differ by a last separator."""
    if heading.header.names[:3] == vocabulary.SADF:
        return heading
    names, dated, size = heading.header.names, heading.header.dated or 0, heading.size
    lines = list(_lines(block, size, limit=8))
    rows = [split(line.text, heading.separator) for line in lines]
    if rows and len(rows[0]) == len(names) and _is_units(rows[0], dated):
        size = lines[0].end
    widths = Counter(len(row) for row in rows if not any(row[len(names) :]))
    width = max(widths, key=lambda w: (widths[w], w == len(names)), default=len(names))
    if width > dated and not any(names[width:]):
        names = (*names, *[""] * (width - len(names)))[:width]
    return Heading(heading.separator, Header(names, dated), size)


def _is_units(cells: tuple[str, ...], dated: int) -> bool:
    return bool(_TIME_UNIT.fullmatch(cells[dated])) and all(map(_UNIT.fullmatch, cells))
