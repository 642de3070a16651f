"""The process's heap, where the C library lets it be managed."""

import ctypes
import gc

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
