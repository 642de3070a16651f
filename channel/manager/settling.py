"""The plan builder for a channel that stays running while people edit `conf/`."""

import os
import threading
import time
from collections.abc import Sequence
from dataclasses import replace

from channel.errors import ConfigError
from channel.intake import arrivals
from channel.manager.signals import StopRequest
from channel.plan import conf
from channel.plan.compiled import changes
from channel.plan.model import Plan
from channel.spool.commit import Commit, ConflictError
from channel.spool.home import Home
from channel.spool.parcels import Parcel
from channel.stages.pbl import PlanBuilder
from channel.store import plans

# In seconds. A change counts once the files have been still for so long.
_SETTLE = 1.0
# An editor or a deployment may take a file away or empty it before it writes the new one.
_SETTLE_MISSING = 30.0
# The longest that intake waits for a change to settle, before it goes on under the last plan.
_HOLD = 5.0

_FILES = conf.SETTINGS_FILE, conf.INVENTORY_FILE

_Marks = dict[str, tuple[int, int, int]]  # inode, size and change time of each file


def mistake_in_conf(home: Home) -> str | None:
    """What is wrong with `conf/` as it stands. Writes nothing."""
    try:
        if home.memory("pbl").get("conf") != conf.fingerprint(home.conf):
            conf.load(home.conf)
    except ConfigError as error:
        return str(error)
    return None


class PatientBuilder(PlanBuilder):
    """Builds only from files that are whole, and keeps the last plan if they are wrong."""

    def __init__(self, home: Home, name: str = "pbl") -> None:
        super().__init__(home, name)
        self.mistake: str | None = None
        self._lock = threading.Lock()
        self._seen: _Marks | None = None
        self._seen_at = 0.0
        self._judged: _Marks | None = None
        self._unsettled_since: float | None = None

    @property
    def unsettled(self) -> bool:
        return self._unsettled_since is not None

    def holds_intake(self) -> bool:
        """A file delivered just after an edit should load under that edit."""
        since = self._unsettled_since
        if since is not None and time.monotonic() - since < _HOLD:
            return True
        return not self.home.memory(self.name)

    def settle(self, stop: StopRequest) -> None:
        """Wait for a plan to start under. A mistake is raised only if there is no earlier plan."""
        self.step()
        while self.unsettled and self.holds_intake() and not stop.wait(0.05):
            self.step()
        if self.mistake and not self.home.memory(self.name):
            raise ConfigError(self.mistake)

    def step(self) -> bool:
        with self._lock:
            if self._marks() == self._judged:
                self._unsettled_since = None
                return False
            return super().step()

    def work(self) -> bool:
        if (marks := self._marks()) != self._seen:
            self._seen, self._seen_at = marks, time.monotonic()
        try:
            if self.home.memory(self.name).get("conf") == conf.fingerprint(self.home.conf):
                # File times are coarse, so fresh marks may yet stand for other bytes.
                self._judge(marks if self._still_for(marks) >= _SETTLE else None, None)
                return False
            if not self._is_whole(marks):
                self._unsettled_since = self._unsettled_since or time.monotonic()
                return False
            built = super().work()
        except ConfigError as error:
            if self._marks() != marks:
                raise ConflictError from None
            self._judge(marks, str(error))
            return False
        self._judge(marks, None)
        return built

    def finish(self, commit: Commit, taken: Sequence[Parcel] = ()) -> None:
        if self._marks() != self._seen:
            raise ConflictError  # it changed while it was being read
        super().finish(commit, taken)

    def _judge(self, marks: _Marks | None, mistake: str | None) -> None:
        self._judged, self.mistake, self._unsettled_since = marks, mistake, None

    def _marks(self) -> _Marks:
        marks = {}
        for name in _FILES:
            for look in (os.stat, os.lstat):  # a link to nothing is a mistake, not an absence
                try:
                    status = look(self.home.conf / name)
                except OSError:
                    continue
                marks[name] = status.st_ino, status.st_size, status.st_ctime_ns
                break
        return marks

    def _still_for(self, marks: _Marks) -> float:
        changed = max((mark[2] for mark in marks.values()), default=0) / 1e9
        return max(time.time() - changed, time.monotonic() - self._seen_at)

    def _is_whole(self, marks: _Marks) -> bool:
        present = {name for name, (_, size, _) in marks.items() if size}
        if self._relied_on() - present and time.monotonic() - self._seen_at < _SETTLE_MISSING:
            return False
        if self._still_for(marks) < _SETTLE:
            return False
        try:
            paths = (self.home.conf / name for name in marks)
            found = (arrivals.Arrival(path, path.stat(), path.name) for path in paths)
            return not any(map(arrivals.is_being_written, found))
        except FileNotFoundError:
            return False

    def _relied_on(self) -> set[str]:
        """The files without which the current plan would be another."""
        plan, default = plans.current(self.home), Plan()
        settings = changes(default, replace(plan, inventory=None))
        needs = settings, plan.inventory is not None
        return {name for name, needed in zip(_FILES, needs, strict=True) if needed}
