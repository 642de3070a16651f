"""Cells as numbers, and the decimal mark that a file uses."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from channel.arrays import Flags, Floats, Ints, Wholes, to_numpy
from channel.formats.advice import NeedsRuleError
from channel.formats.buffers import (
    as_text,
    cast_pieces,
    distinct,
    matching,
    take,
    text_array,
    text_from,
    text_parts,
    tidy,
    to_flags,
)

NO_VALUE = r"(?i)^(|[-+]?(nan(\(\w*\))?|inf|infinity|∞)|nil|null|none|undefined|#?n/a|na|--?|\\N)$"
_PLAIN = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_GROUPED = r"^[-+]?[1-9](\d{0,2}([, '’]\d{3})+|\d?(,\d\d)+,\d{3})(\.\d*)?$"  # noqa: RUF001
# A number in any convention, perhaps with a unit. An IPv4 address is left out in `count_numbers`.
_NUMBER_LOOK = (
    r"^[-+(\x{2212}]?(\d+([., ']\d{2,3})*([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?[-)]?"
    r"( ?%| [\pL°/]{1,7})?$|^#[A-Z/0]+[!?]$"
)
_ADDRESS = r"^\d{1,3}(\.\d{1,3}){3}$"
_EITHER_MARK = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_SAMPLE = 1024


@dataclass(frozen=True)
class Numbers:
    value: Floats  # not finite where there is no value or no number
    exact: Wholes | None  # as in `Readings`
    bad: Flags | None  # the cells that hold something other than a number


def parse_numbers(column: pa.Array, mark: str = ".") -> Numbers:
    """A column's numbers, given the decimal mark of any text in it."""
    bad = None
    if pa.types.is_timestamp(column.type):
        column = as_text(column)
    if column.type == pa.string():
        column = _with_point(column, mark)
        value, bad = _from_text(column)
    else:
        value = _floats(column.cast(pa.float64(), safe=False))
    large = (value >= 2.0**53).nonzero()[0]
    return Numbers(value, _exact(column, value, large) if len(large) else None, bad)


def _floats(array: pa.Array) -> Floats:
    value = to_numpy(array, np.float64)
    return np.where(to_flags(array.is_valid()), value, np.nan) if array.null_count else value


def _with_point(cells: pa.StringArray, mark: str) -> pa.StringArray:
    """The cells unpadded, with a decimal point, and with nulls for the empty ones."""
    offsets, data = text_parts(cells)
    if len(data) and data.min() <= ord(" "):
        cells = pc.ascii_trim_whitespace(cells)
        offsets, data = text_parts(cells)
    if mark == ",":
        # Points and commas differ in one bit, and change places.
        data = data ^ (((data | 2) == ord(".")).view(np.uint8) << 1)
    filled = offsets[1:] != offsets[:-1]
    return text_from(offsets, data, None if np.count_nonzero(filled) == len(filled) else filled)


def _from_text(cells: pa.StringArray) -> tuple[Floats, Flags | None]:
    value, bad = np.empty(len(cells)), None
    for piece, cast in cast_pieces(cells, pa.float64()):
        if cast is not None:
            value[piece] = _floats(cast)
            continue
        texts = as_text(cells[piece])
        plain = matching(texts, _PLAIN)
        value[piece][plain] = _floats(take(texts, np.flatnonzero(plain)).cast(pa.float64()))
        odd = np.flatnonzero(~plain)
        spellings, index = distinct(take(texts, odd))
        spellings = _respell(spellings)
        good = matching(spellings, _PLAIN)
        values = np.full(len(spellings), np.nan)
        values[good] = _floats(take(spellings, np.flatnonzero(good)).cast(pa.float64()))
        value[piece][odd] = values[index]
        bad = np.zeros(len(cells), bool) if bad is None else bad
        bad[piece][odd] = ~(good | matching(spellings, NO_VALUE))[index]
    return value, bad


def _bare(cells: pa.StringArray) -> pa.StringArray:
    """Without padding, a percent sign or a typographic minus."""
    cells = pc.replace_substring(tidy(cells), "\N{MINUS SIGN}", "-")
    return pc.replace_substring_regex(cells, r"(\d) ?%$", r"\1")


def _respell(cells: pa.StringArray) -> pa.StringArray:
    cells = _bare(cells)
    ungrouped = pc.replace_substring_regex(cells, r"[^-+.\d]", "")
    return pc.if_else(pc.match_substring_regex(cells, _GROUPED), ungrouped, cells)


def _exact(column: pa.Array, value: Floats, large: Ints) -> Wholes | None:
    """Whole numbers from 2^53 up: from their digits where they have them, else from the float."""
    exact = np.zeros(len(value), np.uint64)
    fitting = large[value[large] < 2.0**64]
    exact[fitting] = value[fitting]
    if not pa.types.is_floating(column.type):
        large = large[value[large] <= 2.0**64]
        cells = take(column, large)
        try:
            exact[large] = to_numpy(cells.cast(pa.uint64()), np.uint64)
        except pa.ArrowInvalid:
            digits = pc.replace_substring_regex(_respell(cells), r"^\+?0*(\d+)(\.0*)?$", r"\1")
            padded = pc.ascii_lpad(digits, 20, "0")
            fits = to_flags(pc.less_equal(padded, text_array([str(2**64 - 1)])[0]))
            whole = np.flatnonzero(matching(digits, r"^\d+$") & fits)
            exact[large[whole]] = to_numpy(take(digits, whole).cast(pa.uint64()), np.uint64)
    return exact if exact.any() else None


def count_numbers(cells: pa.StringArray) -> tuple[int, int]:
    """How many cells look like numbers, under either decimal mark, and how many like other text."""
    head = _with_point(cells.slice(0, 16), ".")
    if all(cast is not None for _, cast in cast_pieces(head, pa.float64())):
        filled = _with_point(cells, ".")
        if all(cast is not None for _, cast in cast_pieces(filled, pa.float64())):
            return len(filled) - filled.null_count, 0
    spellings, index = distinct(cells)
    spellings, counts = tidy(spellings), np.bincount(index)
    numbers = matching(spellings, _NUMBER_LOOK) & ~matching(spellings, _ADDRESS)
    numbers |= matching(spellings, r"(?i)^[-+]?(nan(\(\w*\))?|inf|infinity)$")
    return int(counts[numbers].sum()), int(counts[~numbers & ~matching(spellings, NO_VALUE)].sum())


class DecimalMark:
    """Works out a file's one decimal mark.

    While cells hold one kind of mark and show it to be decimal, it is. As soon as there is doubt,
    or the other mark appears, every number in the file gets a vote.
    """

    def __init__(
        self,
        stated: str | None,
        point_is_decimal: bool,
        whole_file: Callable[[], Iterable[pa.Array]],
    ) -> None:
        self.mark = stated
        self._settled = stated is not None
        self._point_is_decimal = point_is_decimal
        self._whole_file = whole_file

    def for_cells(self, columns: Sequence[pa.Array]) -> str:
        if not self._settled:
            self._consider([column for column in columns if column.type == pa.string()])
        return self.mark or "."

    def _consider(self, columns: list[pa.StringArray]) -> None:
        data = [text_parts(column)[1] for column in columns]
        marks = [mark for mark in ".," if any(np.count_nonzero(part == ord(mark)) for part in data)]
        if marks in ([], [self.mark]):
            return
        if self.mark is None and len(marks) == 1:
            if marks == ["."] and self._point_is_decimal:
                self.mark = "."
                return
            votes, _ = _vote([pa.concat_arrays(column.slice(0, _SAMPLE) for column in columns)])
            if list(+votes) == marks:
                self.mark = marks[0]
                return
        self._settle()

    def _settle(self) -> None:
        votes, doubtful = _vote(c for c in self._whole_file() if c.type == pa.string())
        winner = "," if votes[","] > votes["."] else "."
        if self._point_is_decimal and not votes[","] and "," not in doubtful:
            doubtful = {}
        if doubtful and votes[","] == votes["."]:
            raise NeedsRuleError(
                f"The mark in {min(doubtful.values())!r} may be a decimal or a thousands mark, and "
                'the file\'s other numbers do not settle it. Set decimal to "." or ",".',
                decimal=".",
            )
        if self.mark not in (None, winner):
            raise NeedsRuleError(
                f'The file begins with "{self.mark}" as its decimal mark, but most of its numbers '
                f'have "{winner}". Set decimal to the right one.',
                decimal=winner,
            )
        self.mark, self._settled = winner, True


def _vote(columns: Iterable[pa.StringArray]) -> tuple[Counter[str], dict[str, str]]:
    """For each mark, the cells that are numbers only under it, and a cell that is under both."""
    votes: Counter[str] = Counter()
    doubtful: dict[str, str] = {}
    for column in columns:
        cells, index = distinct(take(column, np.flatnonzero(matching(column, "[.,]"))))
        if not len(cells):
            continue
        cells, counts = _bare(cells), np.bincount(index)
        either = matching(cells, _EITHER_MARK)
        for mark in ".,":
            fits = matching(as_text(_with_point(cells, mark)), f"{_PLAIN}|{_GROUPED}")
            votes[mark] += int(counts[fits & ~either].sum())
            for at in np.flatnonzero(either & to_flags(pc.match_substring(cells, mark)))[:1]:
                doubtful.setdefault(mark, cells[at].as_py())
    return votes, doubtful
