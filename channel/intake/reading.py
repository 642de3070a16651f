"""Reading the files that wait, several at a time."""

import threading
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, nullcontext
from itertools import chain, groupby, islice

from channel import memory, parallel
from channel.formats import KeyMemo, joining
from channel.intake.arrivals import Arrival, is_being_written
from channel.intake.delivery import Delivery, unread
from channel.plan.model import Plan
from channel.spool.commit import Commit, identity

_Job = list[tuple[int, Arrival]]  # files, with their numbers

# What each thread may read ahead, so that parsing goes on while a batch is written.
_BYTES_AHEAD, _FILES_AHEAD = 128 << 20, 512

# Small files go to a thread together, and are read as one where they can be. A try that fails
# adds to their cost, so this many jobs pass before the next.
_JOBS_BETWEEN_TRIES = 8

# A file with fewer readings is mostly work for the interpreter. Threads that shared such files
# would only take its lock from each other, so they take turns.
_FEW_READINGS = 20_000


def in_order(
    found: Sequence[Arrival], first: int, plan: Plan, horizon: int, memo: KeyMemo, scratch: Commit
) -> Generator[Delivery]:
    """The files, numbered from `first`. One that goes away, is being written, or changes while it
    is being read is left out."""
    turn, were_few, until_try = threading.Lock(), False, 0

    def read(job: _Job) -> list[Delivery]:
        nonlocal were_few, until_try
        deliveries = [unread(one, number, plan, horizon, memo, scratch) for number, one in job]
        with turn if were_few else nullcontext():
            tries = len(job) > 1 and until_try <= 0
            whole = _read_all(deliveries, tries)
        alone = sum(not one.raw.was_joined for one in deliveries)
        were_few = sum(one.readings for one in whole) < _FEW_READINGS * max(alone, 1)
        until_try = _JOBS_BETWEEN_TRIES if tries and alone == len(job) else until_try - 1
        return whole

    with closing(parallel.stream(read, _jobs(found, first), _weight)) as results:
        yield from chain.from_iterable(results)


def _jobs(found: Sequence[Arrival], first: int) -> Iterator[_Job]:
    for are_small, files in groupby(enumerate(found, first), lambda file: _is_small(file[1])):
        while job := list(islice(files, joining.MOST_FILES if are_small else 1)):
            yield job


def _is_small(arrival: Arrival) -> bool:
    return arrival.status.st_size <= joining.MOST_BYTES


def _weight(job: _Job) -> float:
    size = sum(one.status.st_size for _, one in job)
    return min(max(size / _BYTES_AHEAD, len(job) / _FILES_AHEAD), 1)


def _read_all(deliveries: Sequence[Delivery], as_one: bool) -> list[Delivery]:
    by_file = {one.raw: one for one in deliveries}
    ready = (one.raw for one in deliveries if is_ready(one.arrival))
    files = joining.read_ahead(ready) if as_one else ready
    whole = {file for file in files if _read(by_file[file])}
    return [one for one in deliveries if one.raw in whole]


def _read(delivery: Delivery) -> bool:
    arrival = delivery.arrival
    try:
        delivery.read()
        if not _is_small(arrival):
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
