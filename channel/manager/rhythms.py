"""When a watched stage takes a step. All times are seconds on the monotonic clock."""

import os
from math import inf
from pathlib import Path
from time import monotonic

from channel import memory
from channel.intake import arrivals
from channel.manager import components, kinds
from channel.manager.settling import PatientBuilder
from channel.spool import parcels
from channel.spool.home import Home
from channel.spool.parcels import Parcel
from channel.stages.alerter import Alerter
from channel.stages.base import Stage
from channel.stages.dldr import DailyLoader

SCAN = 5.0
SCAN_WITHOUT_EVENTS = 1.0

_SOON = 0.05
# watchdog may hold back events for half a second after a file has left a folder.
_AFTERGLOW = 0.7


class Rhythm:
    """Step when woken, for as long as there is work, and at every scan."""

    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        self.scan = SCAN
        self._stepped = self._active = -inf
        self._worked = False

    def wait(self, woken: bool) -> float:
        """Zero for a step now. Otherwise, how long to sleep before asking again."""
        now = monotonic()
        if woken:
            self._active = now
        left = self._stepped + self._interval() - now
        if woken or self._worked or left <= 0:
            return 0
        calm = now - self._active
        if self._has_input():
            # The stage left it, as it does a file that is still open. Ask ever less often.
            left = min(left, self._stepped + min(max(calm / 4, _SOON), 1) - now)
        return max(min(left, _SOON) if calm < _AFTERGLOW else left, 0)

    def stepped(self, worked: bool) -> None:
        self._stepped, self._worked = monotonic(), worked
        if worked:
            self._active = self._stepped

    def failed(self) -> None:
        """The worker has waited after an error, so the next step is due at once."""
        self._stepped = -inf

    def _interval(self) -> float:
        return self.scan

    def _has_input(self) -> bool:
        return any(map(_holds_files, components.inboxes(self.stage.home, self.stage.name)))


class _Planning(Rhythm):
    def _interval(self) -> float:
        assert isinstance(self.stage, PatientBuilder)
        return 0.25 if self.stage.unsettled else 1.0


class _Alerting(Rhythm):
    """Also steps when the stage says that something falls due."""

    _due: float | None = None

    def stepped(self, worked: bool) -> None:
        assert isinstance(self.stage, Alerter)
        super().stepped(worked)
        self._due = self.stage.due_in()

    def _interval(self) -> float:
        return self.scan if self._due is None else min(max(self._due, _SOON), self.scan)


class _Polling(Rhythm):
    """For the stages whose folders give no events, or are on other hosts."""

    _every = SCAN_WITHOUT_EVENTS

    def stepped(self, worked: bool) -> None:
        from channel.manager import wiring

        super().stepped(worked)
        self._every = wiring.poll_interval(self.stage)

    def _interval(self) -> float:
        return self._every


class _Following(Rhythm):
    """For the stages that read the store, where no file arrives to wake them."""

    def _interval(self) -> float:
        return 2.0


class DailyLoaderInRounds(DailyLoader):
    """Sees only what waited when its round began. Under a steady stream it would otherwise
    summarise without end, and never come to retention and compaction."""

    last_batch: float = inf  # outside a round, as on trial in another process, it sees them all

    def waiting(self) -> list[Parcel]:
        return [parcel for parcel in super().waiting() if parcel.batch <= self.last_batch]

    def batches(self) -> list[int]:
        return [parcel.batch for parcel in super().waiting()]


class _Daily(Rhythm):
    """Works in rounds, in the gaps between polls, since each one works out whole days afresh."""

    QUIET = 1.0
    CHEAP = 0.25  # a round this short is not worth putting off
    REST = 30.0
    LATEST = 40.0  # less twice a round's cost, since input may wait through two
    CHORES = 300.0  # retention and trimming fall due with no input

    stage: DailyLoaderInRounds

    def __init__(self, stage: Stage) -> None:
        super().__init__(stage)
        self._began = 0.0
        self._newest = 0
        self._first: float | None = None  # when input was first seen to wait

    def wait(self, woken: bool) -> float:
        if self._worked:
            return 0
        now, batches = monotonic(), self.stage.batches()
        due = self._stepped + (self.scan if self.stage.paused else self.CHORES)
        if not batches:
            self._first = None
        else:
            self._first = self._first or now
            if batches[-1] != self._newest or self._upstream_is_busy():
                self._newest, self._active = batches[-1], now
            cost = max(self._stepped - self._began, 0)
            rested = self._stepped + (self.QUIET if cost < self.CHEAP else self.REST)
            latest = self._first + max(self.LATEST - 2 * cost, self.REST / 2)
            due = min(due, latest, max(self._active + self.QUIET, rested))
        if due > now:
            return min(due - now, self.QUIET / 2 if batches else self.scan)
        self._began, self._first = now, None
        self.stage.last_batch = max(batches, default=0)
        return 0

    def stepped(self, worked: bool) -> None:
        if self._worked and not worked:
            memory.give_back()
        self._stepped, self._worked = monotonic(), worked

    def _upstream_is_busy(self) -> bool:
        home = self.stage.home
        trays = [home.trays(name).do for name in (*home.subchannels(), "ldr")]
        return any(parcels.waiting(home, tray) for tray in trays)


_RHYTHMS: dict[str, type[Rhythm]] = {"pbl": _Planning, "dldr": _Daily, "alerter": _Alerting}


def watched_stage(home: Home, name: str) -> Stage:
    if components.is_outer(name):
        from channel.manager import wiring

        return wiring.watched_stage(home, name)
    made = DailyLoaderInRounds(home, name) if name == "dldr" else kinds.stage(home, name)
    if hasattr(made, "watching"):
        made.watching = True
    return made


def rhythm_of(stage: Stage) -> Rhythm:
    if components.is_outer(stage.name):
        return _Polling(stage)
    if components.reads_store(stage.name):
        return _Following(stage)
    return _RHYTHMS.get(stage.name.partition(".")[0], Rhythm)(stage)


def _holds_files(folder: Path) -> bool:
    try:
        with os.scandir(folder) as entries:
            if next(entries, None) is None:
                return False
    except FileNotFoundError:
        return False
    return bool(arrivals.waiting(folder))
