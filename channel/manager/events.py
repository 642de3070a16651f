"""File-system events. They only wake a stage sooner: its scan finds whatever they miss."""

import os
from collections.abc import Callable
from pathlib import Path

from watchdog.events import (
    DirCreatedEvent,
    DirMovedEvent,
    FileClosedEvent,
    FileCreatedEvent,
    FileMovedEvent,
    FileSystemEvent,
    FileSystemEventHandler,
)
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

# A file arrives, or its writer closes it. Reading a file, or taking it away, is none of these.
_ARRIVALS: list[type[FileSystemEvent]] = [
    FileClosedEvent,
    FileCreatedEvent,
    FileMovedEvent,
    DirCreatedEvent,
    DirMovedEvent,
]


class _Waker(FileSystemEventHandler):
    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake

    def dispatch(self, event: FileSystemEvent) -> None:
        self._wake()


class Events:
    def __init__(self) -> None:
        self._observer: BaseObserver | None = None
        self._watched: set[Path] = set()
        self.problem = "CHANNEL_EVENTS is off" if os.getenv("CHANNEL_EVENTS") == "off" else None

    def watch(self, folder: Path, wake: Callable[[], None]) -> None:
        """If the system refuses, `problem` says why."""
        if self.problem or folder in self._watched or not folder.is_dir():
            return
        try:
            if self._observer is None:
                self._observer = Observer()
                self._observer.start()
            self._observer.schedule(
                _Waker(wake), os.path.realpath(folder), recursive=True, event_filter=_ARRIVALS
            )
        except Exception as error:  # what is raised differs between systems
            self.problem = str(error)
        self._watched.add(folder)

    def close(self) -> None:
        if self._observer is not None:
            self._observer.stop()
