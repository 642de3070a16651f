"""A Parquet file as a table. A row's number, from 1, stands for its line."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from channel.arrays import Ints
from channel.errors import RefusedFileError
from channel.formats.buffers import as_text, join, take
from channel.formats.content import Content, damaged
from channel.formats.table import MAX_CELLS, Header, Rows


class Parquet:
    point_is_decimal = True

    def __init__(self, content: Content) -> None:
        self._content = content
        self.facts = {"format": "parquet"}

    def __iter__(self) -> Iterator[Rows]:
        try:
            with (
                self._content.seekable() as path,
                pq.ParquetFile(
                    path, buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True
                ) as file,
            ):
                yield from self._read(file)
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise damaged("Parquet file", error) from None

    def _read(self, file: pq.ParquetFile) -> Iterator[Rows]:
        fields = list(file.schema_arrow)
        if nested := [field.name for field in fields if pa.types.is_nested(field.type)]:
            raise RefusedFileError(
                f"The column {nested[0]!r} holds lists or records. Save the table with one plain "
                "value in each cell."
            )
        # pandas gives an index with no name this one.
        names = tuple("" if f.name == "__index_level_0__" else f.name.strip() for f in fields)
        dated = next((at for at, f in enumerate(fields) if pa.types.is_timestamp(f.type)), None)
        header, line = Header(names, dated), 1
        size = max(MAX_CELLS // max(len(names), 1), 1)
        for batch in file.iter_batches(size, use_threads=False):
            columns = [_plain(column) for column in batch.columns]
            lines = np.arange(line, line + len(batch))
            yield Rows(header, columns, lines, partial(_texts, columns, line))
            line += len(batch)


def _plain(column: pa.Array) -> pa.Array:
    """The column as numbers, timestamps or checked text."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    kind = column.type
    if pa.types.is_timestamp(kind) and kind.tz:
        return column.view(pa.timestamp(kind.unit, "UTC"))
    if pa.types.is_boolean(kind):
        return column.cast(pa.uint8())
    if pa.types.is_duration(kind):
        return column.view(pa.int64())
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_timestamp(kind):
        return column
    if pa.types.is_decimal(kind) and kind.scale:
        # Through text, which gives the nearest float.
        return column.cast(pa.string()).cast(pa.float64())
    text = as_text(column)
    text.validate(full=True)
    return text


def _texts(columns: list[pa.Array], first: int, lines: Ints) -> pa.StringArray:
    return join(*(as_text(take(column, lines - first)) for column in columns), separator=",")
