"""Settings for a process that is all ours. They must be made before NumPy and Arrow load."""

import gc
import os
import resource
import sys
from contextlib import suppress

from channel import memory

_UNUSED = {"pandas", "pyarrow._azurefs", "pyarrow._gcsfs", "pyarrow._hdfs", "pyarrow._s3fs"}


class _WithoutGuests:
    """Arrow imports pandas and its cloud drivers if it can, and tenacity imports Tornado, which
    comes with Dask. They would take longer than loading a small file does."""

    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name in _UNUSED or (name == "tornado" and "dask" not in sys.modules):
            raise ModuleNotFoundError(f"channel does not use {name}", name=name)


def prepare() -> None:
    sys.meta_path.insert(0, _WithoutGuests())
    # No linear algebra is done, so its threads would only slow the start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    memory.reuse()
    # Arrow's arrays come and go along with NumPy's, so they share its heap.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # The heap is reused, so huge pages save little, and small ones come from what was just freed.
    os.environ.setdefault("NUMPY_MADVISE_HUGEPAGE", "0")
    # A thread that wakes must not push aside the one that holds the interpreter's lock.
    with suppress(AttributeError, OSError):
        if os.sched_getscheduler(0) == os.SCHED_OTHER:
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    # Imports make many objects and next to no garbage.
    gc.set_threshold(250_000)
    # A query holds every file of its tables open.
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (most if most > 0 else 10_240, most))
