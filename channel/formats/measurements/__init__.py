"""3GPP performance measurement files: the XML of TS 32.435 and TS 28.532."""

import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from channel.formats.measurements.reading import MeasurementReader
    from channel.formats.tabular import Context

FORMATS = ("3gpp",)
# A first tag must look like one, so that a table headed "<time>,<value>" or a syslog line is not.
_XML = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*<(?:\?[A-Za-z]|!--|!DOCTYPE"
    rb"|[A-Za-z_][\w.:-]*(?:\s+[\w.:-]+\s*=|\s*/>|\s*>(?:\s*<|[^<>,;|\t\n]*</)))"
    rb"|\xff\xfe<\0\?\0|\xfe\xff\0<\0\?"
)


def recognise(start: bytes, name: str) -> str | None:
    """Claims any XML, so that XML of another kind is refused as such."""
    return "3gpp" if _XML.match(start) else None


def reader(
    format: str, blocks: Callable[[], Iterator[bytes]], context: "Context"
) -> "MeasurementReader":
    from channel.formats.measurements.reading import MeasurementReader

    return MeasurementReader(blocks, context)
