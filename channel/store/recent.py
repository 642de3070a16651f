"""The rows of tiles that this process has just written, so that it need not decode them again.

Tiles never change, and each has a random id in its footer, so an entry cannot go stale.
"""

from channel import tuning
from channel.metrics.frame import Frame
from channel.store.shelf import Shelf

# Counted for each entry, which also keeps their number small.
_OVERHEAD = 1 << 18

# The small ones are kept apart, or each batch of readings would push out the state before it.
_small: Shelf[Frame] = Shelf()
_large: Shelf[Frame] = Shelf()


def keep(tile_id: str, frame: Frame) -> None:
    arrays = frame.resource, frame.metric, frame.time, *frame.columns.values()
    size = sum(array.nbytes for array in arrays) + frame.resources.nbytes + _OVERHEAD
    if size < tuning.RECENT_BYTES // 48:
        _small.put(tile_id, frame, size, tuning.RECENT_BYTES // 8)
    else:
        _large.put(tile_id, frame, size, tuning.RECENT_BYTES)


def drop(tile_id: str) -> None:
    _large.drop(tile_id)


def forget() -> None:
    _small.clear()
    _large.clear()


def find(tile_id: str) -> Frame | None:
    frame = _small.find(tile_id)
    return _large.find(tile_id) if frame is None else frame
