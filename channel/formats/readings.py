"""What every reader gives: the readings in one stretch of a raw file."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from channel.arrays import Floats, Ints, Wholes
from channel.formats.buffers import text_array

REJECTS = pa.schema([("line", pa.int64()), ("text", pa.string()), ("reason", pa.string())])


@dataclass(frozen=True)
class Readings:
    """Good readings in the file's order, with a count or a reason for everything else.

    `resources` and `metrics` hold distinct names in any order; `resource` and `metric` index
    them. A reader hands out the same objects again when a file repeats the previous file's key
    columns, so callers can skip work by identity and must not write to them.
    """

    resources: pa.StringArray
    resource: Ints  # int32
    metrics: pa.StringArray
    metric: Ints  # int32
    time: Ints  # int64 microseconds since the epoch
    value: Floats  # finite
    exact: Wholes | None  # the whole number where it is 2^53 or more, else 0; None if all are 0
    line: Ints  # where each reading stands in the file, from 1
    # The original text of some of `line`. Ask before taking the next chunk.
    texts: Callable[[Ints], pa.StringArray]
    empty: int  # cells with no value
    rejects: pa.Table | None = None  # as REJECTS, a row for each cell or row that is set aside
    suspect: int = 0  # readings that their source marks as doubtful
    counters: tuple[str, ...] = ()  # metrics that the file declares to be counters
    part: int = 0  # in a bundle, the member's number: a later one corrects an earlier one

    def __len__(self) -> int:
        return len(self.time)


def no_readings(empty: int, rejects: pa.Table | None) -> Readings:
    names, index, none = text_array([]), np.empty(0, np.int32), np.empty(0, np.int64)
    return Readings(
        names, index, names, index, none, np.empty(0), None, none, lambda _: names, empty, rejects
    )
