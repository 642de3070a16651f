"""Work shared out: over threads, since array work releases the interpreter's lock, or a cluster."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain
from typing import Protocol, TypeVar

T = TypeVar("T")
R = TypeVar("R")

# Each thread holds a slice, so more than this would cost memory that the disk cannot repay.
_MOST_THREADS = 8


class Cluster(Protocol):
    def stream(self, work: Callable[[T], R], items: Iterable[T]) -> Generator[R]: ...

    def collect(self, work: Callable[[T], list[R]], items: Iterable[T]) -> list[R]: ...


cluster: Cluster | None = None  # set while a command is connected to one
_one_thread = threading.local()


@contextmanager
def one_thread() -> Iterator[None]:
    """Meanwhile, whatever this thread asks for here it does itself."""
    _one_thread.on = True
    try:
        yield
    finally:
        del _one_thread.on


def scatter(work: Callable[[T], R], items: Iterable[T]) -> Generator[R]:
    """Results in order, from the cluster if there is one. The work must change nothing in memory,
    and nothing on disk but new files aside, since it may be done elsewhere and more than once."""
    return cluster.stream(work, items) if cluster else stream(work, items)


def collect(work: Callable[[T], list[R]], items: Iterable[T]) -> list[R]:
    """As `scatter`, for results that are short lists: all of them, joined."""
    return cluster.collect(work, items) if cluster else [*chain.from_iterable(stream(work, items))]


def threads() -> int:
    if hasattr(_one_thread, "on"):
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_THREADS)


def stream(
    work: Callable[[T], R], items: Iterable[T], weight: Callable[[T], float] = lambda _: 1.0
) -> Generator[R]:
    """Results in order, worked out ahead while the weights in hand are within the thread count."""
    if hasattr(_one_thread, "on"):
        yield from map(work, items)
        return
    ahead: deque[tuple[Future[R], float]] = deque()
    width = threads()
    held = 0.0
    pool = ThreadPoolExecutor(width)
    try:
        for item in items:
            ahead.append((pool.submit(work, item), weight(item)))
            held += ahead[-1][1]
            while held > width:
                future, share = ahead.popleft()
                held -= share
                yield future.result()
        while ahead:
            yield ahead.popleft()[0].result()
    finally:
        pool.shutdown(cancel_futures=True)


def each(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Every result, in order. A single item is worked on the calling thread."""
    items = list(items)
    if len(items) < 2 or threads() == 1:
        return [work(item) for item in items]
    with ThreadPoolExecutor(threads()) as pool:
        return list(pool.map(work, items))


def ahead(items: Iterable[T], depth: int = 1) -> Generator[T]:
    """The items, made on another thread, up to `depth` of them before the caller asks."""
    if threads() == 1:
        yield from items
        return
    source = ([item] for item in items)
    pool = ThreadPoolExecutor(1)
    try:
        coming = deque(pool.submit(next, source, None) for _ in range(depth))
        while made := coming.popleft().result():
            coming.append(pool.submit(next, source, None))
            yield made[0]
    finally:
        pool.shutdown(cancel_futures=True)
