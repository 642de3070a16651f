"""Threads for array work, which releases the interpreter's lock."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

# Each thread holds a slice, so more than this would cost memory that the disk cannot repay.
_MOST_THREADS = 8


def threads() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_THREADS)


def stream(
    work: Callable[[T], R], items: Iterable[T], weight: Callable[[T], float] = lambda _: 1.0
) -> Generator[R]:
    """Results in order, worked out ahead while the weights in hand are within the thread count."""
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
    if len(items) < 2:
        return [work(item) for item in items]
    with ThreadPoolExecutor(threads()) as pool:
        return list(pool.map(work, items))
