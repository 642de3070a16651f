"""A cache of bounded size, which threads may share."""

import threading
from collections import OrderedDict
from typing import Generic, TypeVar

T = TypeVar("T")


class Shelf(Generic[T]):
    """What was put there longest ago goes first."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._items: OrderedDict[object, tuple[T, int]] = OrderedDict()
        self._size = 0

    def put(self, key: object, item: T, size: int, room: int) -> None:
        with self._lock:
            self._size += size - self._items.pop(key, (item, 0))[1]
            self._items[key] = item, size
            while self._size > room:
                self._size -= self._items.popitem(last=False)[1][1]

    def find(self, key: object) -> T | None:
        return self._items.get(key, (None, 0))[0]

    def drop(self, key: object) -> None:
        with self._lock:
            self._size -= self._items.pop(key, (None, 0))[1]

    def clear(self) -> None:
        with self._lock:
            self._items.clear()
            self._size = 0
