"""What all stages share."""

import os
import threading
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from tenacity import (
    Retrying,
    retry_if_exception,
    retry_if_exception_type,
    stop_after_attempt,
    wait_exponential,
    wait_random,
)

from channel.faults import causes, trimming
from channel.faults.marker import Marker
from channel.spool import parcels
from channel.spool.commit import Commit, ConflictError, working
from channel.spool.home import Home
from channel.spool.parcels import Parcel

# A passing error gets this many tries, over a second and a half.
_TRIES = 6
_FIRST_WAIT = 0.05

# Steps in a row that never ended, before the stage's input comes under suspicion.
_UNCLEAN_ENDS = 3


class Stage(ABC):
    """A stage keeps nothing in memory between steps that its results depend on."""

    def __init__(self, home: Home, name: str) -> None:
        self.home = home
        self.name = name
        self.trays = home.trays(name)
        self.tally: Counter[str] = Counter()
        self.paused: str | None = None  # why the stage is holding off; `step` then gives False
        self.stopping = threading.Event()
        self.on_commit: Callable[[], None] = lambda: None
        self.pace: Callable[[], None] = lambda: None
        # The batches that stages of this run have yet to bring to the hourly tables.
        self.backlog: Callable[[], set[int]] = set
        self.say: Callable[[str], None] = lambda _: None
        self._holding_off: str | None = None
        self._suspicious = False
        self.limit: int | None = None  # on trial, the most inputs to take in a step
        self._marker = Marker(home, name)
        # `work` calls this with the names of its inputs, before it does anything with them.
        self.take_up: Callable[[Iterable[str]], None] = lambda _: self._marker.set()

    def step(self) -> bool:
        """Do some of the work that is waiting. False if there was none, or the stage is paused."""
        self._suspicious = False
        worked = self._patiently(self._marked_work)
        return self._hold_trial() if self._suspicious else worked

    def step_on_trial(self) -> bool:
        return self._patiently(self.work)

    @abstractmethod
    def work(self) -> bool: ...

    def set_aside(self, suspect: str, reason: str) -> None:
        """Move an input that was named to `take_up` to failed/, if it still waits."""
        raise NotImplementedError

    def condemn(self, suspect: str, reason: str) -> None:
        def act() -> bool:
            self.set_aside(suspect, reason)
            return True

        self._patiently(act)

    def tell(self, news: str) -> None:
        self.say(news)

    def should_stop(self) -> bool:
        return self.stopping.is_set()

    def _marked_work(self) -> bool:
        if self._marker.unclean_ends() >= _UNCLEAN_ENDS:
            self._suspicious = True
            return False
        try:
            return self.work()
        except Exception as error:
            excused = causes.is_environmental(error) or isinstance(error, ConflictError)
            if excused or not self._marker.is_set:
                raise
            self._suspicious = True
            return False
        finally:
            self._marker.end_step()

    def _hold_trial(self) -> bool:
        from channel.faults import trials  # a healthy run never starts a process

        kind = f"{type(self).__module__}:{type(self).__qualname__}"
        command = ["-m", "channel.stages.understudy", kind, os.fspath(self.home.root), self.name]
        worked, cleared = trials.hold(self, command)
        if cleared:
            with working(self.home, self.name):
                self._marker.clear()
        if worked:
            self.on_commit()
        return worked and not self.paused

    def _patiently(self, act: Callable[[], bool]) -> bool:
        """Act as the stage's only worker. Passing errors are retried, and a full disk pauses."""
        # One of two workers that replace the same file always wins, so these retries end.
        rivalry = Retrying(retry=retry_if_exception_type(ConflictError), wait=wait_random(0, 0.05))
        patience = Retrying(
            retry=retry_if_exception(causes.is_passing),
            wait=wait_exponential(_FIRST_WAIT),
            stop=stop_after_attempt(_TRIES),
            reraise=True,
        )

        def attempt() -> bool:
            # Each try takes the lock anew, which finishes a commit that the last left half done.
            with working(self.home, self.name):
                return rivalry(act)

        while True:
            try:
                self._holding_off = None
                worked = patience(attempt)
                if patience.statistics["attempt_number"] > 1:
                    self.on_commit()  # the try that failed may have made one
            except Exception as error:
                if not causes.is_full_disk(error):
                    raise
                if trimming.release(self.home):
                    continue
                worked = False
                self.hold_off("the disk is full")
            self.paused = self._holding_off
            return worked and not self.paused

    def hold_off(self, reason: str) -> None:
        """Have this step end with the stage paused."""
        self._holding_off = reason

    def waiting(self) -> list[Parcel]:
        return parcels.waiting(self.home, self.trays.do)

    def finish(self, commit: Commit, taken: Sequence[Parcel] = ()) -> None:
        for parcel in taken:
            parcel.move(commit, self.trays.done)
        commit.finish()
        self.on_commit()


def passed_on(label: dict[str, Any], sources: list[str]) -> dict[str, Any]:
    """The label for what is made from several batches, given the last one's."""
    keys = "batch", "plan", "newest", "horizon", "replay"
    return {key: label[key] for key in keys} | {"sources": sources}


def alike(one: dict[str, Any], other: dict[str, Any]) -> bool:
    """Whether two batches may be worked on in one step. A replay or a summary has its own."""
    same = one["plan"] == other["plan"] and one["horizon"] == other["horizon"]
    apart = any(label["replay"] or label.get("summary") for label in (one, other))
    return same and (one["batch"] == other["batch"] or not apart)
