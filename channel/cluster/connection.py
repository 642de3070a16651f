"""The connection to a Dask scheduler."""

import pickle
import threading
from collections import Counter, deque
from collections.abc import Callable, Collection, Generator, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar
from uuid import uuid4

from channel import memory, parallel
from channel.errors import ChannelError, ConfigError, missing_extra
from channel.spool.commit import ConflictError

T = TypeVar("T")
R = TypeVar("R")

_PATIENCE = 20  # seconds, for the scheduler to answer and for a first worker to join


class Cluster:
    """Every task either only writes files aside, or is a whole step under its stage's lock. So one
    that runs again does no harm, even while its first run is still going."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._news = threading.Condition()
        self.finished = 0  # tasks
        # By batch, the worker that made it and still has its rows in memory.
        self.makers: dict[int, str] = {}

    def threads(self) -> Counter[str]:
        """How many each worker has."""
        return Counter(self._client.nthreads())

    def submit(
        self, work: Callable[[T], R], item: T, worker: str | None = None, urgent: bool = False
    ) -> "Future[R]":
        """The task goes to another worker if the one that is named is lost."""
        import cloudpickle

        future: Future[R] = self._client.submit(
            # Sealed, so that the scheduler needs none of our code.
            lambda sealed: pickle.loads(sealed)(),
            cloudpickle.dumps(partial(_task, work, item)),
            key=f"{getattr(work, 'func', work).__name__.strip('_')}-{uuid4().hex}",
            priority=int(urgent),
            workers=worker,
            allow_other_workers=bool(worker),
        )
        future.add_done_callback(self._note)
        return future

    def wait(self, finished: int, seconds: float) -> bool:
        """Whether more tasks than that have finished within the time."""
        with self._news:
            return self._news.wait_for(lambda: self.finished > finished, seconds)

    def stream(self, work: Callable[[T], R], items: Iterable[T]) -> Generator[R]:
        """Results in order, with a few more tasks in hand than the workers have threads."""
        width = self.threads().total() + 1
        ahead: deque[Future[R]] = deque()
        try:
            for item in items:
                ahead.append(self.submit(work, item))
                if len(ahead) > width:
                    yield result(ahead.popleft())
            while ahead:
                yield result(ahead.popleft())
        finally:
            self.cancel(ahead)

    def cancel(self, futures: Collection["Future[Any]"]) -> None:
        if futures:
            self._client.cancel(list(futures))

    def _note(self, _: object) -> None:
        with self._news:
            self.finished += 1
            self._news.notify_all()


def _task(work: Callable[[T], R], item: T) -> R:
    memory.reuse()
    try:
        # The worker's own threads are the parallelism, and each may hold one slice.
        with parallel.one_thread():
            return work(item)
    except FileNotFoundError as error:
        if str(error.filename or error).find(".parquet") < 0:
            raise
        raise ConflictError from error  # another stage has replaced a tile meanwhile


def result(future: "Future[R]") -> R:
    from distributed import KilledWorker

    try:
        return future.result()
    except KilledWorker as error:
        raise ChannelError(
            "A task has lost its worker again and again. Nothing is lost: give the workers more "
            "memory, or run without --scheduler, which finds and sets aside a file that kills them."
        ) from error


@contextmanager
def connected(address: str, home: str) -> Iterator[None]:
    """While this lasts, `parallel.scatter` and the stages use the cluster at an address."""
    try:
        from distributed import Client
    except ImportError as error:
        raise ConfigError(missing_extra("--scheduler", "cluster", error)) from None
    try:
        client = Client(address, timeout=_PATIENCE, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise ChannelError(f"There is no Dask scheduler at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_PATIENCE)
        except TimeoutError:
            raise ChannelError(f"The scheduler at {address} has no workers.") from None
        if blind := [worker for worker, sees in client.run(_sees, home).items() if not sees]:
            raise ChannelError(
                f"Every worker must see the home at {home}. These do not: {', '.join(blind)}"
            )
        parallel.cluster = Cluster(client)
        try:
            yield
        finally:
            parallel.cluster = None


def _sees(home: str) -> bool:
    import os

    return os.path.isdir(home)
