"""A report as one HTML page, with no scripts and nothing to fetch."""

from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from html import escape
from zoneinfo import ZoneInfo

import pyarrow as pa

from channel.schedules.edition import Edition, Part

MOST_ROWS = 1000

_STYLE = """
body { font: 14px/1.45 system-ui, sans-serif; color: #1c2430; background: #fff;
  max-width: 1040px; margin: 28px auto; padding: 0 20px; overflow-wrap: break-word }
h1 { font-size: 24px; margin: 0 }
h2 { font-size: 17px; margin: 30px 0 8px }
p { color: #5a6472; margin: 4px 0 }
.note { color: #6b4200; background: #fff3d6; padding: 8px 12px; margin-top: 12px }
.rows { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: 5px 8px; text-align: left; border-bottom: 1px solid #e3e6ea }
th { background: #f2f4f7 }
.number { text-align: right; white-space: nowrap }
.time { white-space: nowrap }
img { max-width: 100% }
"""


def page(edition: Edition, source: Callable[[bytes], str]) -> str:
    """`source` gives the address of a PNG image."""
    title, zone = escape(edition.title), ZoneInfo(edition.zone)
    lines = [
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{title}: {edition.period}</title><style>{_STYLE}</style></head><body>",
        f"<h1>{title}</h1><p>{edition.period}, {escape(edition.zone)}</p>",
    ]
    if edition.note:
        lines.append(f'<p class="note">{escape(edition.note)}</p>')
    for part in edition.parts:
        lines.append(f"<h2>{escape(part.title)}</h2>")
        if part.why_empty:
            lines.append(f"<p>{escape(part.why_empty)}</p>")
        if part.image:
            lines.append(f'<img alt="{escape(part.title)}" src="{source(part.image)}">')
        elif len(part.rows):
            lines += _table(part, zone)
    return "\n".join([*lines, "</body></html>\n"])


def _table(part: Part, zone: ZoneInfo) -> list[str]:
    rows = part.rows[:MOST_ROWS]
    styles = [_style(kind) for kind in rows.schema.types]

    def line(tag: str, cells: list[str]) -> str:
        pairs = zip(styles, map(escape, cells), strict=True)
        return "<tr>" + "".join(f"<{tag}{style}>{cell}</{tag}>" for style, cell in pairs) + "</tr>"

    columns = ([_text(value, zone) for value in column.to_pylist()] for column in rows.columns)
    lines = ['<div class="rows"><table>', line("th", rows.column_names)]
    lines += [line("td", list(cells)) for cells in zip(*columns, strict=True)]
    lines.append("</table></div>")
    if len(part.rows) > MOST_ROWS:
        lines.append(
            f"<p>The first {MOST_ROWS:,} of {len(part.rows):,} rows. CSV has them all.</p>"
        )
    return lines


def _style(kind: pa.DataType) -> str:
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return ' class="number"'
    return ' class="time"' if pa.types.is_temporal(kind) else ""


def _text(value: object, zone: ZoneInfo) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float) and abs(value) < 1:
        return f"{value:.3g}" if 0 < abs(value) < 0.1 else f"{value:.3f}"
    if isinstance(value, float):
        return f"{value:,.2f}"
    if isinstance(value, int | Decimal):
        return f"{value:,}"
    if isinstance(value, datetime):
        local = value.astimezone(zone) if value.tzinfo else value
        return f"{local:%Y-%m-%d %H:%M:%S}".removesuffix(":00")
    return str(value)
