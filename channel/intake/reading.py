"""Reading the files that wait, several at a time."""

import threading
from collections.abc import Generator, Sequence
from contextlib import closing, nullcontext

from channel import parallel
from channel.formats import KeyMemo
from channel.intake.arrivals import Arrival, is_being_written, release
from channel.intake.delivery import Delivery, unread
from channel.plan.model import Plan
from channel.spool.commit import Commit, identity

# Raw bytes that each thread may read ahead, so that parsing goes on while a batch is written.
_READ_AHEAD = 128 << 20

# A file with fewer readings is mostly work for the interpreter. Threads that shared such files
# would only take its lock from each other, so they take turns.
_FEW_READINGS = 20_000


def in_order(
    found: Sequence[Arrival], first: int, plan: Plan, horizon: int, memo: KeyMemo, scratch: Commit
) -> Generator[Delivery]:
    """The files, numbered from `first`. One that goes away, is being written, or changes while it
    is being read is left out."""
    turn, were_small = threading.Lock(), False

    def read(job: tuple[int, Arrival]) -> Delivery | None:
        nonlocal were_small
        delivery = unread(job[1], job[0], plan, horizon, memo, scratch)
        with turn if were_small else nullcontext():
            is_whole = _read(delivery)
        were_small = delivery.readings < _FEW_READINGS
        return delivery if is_whole else None

    def weight(job: tuple[int, Arrival]) -> float:
        return min(max(job[1].status.st_size / _READ_AHEAD, 1 / 512), 1)

    with closing(parallel.stream(read, enumerate(found, first), weight)) as deliveries:
        yield from filter(None, deliveries)


def _read(delivery: Delivery) -> bool:
    arrival = delivery.arrival
    try:
        if not is_ready(arrival):
            return False
        delivery.read()
        release(arrival)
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
