"""The reader of each line format."""

from collections.abc import Callable, Iterator

import pyarrow as pa

from channel.arrays import Ints
from channel.formats.linewise.graphite import GraphiteReader
from channel.formats.linewise.influx import InfluxReader
from channel.formats.linewise.json_lines import JsonLines
from channel.formats.linewise.pattern import Matches
from channel.formats.linewise.points import PointReader
from channel.formats.linewise.prometheus import PrometheusReader
from channel.formats.linewise.text import Text
from channel.formats.table import Table
from channel.formats.tabular import Context, TableReader

# The bytes that are worked on at once. A field may take as few as four, which bounds a chunk.
STRETCH_BYTES = 4 << 20

_POINT_READERS: dict[str, Callable[[Text, Context], PointReader]] = {
    "influx": InfluxReader,
    "prometheus": PrometheusReader,
    "graphite": GraphiteReader,
}


class _LineTableReader(TableReader):
    """A table with a row on each line, whose text is found without parsing it."""

    def __init__(self, table: Table, text: Text, context: Context) -> None:
        super().__init__(table, context)
        self._text = text

    def texts(self, lines: Ints) -> pa.StringArray:
        return self._text.texts(lines)


def open_reader(
    format: str, blocks: Callable[[], Iterator[bytes]], context: Context
) -> PointReader | TableReader:
    text = Text(blocks, context.rule.encoding, STRETCH_BYTES)
    if format in _POINT_READERS:
        return _POINT_READERS[format](text, context)
    table = JsonLines(text) if format == "jsonl" else Matches(text, context.rule.pattern)
    return _LineTableReader(table, text, context)
