"""SIGTERM and Ctrl-C as a request to stop."""

import signal
import threading
from contextlib import suppress
from queue import Empty, SimpleQueue
from types import FrameType
from typing import Any, Self


class StopRequest:
    """Inside `with`, the first signal asks to stop. A second Ctrl-C ends the process at once."""

    def __init__(self) -> None:
        self.made = False
        # Unlike an Event, this queue is safe to use from a signal handler.
        self._bell: SimpleQueue[None] = SimpleQueue()
        self._before: dict[int, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGTERM, signal.SIGINT):
                self._before[number] = signal.signal(number, self._handle)
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler)

    def make(self) -> None:
        self.made = True
        self.nudge()

    def nudge(self) -> None:
        """End a `wait` early, without asking to stop."""
        self._bell.put(None)

    def wait(self, seconds: float) -> bool:
        """Sleep, and say whether the request has been made."""
        if not self.made:
            with suppress(Empty):
                self._bell.get(timeout=seconds)
        return self.made

    def _handle(self, _: int, __: FrameType | None) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        self.make()
