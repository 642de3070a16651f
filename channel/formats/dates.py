"""Dates and clock times in the spellings that people use, or in a stated `strptime` format."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from channel.arrays import Flags, Ints, to_numpy
from channel.errors import RefusedFileError
from channel.formats.buffers import as_text, distinct, to_flags
from channel.units import DAY, HOUR, MINUTE, SECOND

# Where the year, month and day stand among a date's three parts.
ORDERS = {"day-first": (2, 1, 0), "month-first": (2, 0, 1), "year-first": (0, 1, 2)}

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july", "august", "september"),
    *("october", "november", "december"),
)
# Hours east of UTC. Names with several meanings, such as IST, CST and BST, are left out.
_ZONES = {
    "": 0,
    "z": 0,
    "ut": 0,
    "utc": 0,
    "gmt": 0,
    "wet": 0,
    "west": 1,
    "cet": 1,
    "cest": 2,
    "eet": 2,
    "eest": 3,
    "msk": 3,
    "sgt": 8,
    "hkt": 8,
    "jst": 9,
    "kst": 9,
    "aest": 10,
    "aedt": 11,
    "nzst": 12,
    "nzdt": 13,
    "est": -5,
    "edt": -4,
    "mdt": -6,
    "pst": -8,
    "pdt": -7,
}
_UNKNOWN = -(2**40)

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_OFFSET = r"[-+]\d\d?(?::?\d\d)?"
_USUAL = (
    rf"^{_WEEKDAY}(?P<first>\d{{1,4}}|[a-z]{{3,9}})(?:st|nd|rd|th)?(?P<mark>[-/. ]) ?"
    r"(?P<second>\d\d?|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ] ?(?P<third>\d{1,4})"
    r"(?:(?:t|[ _,:-]+| at )(?P<H>\d\d?)[:.](?P<M>\d\d)(?:[:.](?P<S>\d\d)(?:[.,](?P<f>\d+))?)?"
    rf" ?(?P<p>[ap]\.?m\.?)? ?(?P<z>[a-z]{{1,4}}|(?:utc|gmt)?{_OFFSET})?"
    r"(?: [a-z]{3,4}| \(.*\)|\[.*\])?)?$"
)
# Spellings that are first brought into the usual shape: ISO 8601 with no minutes or no marks, and
# that of date(1). In `10-15` the 15 may be minutes or an offset, so that is left out.
_REWRITES = (
    (r"^(\d{4}-\d\d-\d\d[t ]\d\d)(z|\+\d\d(?::?\d\d)?|-\d\d:\d\d)?$", r"\1:00\2"),
    (r"^((?:19|20)\d\d)(\d\d)(\d\d)$", r"\1-\2-\3"),
    (r"^((?:19|20)\d\d)(\d\d)(\d\d)[t _.-]?(\d\d):?(\d\d):?(\d\d)", r"\1-\2-\3 \4:\5:\6"),
    (r"^((?:19|20)\d\d)(\d\d)(\d\d)[t _.-]?(\d\d):?(\d\d)", r"\1-\2-\3 \4:\5"),
    (rf"^{_WEEKDAY}([a-z]{{3}}) +(\d\d?) (\d\d:\d\d.*) (\d{{4}})$", r"\1 \2 \4 \3"),
)
_DIRECTIVES = {
    **dict.fromkeys("Y", r"(?P<Y>\d{4})"),
    **dict.fromkeys("y", r"(?P<Y>\d\d)"),
    **dict.fromkeys("m", r"(?P<m>\d\d?)"),
    **dict.fromkeys("bBh", r"(?P<m>[a-z]{3,9})"),
    **dict.fromkeys("de", r"(?P<d>\d\d?)"),
    **dict.fromkeys("j", r"(?P<j>\d{1,3})"),
    **dict.fromkeys("HI", r"(?P<H>\d\d?)"),
    **dict.fromkeys("M", r"(?P<M>\d\d?)"),
    **dict.fromkeys("S", r"(?P<S>\d\d?)"),
    **dict.fromkeys("f", r"(?P<f>\d+)"),
    **dict.fromkeys("p", r"(?P<p>[ap]m)"),
    **dict.fromkeys("zZ", rf"(?P<z>[a-z]{{1,4}}|{_OFFSET})"),
    **dict.fromkeys("aA", "[a-z]+"),
    "%": "%",
}


@dataclass(frozen=True)
class Times:
    micros: Ints  # since the epoch: in UTC, or on the wall clock where `local`
    local: Flags
    valid: Flags


class Dates:
    """Tidy cells taken apart, ready to be read with day, month and year in any order."""

    def __init__(self, cells: pa.StringArray, time_format: str | None = None) -> None:
        cells = pc.ascii_lower(cells)
        for pattern, replacement in () if time_format else _REWRITES:
            cells = pc.replace_substring_regex(cells, pattern, replacement)
        parts = pc.extract_regex(cells, _pattern(time_format) if time_format else _USUAL)
        self._matched = to_flags(parts.is_valid())
        self._parts = {
            field.name: as_text(part)
            for field, part in zip(parts.type, parts.flatten(), strict=True)
        }
        self._size = len(cells)
        self._spellings: dict[str, tuple[list[str], Ints]] = {}
        # The cells whose spelling does not show the order, and those that may begin with a year.
        self.unordered = self._may_begin_with_year = np.zeros(len(cells), bool)
        if not time_format:
            self.unordered = self._is("first", r"^\d\d?$") & self._is("second", r"^\d")
            self._may_begin_with_year = (
                self._is("first", r"^\d\d$")
                & self._is("third", r"^\d\d$")
                & self._is("mark", "[^.]")
            )

    @property
    def short_year(self) -> Flags:
        short: Flags = self.unordered & ~self._is("third", r"^\d{4}")
        return short

    def read(self, order: str) -> Times:
        """The times, with `order` deciding only for the cells that do not show their own."""
        year, month, day, valid = self._date(order)
        short = (year < 100) & ~self._is("first", r"^\d{4}") & ~self._is("third", r"^\d{4}")
        year = np.where(short, year + np.where(year < 69, 2000, 1900), year)
        months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
        start, end = (m.astype("datetime64[D]").astype(np.int64) for m in (months, months + 1))
        if "j" in self._parts:
            end = (months + 12).astype("datetime64[D]").astype(np.int64)
        valid &= (month >= 1) & (month <= 12) & (day >= 1) & (day <= end - start)

        hour, minute, second = (self._number(part) for part in "HMS")
        fraction = self._fraction()
        twelve_hour = self._is("p", ".")
        valid &= ~twelve_hour | (hour <= 12)
        hour = np.where(twelve_hour, hour % 12 + 12 * self._is("p", "p"), hour)
        clock = hour * HOUR + minute * MINUTE + second * SECOND + fraction
        valid &= (minute < 60) & (second <= 60) & (clock <= DAY)

        offset = self._lookup("z", _offset)
        micros = (start + day - 1) * DAY + clock - offset
        return Times(micros, ~self._is("z", "."), valid & self._matched & (offset != _UNKNOWN))

    def _date(self, order: str) -> tuple[Ints, Ints, Ints, Flags]:
        if "first" not in self._parts:
            month = self._lookup("m", _number) if "m" in self._parts else np.ones(self._size, int)
            day = self._number("j" if "j" in self._parts else "d")
            return self._number("Y"), month, day, np.ones(self._size, bool)
        names = ("first", "second", "third")
        places = np.tile(ORDERS["day-first"], (self._size, 1))
        places[self.unordered] = ORDERS[order]
        places[self._is("first", r"^\d{4}")] = ORDERS["year-first"]
        places[self._is("first", "^[a-z]")] = ORDERS["month-first"]
        numbers = np.stack([self._lookup(name, _number) for name in names], axis=1)
        year, month, day = np.take_along_axis(numbers, places, axis=1).T
        valid = self._is("first", r"^\d{4}") | self._is("third", r"^\d\d(\d\d)?$")
        valid &= ~(self._is("first", "^[a-z]") & self._is("second", "^[a-z]"))
        valid &= ~self._is("first", r"^\d{3}$")
        if order == "year-first":
            valid &= ~self.unordered | self._may_begin_with_year
        return year, month, day, valid

    def _is(self, part: str, pattern: str) -> Flags:
        return self._lookup(part, lambda text: bool(re.search(pattern, text))).astype(bool)

    def _number(self, part: str) -> Ints:
        return self._lookup(part, _number)

    def _fraction(self) -> Ints:
        if "f" not in self._parts:
            return np.zeros(self._size, np.int64)
        digits = pc.ascii_rpad(pc.utf8_slice_codeunits(self._parts["f"], 0, 6), 6, "0")
        return to_numpy(digits.cast(pa.int64()), np.int64)

    def _lookup(self, part: str, meaning: Callable[[str], int]) -> Ints:
        """A part's meaning in every cell. A part has few spellings, however many cells."""
        if part not in self._parts:
            return np.zeros(self._size, np.int64)
        if part not in self._spellings:
            found, index = distinct(self._parts[part])
            self._spellings[part] = found.to_pylist(), index.astype(np.intp)
        spellings, index = self._spellings[part]
        return np.array([meaning(text) for text in spellings], np.int64)[index]


def _number(text: str) -> int:
    """A number, or a month's from its English name; 0 for anything else."""
    if not text or text.isdigit():
        return int(text or 0)
    return next((n for n, month in enumerate(_MONTHS, 1) if month.startswith(text)), 0)


def _offset(zone: str) -> int:
    if found := re.search(r"([-+])(\d\d?):?(\d\d)?$", zone):
        hours, minutes = int(found[2]), int(found[3] or 0)
        if hours > 23 or minutes > 59:
            return _UNKNOWN
        return (hours * HOUR + minutes * MINUTE) * (-1 if found[1] == "-" else 1)
    return _ZONES[zone] * HOUR if zone in _ZONES else _UNKNOWN


@lru_cache(maxsize=32)
def _pattern(time_format: str) -> str:
    """A `strptime` format as a pattern for lower-case cells."""

    def translate(found: re.Match[str]) -> str:
        if found[1] is None:
            return r"\s+" if found[0].isspace() else re.escape(found[0].lower())
        if found[1] not in _DIRECTIVES:
            raise RefusedFileError(
                f"The time_format {time_format!r} has {found[0]}, which is not supported. Use "
                + " ".join(f"%{letter}" for letter in (*_DIRECTIVES, "F", "T"))
            )
        return _DIRECTIVES[found[1]]

    spelled_out = time_format.strip().replace("%F", "%Y-%m-%d").replace("%T", "%H:%M:%S")
    pattern = re.sub(r"%-?(.)|\s+|.", translate, spelled_out)
    parts = re.findall(r"\(\?P<(.)>", pattern)
    if len(set(parts)) < len(parts) or set(parts) & set("Ymdj") not in (set("Ymd"), set("Yj")):
        raise RefusedFileError(
            f"The time_format {time_format!r} must give the year, month and day once each, as "
            f'"%d/%m/%Y %H:%M" does, or be one of {", ".join(ORDERS)}, epoch_s, epoch_ms, '
            "epoch_us and epoch_ns."
        )
    return f"^{pattern}$"
