"""The process's heap and the file cache, where the system lets them be managed."""

import ctypes
import gc
import os
from contextlib import suppress
from pathlib import Path

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def reuse() -> None:
    """Have all threads share one heap, which keeps what is freed for the next batch.

    Otherwise each large array is fetched from the system and zeroed, which doubles a run's time.
    """
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 64 << 20)
        mallopt(_M_TRIM_THRESHOLD, 1 << 30)
        mallopt(_M_ARENA_MAX, 1)


def give_back() -> None:
    """Return the heap's free pages to the system, or a long run would stay at its highest size."""
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def uncache(path: Path) -> None:
    """Tell the system that a file will not be read again. Its pages then go to our next work,
    where otherwise they would crowd the store out of memory."""
    if hasattr(os, "posix_fadvise"):
        with suppress(OSError), path.open("rb", buffering=0) as file:  # it is only a hint
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
