"""Logs: a file of JSON lines for each component, rotated by size."""

import json
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from channel.spool.home import Home

MOST_BYTES = 5 << 20
OLD_FILES = 4


def folder(home: Home) -> Path:
    return home.root / "logs"


class Log:
    """The file is opened for each line, so it may be moved or removed at any time. A line that
    cannot be written is dropped: a full disk or a closed terminal must not stop the work."""

    def __init__(self, home: Home, name: str, echo: Callable[[str], None]) -> None:
        self._path = folder(home) / f"{name}.jsonl"
        self._name = name
        self._echo = echo
        self._lock = threading.Lock()

    def write(self, level: str, event: str, message: str, **details: object) -> None:
        time = datetime.now(UTC).isoformat(timespec="milliseconds")
        entry = {"time": time, "level": level, "component": self._name, "pid": os.getpid()}
        line = json.dumps(entry | {"event": event, "message": message} | details)
        with self._lock, suppress(OSError):
            self._path.parent.mkdir(exist_ok=True)
            rotate(self._path)
            with self._path.open("a") as file:
                file.write(line + "\n")
        with suppress(OSError):
            self._echo(f"{self._name:<10} {message}")


def rotate(path: Path) -> None:
    """If a log is full, NAME becomes NAME.1, that becomes NAME.2, and the oldest goes."""
    if path.exists() and path.stat().st_size >= MOST_BYTES:
        for number in range(OLD_FILES, 0, -1):
            with suppress(FileNotFoundError):
                os.rename(f"{path}.{number - 1}" if number > 1 else path, f"{path}.{number}")
