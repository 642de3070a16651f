"""When each block's period starts."""

import re
from collections.abc import Sequence
from datetime import tzinfo

import numpy as np

from channel.arrays import Ints
from channel.formats.buffers import text_array
from channel.formats.measurements.batch import Block
from channel.formats.times import TimeReader
from channel.formats.zones import to_instants
from channel.units import DAY, MINUTE, SECOND

_DATE_TIME = re.compile(r"\d{4}-?\d\d-?\d\d[T ]\d[\d:.]*(Z|[-+][\d:]+)?", re.ASCII)
_DURATION = re.compile(
    r"P(?=.*\d)(?:0+Y)?(?:0+M)?(?:(\d{1,5})D)?"
    r"(?:T(?:(\d{1,6})H)?(?:(\d{1,8})M)?(?:(\d{1,9}(?:\.\d+)?)S)?)?",
    re.ASCII,
)
_UNITS = (DAY, 60 * MINUTE, MINUTE, SECOND)


def starts(blocks: Sequence[Block], zone: tzinfo) -> tuple[Ints, list[str]]:
    """For each block the instant, and why there is none or else ""."""
    cells = text_array(block.end if _DATE_TIME.fullmatch(block.end) else "" for block in blocks)
    times, index = TimeReader(None, lambda: [cells]).read(cells)
    first, second = times.micros.copy(), times.micros.copy()
    if (local := times.local & times.valid).any():
        first[local], second[local] = to_instants(times.micros[local], zone)
    instants, faults = np.zeros(len(blocks), np.int64), []
    for number, (block, at) in enumerate(zip(blocks, index.tolist(), strict=True)):
        length, end, fault = _length(block.duration), f"the endTime {block.end[:40]!r}", ""
        if not block.end:
            fault = "its measInfo has no granPeriod with an endTime"
        elif length is None:
            fault = f"the duration {block.duration[:40]!r} is not a fixed length such as PT900S"
        elif not times.valid[at] or first[at] < length:
            fault = f"{end} is not a time from 1970 on, such as 2026-03-02T10:15:00Z"
        elif second[at] < first[at]:
            fault = f"{end} does not exist in {zone}: the clocks skip it. Check the file's timezone"
        elif second[at] > first[at]:
            fault = f"{end} occurs twice in {zone}. Write the time with its offset"
        else:
            instants[number] = first[at] - length
        faults.append(fault)
    return instants, faults


def _length(duration: str) -> int | None:
    found = _DURATION.fullmatch(duration)
    if not found:
        return None
    return sum(round(float(n) * unit) for n, unit in zip(found.groups("0"), _UNITS, strict=True))
