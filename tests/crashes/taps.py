"""Wrappers round a process's file-system calls, which record them, slow them, or kill it."""

import json
import os
import signal
import threading
import time
from pathlib import Path

import pyarrow.parquet as pq

from channel import parallel


def install(trace=None, stop=None, sync_seconds=0):
    """Record calls in the file `trace`. `stop` is "before" or "after", and a call's number."""
    if sync_seconds:
        fsync = os.fsync
        os.fsync = lambda descriptor: (time.sleep(sync_seconds), fsync(descriptor))[1]
    if trace:
        parallel._MOST_THREADS = 1  # so that calls come in the same order in every run
        tap = _Recorder(trace, stop).tap
        tap(os, "fsync", "sync", lambda descriptor: [_opened(descriptor)])
        tap(os, "rename", "rename", lambda source, target: [source, target])
        tap(os, "replace", "rename", lambda source, target: [source, target])
        tap(os, "unlink", "unlink", lambda path, dir_fd=None: [Path(_opened(dir_fd), path)])
        tap(os, "mkdir", "mkdir", lambda path, *_, **__: [path])
        tap(os, "link", "write", lambda _, target, **__: [target])
        tap(Path, "write_bytes", "write", lambda path, *_, **__: [path])
        tap(Path, "write_text", "write", lambda path, *_, **__: [path])
        tap(pq.ParquetWriter, "__init__", "write", lambda _, path, *__, **___: [path])


class _Recorder:
    def __init__(self, trace, stop):
        self._trace = os.open(trace, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
        self._stop = stop
        self._calls = 0
        self._turn = threading.RLock()

    def tap(self, owner, name, operation, paths_of):
        real = getattr(owner, name)

        def tapped(*arguments, **options):
            paths = [str(path) for path in paths_of(*arguments, **options)]
            if not _is_data(paths[-1]) or (operation == "mkdir" and os.path.exists(paths[0])):
                return real(*arguments, **options)
            with self._turn:
                self._die_if("before")
                result = real(*arguments, **options)
                os.write(self._trace, json.dumps([operation, *paths]).encode() + b"\n")
                self._die_if("after")
                self._calls += 1
            return result

        setattr(owner, name, tapped)

    def _die_if(self, side):
        if self._stop == [side, self._calls]:
            os.kill(os.getpid(), signal.SIGKILL)


def _opened(descriptor):
    return "" if descriptor is None else os.readlink(f"/proc/self/fd/{descriptor}")


def _is_data(path):
    """Not logs, locks and notes on a worker's health, which no commit covers."""
    _, is_work, rest = path.partition("/staging/.work/")
    if is_work:
        return ".aside" in rest or rest == "journal.json"
    return "logs" not in Path(path).parts[-2:]
