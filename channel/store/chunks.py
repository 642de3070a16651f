"""Decoding a row group's columns, except those with the very bytes of one decoded lately.

With regular polls, a file's row groups have the same times and metrics, and a day's files have the
same resources. Such chunks are tiny on disk, yet take as long to decode as the values do.
"""

from collections.abc import Sequence
from functools import cached_property

import pyarrow as pa
import pyarrow.parquet as pq

from channel import tuning
from channel.store.shelf import Shelf

# A chunk is taken to be a pattern, which may come again, if each byte holds this many rows.
_ROWS_A_BYTE = 4

_decoded: Shelf[pa.Array] = Shelf()


class Chunks:
    """Some columns of one file. Those that are `coded` come as dictionaries."""

    def __init__(
        self,
        source: pa.NativeFile,
        metadata: pq.FileMetaData,
        is_sealed: bool,
        names: Sequence[str],
        coded: Sequence[str],
    ) -> None:
        self._source, self._metadata, self._reader = source, metadata, pq.ParquetReader()
        self._reader.open(
            source, metadata=metadata, read_dictionary=coded, page_checksum_verification=True
        )
        self._is_sealed = is_sealed
        self._places = {name: self._reader.column_name_idx(name) for name in names}

    def of(self, group: int) -> dict[str, pa.Array]:
        keys = self._keys(self._metadata.row_group(group))
        found: dict[str, pa.Array] = {name: _decoded.find(key) for name, key in keys.items()}
        if missing := [name for name in self._places if found.get(name) is None]:
            places = [self._places[name] for name in missing]
            rows = self._reader.read_row_group(group, column_indices=places, use_threads=False)
            for name, column in zip(missing, rows.columns, strict=True):
                found[name] = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        for name, key in keys.items():
            _decoded.put(key, found[name], found[name].get_total_buffer_size(), tuning.CHUNK_BYTES)
        return found

    def _keys(self, group: pq.RowGroupMetaData) -> dict[str, object]:
        """For each chunk that is worth keeping: its type, rows and bytes, which show its codec."""
        # Arrow aborts the process if asked about a damaged chunk, which only a seal rules out.
        if not self._is_sealed or group.num_rows < tuning.MATRIX_ROWS:
            return {}
        keys: dict[str, object] = {}
        for name, place in self._places.items():
            chunk = group.column(place)
            if chunk.total_compressed_size * _ROWS_A_BYTE <= group.num_rows:
                start = chunk.dictionary_page_offset or chunk.data_page_offset
                stored = self._source.read_at(chunk.total_compressed_size, start)
                keys[name] = self._schema.field(name), group.num_rows, stored
        return keys

    @cached_property
    def _schema(self) -> pa.Schema:
        return self._reader.schema_arrow
