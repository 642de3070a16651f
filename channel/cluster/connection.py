"""The connection to a Dask scheduler."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from channel import memory, parallel
from channel.errors import ChannelError, ConfigError
from channel.spool.commit import ConflictError

T = TypeVar("T")
R = TypeVar("R")

_PATIENCE = 20  # seconds, for the scheduler to answer and for a first worker to join


class Cluster:
    """Every task either only writes files aside, or is a whole step under its stage's lock. So one
    that runs again does no harm, even while its first run is still going."""

    def __init__(self, client: Any) -> None:
        self._client = client

    def stream(
        self, work: Callable[[T], R], items: Iterable[T], urgent: bool = False
    ) -> Generator[R]:
        """Results in order, with a few more tasks in hand than the workers have threads."""
        width = sum(self._client.nthreads().values()) + 1
        ahead: deque[Any] = deque()
        try:
            for item in items:
                task = _Task(work, item)
                ahead.append(self._client.submit(task, pure=False, priority=int(urgent)))
                if len(ahead) > width:
                    yield _result(ahead.popleft())
            while ahead:
                yield _result(ahead.popleft())
        finally:
            self._client.cancel(list(ahead))


class _Task:
    """Keeps Dask from looking inside the arguments for tasks of its own."""

    def __init__(self, work: Callable[[Any], Any], item: object) -> None:
        self._work, self._item = work, item

    def __call__(self) -> Any:
        memory.reuse()
        try:
            # The worker's own threads are the parallelism, and each may hold one slice.
            with parallel.one_thread():
                return self._work(self._item)
        except FileNotFoundError as error:
            if str(error.filename or error).find(".parquet") < 0:
                raise
            raise ConflictError from error  # another stage has replaced a tile meanwhile


def _result(future: Any) -> Any:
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
    except ImportError:
        raise ConfigError(
            '--scheduler needs Dask. Install it with: pip install ".[cluster]"'
        ) from None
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
