"""Tables as delimited text that is safe to open in a spreadsheet."""

from os import PathLike
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from channel.transport.folder import whole

_BATCH_ROWS = 65_536
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"


def write_csv(table: pa.Table, path: str | PathLike[str], exact_names: bool = False) -> None:
    """The file appears only when it is whole."""
    with whole(Path(path)) as file:
        file.write(heading(table.column_names, ",", exact_names))
        file.write(lines(table, ",", exact_names))


def heading(names: list[str], delimiter: str = ",", exact_names: bool = False) -> bytes:
    cells = _texts(pa.array(names, pa.string()), delimiter, exact_names)
    return (delimiter.join(cells.to_pylist()) + "\n").encode()


def lines(table: pa.Table, delimiter: str = ",", exact_names: bool = False) -> bytes:
    """Unless names are to be exact, text that would run as a formula gets a leading apostrophe."""
    blocks = []
    for batch in filter(len, table.to_batches(_BATCH_ROWS)):
        cells = [_cells(column, delimiter, exact_names).fill_null("") for column in batch.columns]
        rows = pc.binary_join_element_wise(*cells, delimiter)
        block = pc.binary_join(pa.ListArray.from_arrays([0, len(rows)], rows), "\n")
        blocks += [block[0].as_buffer(), b"\n"]
    return b"".join(blocks)


def _cells(column: pa.Array, delimiter: str, exact_names: bool) -> pa.Array:
    kind = column.type
    tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_date
    if any(test(kind) for test in tests):
        return column.cast(pa.string())
    if pa.types.is_timestamp(kind):
        times = column.dictionary_encode()
        text = pc.strftime(times.dictionary, "%Y-%m-%dT%H:%M:%S" + ("%Ez" if kind.tz else ""))
        return pc.replace_substring_regex(text, r"\.0+([+-]|$)", r"\1").take(times.indices)
    try:
        text = column.cast(pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # such as a list, from saved SQL
        text = pa.array([v if v is None else str(v) for v in column.to_pylist()], pa.string())
    names = text.dictionary_encode()
    return _texts(names.dictionary, delimiter, exact_names).take(names.indices)


def _texts(text: pa.Array, delimiter: str, exact_names: bool) -> pa.Array:
    if not exact_names:
        text = pc.replace_substring_regex(text, _FORMULA, r"'\1", max_replacements=-1)
    # A spreadsheet may split at a semicolon or a tab, whatever the delimiter is.
    special = pc.match_substring_regex(text, rf'[",;\t\r\n\x{{{ord(delimiter):x}}}]')
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(special, quoted, text)
