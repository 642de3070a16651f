"""The connection to a Dask scheduler."""

import logging
import pickle
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Collection, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial, wraps
from typing import Any, TypeVar
from uuid import uuid4

from channel import memory, parallel
from channel.errors import ChannelError, ConfigError, missing_extra
from channel.spool.commit import ConflictError

T = TypeVar("T")
R = TypeVar("R")

_PATIENCE = 20  # seconds, for the scheduler to answer and for a worker to join
# Dask spends about a fifth of a slice's time on each task.
_BUNDLE = 5
_AGAIN = "Nothing is lost: run again when the cluster is back, or without --scheduler."
_LOST = f"The Dask scheduler went away or cancelled a task. {_AGAIN}"


class Makers:
    """Which worker has made each batch, for as long as it is worth waiting for."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[str, float]] = {}  # replaced, never changed

    def note(self, batch: int, worker: str, seconds: float) -> None:
        current = {other: entry for other, entry in self._known.items() if self.of(other)}
        self._known = current | {batch: (worker, time.monotonic() + seconds)}

    def of(self, batch: int) -> str | None:
        worker, until = self._known.get(batch, ("", 0))
        return worker if time.monotonic() < until else None


class Cluster:
    """Every task either only writes files aside, or is a whole step under its stage's lock. So one
    that runs again does no harm, even while its first run is still going."""

    def __init__(self, connect: Callable[[], Any]) -> None:
        self._connect, self._client = connect, connect()
        self._connecting = threading.Lock()
        self._news = threading.Condition()
        self.finished = 0  # tasks
        self._deserted: float | None = None  # since when there has been no worker
        self.makers = Makers()

    def threads(self) -> Counter[str]:
        """How many each worker has. It is an error to have had no workers for long."""
        with self._scheduler() as client:
            threads = Counter(client.nthreads())
        since = self._deserted = None if threads else self._deserted or time.monotonic()
        if since and time.monotonic() - since > _PATIENCE:
            raise ChannelError(f"The Dask scheduler has lost all its workers. {_AGAIN}")
        return threads

    def submit(
        self, work: Callable[[T], R], item: T, worker: str | None = None, urgent: bool = False
    ) -> "Future[R]":
        """The task goes to another worker if the one that is named is lost."""
        import cloudpickle

        # Sealed, so that the scheduler needs none of our code.
        sealed = cloudpickle.dumps(partial(_task, work, item))
        with self._scheduler() as client:
            future: Future[R] = client.submit(
                lambda task: pickle.loads(task)(),
                sealed,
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

    def result(self, future: "Future[R]") -> R:
        from distributed import KilledWorker
        from distributed.comm.core import CommClosedError

        finished = self.finished
        while not future.done():
            if not self.wait(finished, 1):
                self.threads()
            finished = self.finished
        self._deserted = None
        try:
            return future.result()
        except KilledWorker as error:
            raise ChannelError(
                "A task has lost its worker again and again. Nothing is lost: give the workers "
                "more memory, or run without --scheduler, which finds and sets aside a file that "
                "kills them."
            ) from error
        except Exception as error:
            is_cut_off = future.client.status != "running"  # type: ignore[attr-defined]
            if is_cut_off or isinstance(error, CancelledError | CommClosedError):
                raise ChannelError(_LOST) from error
            raise

    def stream(self, work: Callable[[T], R], items: Iterable[T]) -> Generator[R]:
        """Results in order, with a few more tasks in hand than the workers have threads."""
        width = self.threads().total() + 1
        ahead: deque[Future[R]] = deque()
        try:
            for item in items:
                ahead.append(self.submit(work, item))
                if len(ahead) > width:
                    yield self.result(ahead.popleft())
            while ahead:
                yield self.result(ahead.popleft())
        finally:
            self.cancel(ahead)

    def collect(self, work: Callable[[T], list[R]], items: Iterable[T]) -> list[R]:
        """Several items go in one task, but fewer near the end, so that workers finish together."""
        left, bundles, threads = deque(items), [], self.threads().total() or 1
        while left:
            size = min(-(-len(left) // (threads + 1)), _BUNDLE)
            bundles.append([left.popleft() for _ in range(size)])

        @wraps(work)
        def of_all(bundle: list[T]) -> list[R]:
            return [result for item in bundle for result in work(item)]

        return [result for results in self.stream(of_all, bundles) for result in results]

    def cancel(self, futures: Collection["Future[Any]"]) -> None:
        for future in futures:
            with suppress(Exception):  # a scheduler that has gone has nothing to cancel
                if not future.done():
                    future.cancel()

    def close(self) -> None:
        self._client.close()

    @contextmanager
    def _scheduler(self) -> Iterator[Any]:
        """A component that watches outlives its scheduler, and goes on when that is back."""
        with self._connecting:
            if self._client.status != "running":
                self._client.close()
                self._client = self._connect()
        try:
            yield self._client
        except Exception as error:
            raise ChannelError(_LOST) from error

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
    except RecursionError as error:
        # Dask cannot send so long a traceback, and would leave the task pending for ever.
        raise error.with_traceback(None) from None


@contextmanager
def connected(address: str, home: str) -> Iterator[None]:
    """While this lasts, `parallel.scatter` and the stages use the cluster at an address."""
    with closing(Cluster(partial(_client, address, home))) as cluster:
        parallel.cluster = cluster
        try:
            yield
        finally:
            parallel.cluster = None


def _client(address: str, home: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise ConfigError(missing_extra("--scheduler", "cluster", error)) from None
    # It would print tracebacks for a lost scheduler, which is reported here in a sentence.
    for name in ("distributed", "distributed.client"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=_PATIENCE, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise ChannelError(f"There is no Dask scheduler at {address}: {error}") from None
    with ExitStack() as unless_fit:
        unless_fit.callback(client.close)
        try:
            client.wait_for_workers(1, timeout=_PATIENCE)
        except TimeoutError:
            raise ChannelError(f"The scheduler at {address} has no workers.") from None
        if blind := [worker for worker, sees in client.run(_sees, home).items() if not sees]:
            raise ChannelError(
                f"Every worker must see the home at {home}. These do not: {', '.join(blind)}"
            )
        unless_fit.pop_all()
    return client


def _sees(home: str) -> bool:
    import os

    return os.path.isdir(home)
