"""Reading the files that wait, several at a time."""

import threading
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, nullcontext
from itertools import chain, groupby, islice

from channel import memory, parallel
from channel.formats import KeyMemo
from channel.intake.arrivals import Arrival, is_being_written
from channel.intake.delivery import Delivery, unread
from channel.plan.model import Plan
from channel.spool.commit import Commit, identity

_Job = list[tuple[int, Arrival]]  # files, with their numbers

# What each thread may read ahead, so that parsing goes on while a batch is written.
_BYTES_AHEAD, _FILES_AHEAD = 128 << 20, 512

# Handing a small file to another thread costs a good part of reading it, so several go together.
_SMALL_BYTES, _TOGETHER = 512 << 10, 16

# A file with fewer readings is mostly work for the interpreter. Threads that shared such files
# would only take its lock from each other, so they take turns.
_FEW_READINGS = 20_000


def in_order(
    found: Sequence[Arrival], first: int, plan: Plan, horizon: int, memo: KeyMemo, scratch: Commit
) -> Generator[Delivery]:
    """The files, numbered from `first`. One that goes away, is being written, or changes while it
    is being read is left out."""
    turn, were_few = threading.Lock(), False

    def read(job: _Job) -> list[Delivery]:
        nonlocal were_few
        deliveries = [unread(one, number, plan, horizon, memo, scratch) for number, one in job]
        with turn if were_few else nullcontext():
            whole = list(filter(_read, deliveries))
        were_few = sum(one.readings for one in whole) < _FEW_READINGS * len(job)
        return whole

    with closing(parallel.stream(read, _jobs(found, first), _weight)) as results:
        yield from chain.from_iterable(results)


def _jobs(found: Sequence[Arrival], first: int) -> Iterator[_Job]:
    numbered = enumerate(found, first)
    for are_small, files in groupby(numbered, lambda file: file[1].status.st_size < _SMALL_BYTES):
        while job := list(islice(files, _TOGETHER if are_small else 1)):
            yield job


def _weight(job: _Job) -> float:
    size = sum(one.status.st_size for _, one in job)
    return min(max(size / _BYTES_AHEAD, len(job) / _FILES_AHEAD), 1)


def _read(delivery: Delivery) -> bool:
    arrival = delivery.arrival
    try:
        if not is_ready(arrival):
            return False
        delivery.read()
        if arrival.status.st_size >= _SMALL_BYTES:
            memory.uncache(arrival.path)
        return identity(arrival.path.stat()) == identity(arrival.status)
    except FileNotFoundError:
        return False


def is_ready(arrival: Arrival) -> bool:
    try:
        return not is_being_written(arrival)
    except PermissionError:
        return True  # to be refused
    except FileNotFoundError:
        return False
