"""Read `inventory.csv`, as people and spreadsheets save it, into `Plan.inventory`."""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from channel.errors import ConfigError
from channel.plan.model import INVENTORY_KEYS, NUMBER
from channel.plan.values import shown
from channel.spelling import composed, plain_spaces
from channel.units import ALWAYS, from_datetime

_DELIMITERS = ",;\t|"
_TITLE_LINES = 50  # how far down the header may stand


@dataclass(frozen=True)
class _Sheet:
    """The header, and the text below it."""

    file: str
    header_line: int
    delimiter: str
    names: list[str]
    body: str

    def error(self, line: int, problem: str) -> ConfigError:
        return ConfigError(f"{self.file}: line {line}: {problem}")

    def is_blank(self, row: str) -> bool:
        return not row.replace(self.delimiter, "").replace('"', "").strip()

    def rows(self, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
        """Each row that is not blank, with its line. Slow, so only for finding a mistake."""
        reader = csv.reader(io.StringIO(self.body), delimiter=self.delimiter, strict=strict)
        line = self.header_line + 1
        try:
            for cells in reader:
                if any(map(str.strip, cells)):
                    yield line, cells
                line = self.header_line + reader.line_num + 1
        except csv.Error:
            raise self.error(
                line, "a quote opens here and does not close at the end of its cell. Close it."
            ) from None

    def line_of(self, row: int) -> int:
        return next(islice(self.rows(), row, None))[0]


def parse(
    content: str, timezone: str, file: str, numeric: Mapping[str, str] | None = None
) -> pa.Table | None:
    """The inventory, or None if it lists nothing. `file` is for messages.

    `numeric` has the properties that must be numbers, each with the rule that needs it.
    """
    if not content.strip():
        return None
    sheet = _sheet(content.replace("\r\n", "\n").replace("\r", "\n"), file)
    cells = _cells(sheet)
    if not len(cells):
        return None
    resource = composed(plain_spaces(cells["resource"].combine_chunks()))
    if resource.null_count:
        line = sheet.line_of(pc.index(resource.is_null(), True).as_py())
        raise sheet.error(line, "`resource` is empty. Name the resource, or remove the row.")
    valid_from = _valid_from(cells, timezone, sheet)
    order = _order(resource, valid_from, sheet)
    properties = {name: cells[name] for name in cells.column_names if name not in INVENTORY_KEYS}
    users = {name.casefold(): user for name, user in (numeric or {}).items()}
    for name in properties:
        if name.casefold() in users:
            _check_numbers(cells, name, users[name.casefold()], sheet)
    return pa.table({"resource": resource, "valid_from": valid_from} | properties).take(order)


def _sheet(content: str, file: str) -> _Sheet:
    """Find the header: the first line in which a cell says `resource`."""
    lines = content.split("\n", _TITLE_LINES)
    for index, line in enumerate(lines[:_TITLE_LINES]):
        if "resource" not in line.casefold():
            continue
        for delimiter in sorted(_DELIMITERS, key=line.count, reverse=True):
            try:
                header = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            except csv.Error:
                continue
            names = [_column_name(cell) for cell in header]
            if "resource" in names:
                sheet = _Sheet(file, index + 1, delimiter, names, "\n".join(lines[index + 1 :]))
                _check_names(sheet)
                return sheet
    first = next(line for line in map(str.strip, lines) if line)
    raise ConfigError(
        f"{file} has no `resource` column: it begins {shown(first[:80])}. Give the column of "
        "resource names that heading, as in resource,site,role."
    )


def _column_name(cell: str) -> str:
    key = re.sub(r"[ -]", "_", cell.strip().casefold())
    return key if key in INVENTORY_KEYS else cell.strip()


def _check_names(sheet: _Sheet) -> None:
    seen = set()
    for name in filter(None, sheet.names):
        if name.casefold() in seen:
            raise sheet.error(
                sheet.header_line, f"two columns are called {shown(name)}. Rename one of them."
            )
        seen.add(name.casefold())


def _cells(sheet: _Sheet) -> pa.Table:
    """The named columns as trimmed text, null where empty, without the blank rows."""
    positions = [str(position) for position in range(len(sheet.names))]
    data = f"{sheet.body}\n".encode()
    try:
        table = pa.csv.read_csv(
            pa.BufferReader(data),
            pa.csv.ReadOptions(column_names=positions, use_threads=False, block_size=len(data)),
            pa.csv.ParseOptions(
                delimiter=sheet.delimiter,
                newlines_in_values=True,
                invalid_row_handler=lambda row: "skip" if sheet.is_blank(row.text) else "error",
            ),
            pa.csv.ConvertOptions(column_types=dict.fromkeys(positions, pa.string())),
        )
    except pa.ArrowInvalid as error:
        _check_rows(sheet, strict=False)
        raise ConfigError(f"{sheet.file} cannot be read as CSV: {error}") from None
    quoted = '"' in sheet.body
    # Arrow lets an unclosed quote swallow the rows after it.
    if quoted and any(pc.any(pc.match_substring(c, "\n")).as_py() for c in table.columns):
        _check_rows(sheet, strict=True)
    columns = [_trimmed(column, quoted) for column in table.columns]
    filled = np.any([column.is_valid().to_numpy() for column in columns], axis=0)
    named = {name: column for name, column in zip(sheet.names, columns, strict=True) if name}
    return pa.table(named).filter(filled)


def _trimmed(column: pa.ChunkedArray, quoted: bool) -> pa.ChunkedArray:
    if quoted:  # Arrow takes quotes after padding for part of the text
        column = pc.replace_substring_regex(column, r'^\s+"(.*)"\s*$', r"\1")
    column = pc.utf8_trim_whitespace(column)
    return pc.if_else(pc.equal(column, ""), None, column)


def _check_rows(sheet: _Sheet, strict: bool) -> None:
    expected = len(sheet.names)
    for line, cells in sheet.rows(strict):
        if len(cells) != expected:
            mark = shown(sheet.delimiter)
            fix = (
                f"Put quotes around a value that has {mark} in it."
                if len(cells) > expected
                else f"Keep the {mark} of a cell that is empty."
            )
            raise sheet.error(
                line, f"expected {expected} cells as in the header, found {len(cells)}. {fix}"
            )


def _check_numbers(cells: pa.Table, name: str, user: str, sheet: _Sheet) -> None:
    texts = cells[name]
    numbers = pc.if_else(pc.match_substring_regex(texts, NUMBER), texts, None).cast(pa.float64())
    wrong = pc.and_not(texts.is_valid(), pc.is_finite(numbers).fill_null(False))
    if count := pc.sum(wrong).as_py():
        row = pc.index(wrong, True).as_py()
        others = f" The column has {count:,} such cells." if count > 1 else ""
        raise sheet.error(
            sheet.line_of(row),
            f"`{name}` of {shown(cells['resource'][row].as_py())} is {shown(texts[row].as_py())}, "
            f"and {user} needs a number. Write it with no unit or thousands separator, as 1000, "
            f"2.5 or 1e9, or leave the cell empty.{others}",
        )


def _valid_from(cells: pa.Table, timezone: str, sheet: _Sheet) -> pa.TimestampArray:
    kind = pa.timestamp("us", "UTC")
    if "valid_from" not in cells.column_names:
        return pa.nulls(len(cells), kind)
    texts = cells["valid_from"].combine_chunks()
    distinct = texts.dictionary_encode()
    zone = ZoneInfo(timezone)
    instants = []
    for text in distinct.dictionary.to_pylist():
        try:
            moment = datetime.fromisoformat(text.upper())
        except ValueError:
            raise sheet.error(
                sheet.line_of(pc.index(texts, text).as_py()),
                f"`valid_from` is {shown(text)}, which is no ISO date or time. Write it as "
                "2026-03-01 or 2026-03-01T14:30:00+01:00, or leave it empty for always.",
            ) from None
        instants.append(from_datetime(moment if moment.tzinfo else moment.replace(tzinfo=zone)))
    return pa.array(instants, kind).take(distinct.indices)


def _order(resource: pa.StringArray, valid_from: pa.TimestampArray, sheet: _Sheet) -> pa.Array:
    """The rows by resource and time. No two may agree in both."""
    keys = pa.table({"resource": resource, "start": valid_from.cast(pa.int64()).fill_null(ALWAYS)})
    order = pc.sort_indices(keys, [("resource", "ascending"), ("start", "ascending")])
    names, starts = keys.take(order).columns
    repeated = pc.and_(pc.equal(names[1:], names[:-1]), pc.equal(starts[1:], starts[:-1]))
    if pc.any(repeated).as_py():
        at = pc.index(repeated, True).as_py()
        first, second = order[at : at + 2].to_pylist()
        raise sheet.error(
            sheet.line_of(second),
            f"{shown(names[at].as_py())} is on line {sheet.line_of(first)} too. Remove one of "
            "the rows, or give each a different `valid_from`.",
        )
    return order
