"""Tables and sizes for a terminal."""

from datetime import datetime
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    import pyarrow as pa


def text_table(table: "pa.Table") -> str:
    """Aligned columns, with numbers to the right."""
    import pyarrow as pa

    columns = []
    for name, column in zip(table.column_names, table.columns, strict=True):
        tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal
        cells = [printable(name), *map(_cell, column.to_pylist())]
        width = max(map(len, cells))
        align = str.rjust if any(test(column.type) for test in tests) else str.ljust
        columns.append([align(cells[0], width), "-" * width, *(align(c, width) for c in cells[1:])])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def printable(text: str) -> str:
    """Text whose control characters cannot act on the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def tell(message: str, prefix: str = "") -> None:
    """Print lines on standard error."""
    click.echo(prefix + "\n".join(map(printable, message.split("\n"))), err=True)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if 1e9 <= abs(value) < 1e20 else f"{value:.10g}"
    if isinstance(value, datetime):
        return value.isoformat(" ")
    return "" if value is None else printable(str(value))
