"""What a component reports about itself: its state, its last error and its throughput."""

import os
import threading
import time
from collections import Counter
from contextlib import suppress
from typing import Any

from channel.errors import ChannelError
from channel.manager import components
from channel.manager.posts import Post
from channel.stages.base import Stage

WINDOW_MINUTES = 5

# The entry of a kind's tally that measures its work. For the rest, all entries together do.
_UNITS = {
    "pbl": "plans",
    "collector": "readings",
    "fte": "files moved",
    "preaggregator": "readings",
    "fte.": "bytes received",
    "collector.": "messages",
    "cme": "readings",
    "ldr": "batches",
    "reporter": "report sets delivered",
}
_LONGEST_ERROR = 1000


def unit(name: str) -> str:
    return _measure(name) or ("events" if name == "alerter" else "rows")


def _measure(name: str) -> str | None:
    kind, dot, _ = name.partition(".")
    return _UNITS.get(kind + dot) or _UNITS.get(kind)


def per_minute(report: dict[str, Any]) -> float:
    """The mean over the last few minutes."""
    return round(sum(_recent(report.get("minutes", {})).values()) / WINDOW_MINUTES, 1)


def describe(error: BaseException) -> str:
    plain = isinstance(error, ChannelError | OSError)
    return (str(error) if plain else f"{type(error).__name__}: {error}")[:_LONGEST_ERROR]


def trouble_of(stage: Stage) -> str | None:
    """What keeps a stage from a link, canister, topic or database, though it goes on trying."""
    trouble: str | None = getattr(stage, "trouble", None)
    return trouble and trouble[:_LONGEST_ERROR]


class Health:
    def __init__(self, stage: Stage, supervised: bool = False) -> None:
        self._stage = stage
        self._post = Post(stage.home, stage.name)
        self._lock = threading.Lock()
        self._counted: Counter[str] = Counter()
        self._report: dict[str, Any] = {"pid": os.getpid(), "supervised": supervised}

    def begin(self) -> bool:
        """Take the component's post, and go on from its last report. False if it is taken."""
        with self._lock:
            if not self._post.ours and self._post.take():
                self._report = self._post.read() | {"failing": False, "paused": None} | self._report
                self._post.write(self._report)
            return self._post.ours

    def end(self) -> None:
        with self._lock:
            self._post.leave()

    def note(self, error: str | None, paused: str | None) -> None:
        """How the last step went."""
        with self._lock:
            self._report |= {"failing": error is not None, "paused": paused}
            if error is not None:
                self._report |= {"last_error": error, "last_error_at": time.time()}
            self._post.write(self._report)

    def count(self) -> Counter[str]:
        """Report what the stage has done since the last call, and give it."""
        with self._lock:
            tally = self._stage.tally.copy()
            new, self._counted = tally - self._counted, tally
            if new:
                key = _measure(self._stage.name)
                minutes = _recent(self._report.get("minutes", {}))
                minutes[str(int(time.time() // 60))] += new[key] if key else new.total()
                self._report["minutes"] = minutes
            if _reaches_out(self._stage.name):
                self._report["trouble"] = trouble_of(self._stage)
            self._post.write(self._report)
            return new


def record_run(stage: Stage, error: str | None) -> None:
    """Leave a report of a run that has ended, unless a watcher speaks for the component."""
    if error or +stage.tally or _reaches_out(stage.name):
        health = Health(stage)
        with suppress(OSError):
            if health.begin():
                health.note(error, None)
                health.count()
        health.end()


def _reaches_out(name: str) -> bool:
    return components.is_outer(name) or components.is_database(name)


def _recent(minutes: dict[str, int]) -> Counter[str]:
    first = time.time() // 60 - WINDOW_MINUTES
    return Counter({minute: count for minute, count in minutes.items() if int(minute) > first})
