"""The rows of tiles that this process has just written, so that it need not decode them again.

Tiles never change, and each has a random id in its footer, so an entry cannot go stale.
"""

import threading
from collections import OrderedDict

from channel import tuning
from channel.metrics.frame import Frame

_lock = threading.Lock()
_frames: OrderedDict[str, tuple[Frame, int]] = OrderedDict()


def keep(tile_id: str, frame: Frame) -> None:
    arrays = frame.resource, frame.metric, frame.time, *frame.columns.values()
    size = sum(array.nbytes for array in arrays) + frame.resources.nbytes + _OVERHEAD
    with _lock:
        _frames[tile_id] = frame, size
        excess = sum(size for _, size in _frames.values()) - tuning.RECENT_BYTES
        while excess > 0:
            excess -= _frames.popitem(last=False)[1][1]


def forget() -> None:
    with _lock:
        _frames.clear()


def find(tile_id: str) -> Frame | None:
    entry = _frames.get(tile_id)
    return entry[0] if entry else None


# Counted for each entry, which also keeps their number small.
_OVERHEAD = 1 << 18
