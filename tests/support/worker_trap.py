"""Preloaded by each test worker, so that a test can have one killed in the middle of a task.

A file `trap-FUNCTION` in the current folder kills the first worker that has written a Parquet file
inside that function. The worker leaves its process id in `trap-FUNCTION.sprung`.
"""

import os
import signal
import sys
import traceback
from contextlib import suppress
from pathlib import Path

from channel.store import parquet


def dask_setup(worker):
    write = parquet.write

    def write_and_perhaps_die(*arguments, **options):
        written = write(*arguments, **options)
        for frame, _ in traceback.walk_stack(sys._getframe()):
            trap = Path(f"trap-{frame.f_code.co_name}")
            with suppress(FileNotFoundError):
                # Only one worker's rename can succeed.
                trap.rename(trap.with_suffix(".sprung")).write_text(str(os.getpid()))
                os.kill(os.getpid(), signal.SIGKILL)
        return written

    parquet.write = write_and_perhaps_die
