"""An xlsx workbook's sheets that hold tables."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import IO

from python_calamine import CalamineWorkbook, SheetTypeEnum

from channel.errors import RefusedFileError
from channel.formats.archives import Member
from channel.formats.content import damaged
from channel.formats.dispatch import Part
from channel.formats.sheet import Sheet
from channel.formats.tabular import Context, TableReader

# A sheet is held in memory as a full rectangle, at 32 bytes a cell, however few cells are filled.
MAX_SHEET_CELLS = 20_000_000

# Cells that only carry a style close at once, and take no room.
_COLUMN = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]+)\d+["'][^>/]*>""")
_ROW = re.compile(rb"""\sr\s*=\s*["'][A-Za-z]*(\d+)["'][^>/]*>(?!</(?:\w+:)?row)""")
_FROM_1904 = re.compile(rb"""date1904\s*=\s*["'](?:1|true)""")


def sheets(
    file: IO[bytes], members: list[Member], path: str, name: str, context: Context
) -> Iterator[Part]:
    """Where there are several, each one's name joins the file's in naming a resource."""
    day_zero = datetime(1899, 12, 30)
    for member in members:
        with member.open() as stream:
            if member.name == "xl/workbook.xml":
                day_zero = datetime(1904, 1, 1) if _FROM_1904.search(stream.read()) else day_zero
            elif member.name.lower().endswith(".xml"):
                _check_extent(stream, member.name)
    file.seek(0)
    with _guarded():
        book = CalamineWorkbook.from_filelike(file)
        titles = [s.name for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]

    def load(title: str) -> Sheet:
        with _guarded():
            cells = book.get_sheet_by_name(title, load_merged_cells=False)
        return Sheet(cells, context.rule, day_zero)

    # Only one sheet is in memory at a time, so with several each is loaded twice.
    tables = titles if len(titles) == 1 else [t for t in titles if load(t).holds_table()]
    for title in tables or titles[:1]:
        own = replace(context, resource=f"{context.resource}/{title}") if tables[1:] else context
        label = f"{path}/{title}" if path else title or name
        yield Part(label, name, context.rule, partial(TableReader, load(title), own))


def _check_extent(stream: IO[bytes], name: str) -> None:
    rows = columns = 0
    tail = b""
    while block := stream.read(1 << 22):
        text, tail = tail + block, block[-200:]
        for letters in set(_COLUMN.findall(text)):
            places = enumerate(reversed(letters[:8].upper()))
            columns = max(columns, sum((letter - 64) * 26**at for at, letter in places))
        rows = max([rows, *(int(digits[:18]) for digits in set(_ROW.findall(text)))])
        if rows * columns > MAX_SHEET_CELLS:
            raise RefusedFileError(
                f"The sheet {name} spans at least {rows:,} rows and {columns:,} columns, and the "
                f"limit is {MAX_SHEET_CELLS:,} cells. Clear any stray cell, or save it as CSV."
            )


@contextmanager
def _guarded() -> Iterator[None]:
    try:
        yield
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in the library is no `Exception`
        raise damaged("workbook", error) from None
