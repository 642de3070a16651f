"""The order of day, month and year in a file's dates, where their spelling does not show it."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from channel.arrays import Flags
from channel.formats.advice import NeedsRuleError
from channel.formats.buffers import as_text, distinct, matching, text_array, tidy
from channel.formats.dates import ORDERS, Dates

# In place of an order: the few dates that would need one are set aside.
STRAYS = ""

_FEW_BYTES = 1024


class _Evidence(NamedTuple):
    """What some dates show. The flags are for each of them."""

    plain: Flags
    unordered: Flags
    short_year: Flags
    unread: dict[str, str]  # for an order, a date that only other orders read
    differing: dict[tuple[str, str], str]  # for two orders, a date that they read differently


def find_order(columns: Iterable[pa.Array]) -> str:
    """The one order of day, month and year that reads every date which any order reads.

    Where most times need no order, those that leave it or their year in doubt are strays.
    """
    plain = unordered = short = 0
    unread: dict[str, str] = {}
    differing: dict[tuple[str, str], str] = {}
    for column in columns:
        spellings, rows = distinct(as_text(column))
        days, index = distinct(pc.replace_substring_regex(spellings, r"[ T,]+\d\d?:.*", ""))
        counts = np.bincount(index[rows], minlength=len(days))
        shown = _of_few(*days.to_pylist()) if days.nbytes < _FEW_BYTES else _evidence(days)
        plain += counts[shown.plain].sum()
        unordered += counts[shown.unordered].sum()
        short += counts[shown.short_year].sum()
        unread, differing = shown.unread | unread, shown.differing | differing
    fitting = [order for order in ORDERS if order not in unread]
    in_doubt = not fitting or any(pair in differing for pair in combinations(fitting, 2))
    if plain >= unordered and (short or in_doubt):
        return STRAYS
    if not fitting:
        raise NeedsRuleError(
            f"The dates {unread['month-first']!r} and {unread['day-first']!r} have day and month "
            'in different orders. Set time_format to "day-first" or "month-first"; the rows that '
            "do not fit are then set aside.",
            time_format="day-first",
        )
    for pair in combinations(fitting, 2):
        if pair in differing:
            parts = "day, month and year" if "year-first" in fitting else "day and month"
            choices = " or ".join(f'"{order}"' for order in fitting)
            raise NeedsRuleError(
                f"The {parts} in {differing[pair]!r} cannot be told apart, and no other date in "
                f"the file settles it. Set time_format to {choices}.",
                time_format=fitting[0],
            )
    return fitting[0]


@lru_cache(maxsize=16)
def _of_few(*days: str) -> _Evidence:
    """A day's polls all have the same date."""
    return _evidence(text_array(days))


def _evidence(days: pa.StringArray) -> _Evidence:
    cells = tidy(days)
    dates = Dates(cells)
    read = {order: dates.read(order) for order in ORDERS}
    readable = np.any([times.valid for times in read.values()], axis=0)
    plain = (readable & ~dates.unordered) | matching(cells, r"^\d{9}")
    unread = {
        order: cells[at].as_py()
        for order, times in read.items()
        for at in np.flatnonzero(readable & ~times.valid)[:1]
    }
    differing = {
        (one, other): cells[at].as_py()
        for one, other in combinations(ORDERS, 2)
        for at in np.flatnonzero(readable & (read[one].micros != read[other].micros))[:1]
    }
    return _Evidence(plain, dates.unordered, dates.short_year, unread, differing)
