"""The rows of tiles that this process has just written, so that it need not decode them again.

Tiles never change, and each has a random id in its footer, so an entry cannot go stale.
"""

import threading
from collections import OrderedDict

from channel import tuning
from channel.metrics.frame import Frame

# Counted for each entry, which also keeps their number small.
_OVERHEAD = 1 << 18

_lock = threading.Lock()
# The small ones are kept apart, or each batch of readings would push out the state before it.
_frames: dict[bool, OrderedDict[str, tuple[Frame, int]]] = {
    True: OrderedDict(),
    False: OrderedDict(),
}


def keep(tile_id: str, frame: Frame) -> None:
    arrays = frame.resource, frame.metric, frame.time, *frame.columns.values()
    size = sum(array.nbytes for array in arrays) + frame.resources.nbytes + _OVERHEAD
    is_small = size < tuning.RECENT_BYTES // 48
    with _lock:
        frames = _frames[is_small]
        frames[tile_id] = frame, size
        room = tuning.RECENT_BYTES // (8 if is_small else 1)
        excess = sum(size for _, size in frames.values()) - room
        while excess > 0:
            excess -= frames.popitem(last=False)[1][1]


def drop(tile_id: str) -> None:
    with _lock:
        _frames[False].pop(tile_id, None)


def forget() -> None:
    with _lock:
        for frames in _frames.values():
            frames.clear()


def find(tile_id: str) -> Frame | None:
    entry = _frames[True].get(tile_id) or _frames[False].get(tile_id)
    return entry[0] if entry else None
