"""Who is running: a locked file for each component and for the supervisor.

The lock says that the holder is alive, and the file holds its last report as JSON. Reports are
written in place over a block set aside at the start, so that a full disk can still be reported.
"""

import fcntl
import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from channel.spool.home import Home

SUPERVISOR = "supervisor"

_BLOCK = 4096
_READS = 5  # a read can overlap a write


def folder(home: Home) -> Path:
    return home.work / "manager"


class Post:
    def __init__(self, home: Home, name: str) -> None:
        self._path = folder(home) / f"{name}.post"
        self._descriptor: int | None = None
        self._written = b""

    @property
    def ours(self) -> bool:
        return self._descriptor is not None

    def take(self) -> bool:
        """False if another process has it, or is just now looking at it."""
        if self._descriptor is None:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o666)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError as error:
                os.close(descriptor)
                if isinstance(error, BlockingIOError):
                    return False
                raise
            self._descriptor = descriptor
        return True

    def leave(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor, self._written = None, b""

    def write(self, report: dict[str, Any]) -> None:
        """Only a changed report is written. One that cannot be is no reason to stop work."""
        content = json.dumps(report).encode().ljust(max(_BLOCK, len(self._written)))
        if self._descriptor is not None and content != self._written:
            with suppress(OSError):
                os.pwrite(self._descriptor, content, 0)
                os.ftruncate(self._descriptor, len(content))
                self._written = content

    def is_held(self) -> bool:
        try:
            with self._path.open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            pass
        return False

    def read(self) -> dict[str, Any]:
        """The last report, whose writer may be dead."""
        for _ in range(_READS):
            try:
                report: dict[str, Any] = json.loads(self._path.read_bytes() or b"{}")
            except FileNotFoundError:
                break
            except ValueError:
                time.sleep(0.002)
            else:
                return report
        return {}

    def live(self) -> dict[str, Any] | None:
        """The holder's report, or None if there is no holder."""
        return self.read() if self.is_held() else None
