"""Formats with a record on each line: JSON Lines, Influx, Prometheus, Graphite and logs."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from channel.formats.linewise.recognition import recognise

if TYPE_CHECKING:
    from channel.formats.linewise.points import PointReader
    from channel.formats.tabular import Context, TableReader

__all__ = ["FORMATS", "reader", "recognise"]

FORMATS = ("jsonl", "influx", "prometheus", "graphite", "pattern")


def reader(
    format: str, blocks: Callable[[], Iterator[bytes]], context: "Context"
) -> "PointReader | TableReader":
    from channel.formats.linewise.readers import open_reader  # which a table never needs

    return open_reader(format, blocks, context)
