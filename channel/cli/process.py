"""Settings for a process that is all ours. They must be made before NumPy and Arrow load."""

import ctypes
import gc
import os
import resource
import sys
from contextlib import suppress

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


class _WithoutPandas:
    """Arrow imports pandas if it is installed, which takes longer than loading a small file."""

    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("channel does not use pandas", name=name)


def prepare() -> None:
    sys.meta_path.insert(0, _WithoutPandas())
    # No linear algebra is done, so its threads would only slow the start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    _reuse_memory()
    # Imports make many objects and next to no garbage.
    gc.set_threshold(50_000)
    # A query holds every file of its tables open.
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (most if most > 0 else 10_240, most))


def _reuse_memory() -> None:
    """Have all threads share one heap, which keeps what is freed for the next batch.

    Otherwise each large array is fetched from the system and zeroed, which doubles a run's time.
    """
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 64 << 20)
        mallopt(_M_TRIM_THRESHOLD, 512 << 20)
        mallopt(_M_ARENA_MAX, 1)
