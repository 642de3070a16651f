"""Stages as threads of one process, which stay until they are asked to stop."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial

from channel.manager import components, rhythms
from channel.manager.events import Events
from channel.manager.health import describe
from channel.manager.logs import Log
from channel.manager.settling import PatientBuilder
from channel.manager.signals import StopRequest
from channel.manager.worker import Worker
from channel.spool.home import Home

# In seconds. How long a step may take to end after a request to stop. Cutting it off is safe.
GRACE = 30.0
_TICK = 1.0


class Watcher:
    def __init__(
        self,
        home: Home,
        patterns: Sequence[str],
        stop: StopRequest,
        echo: Callable[[str], None],
        supervised: bool = False,
    ) -> None:
        self._home = home
        self._patterns = patterns
        self._stop = stop
        self._echo = (lambda _: None) if supervised else echo
        self._supervised = supervised
        self._log = Log(home, "watch", self._echo)
        self._events = Events()
        self._builder = PatientBuilder(home)
        self._builder.say = partial(Log(home, "pbl", self._echo).write, "info", "notice")
        self._builder.on_commit = stop.nudge
        self._workers: dict[str, Worker] = {}
        self._revision: object = None
        self._told: set[str] = set()

    def run(self) -> None:
        if self._supervised:
            threading.Thread(target=self._follow_supervisor, daemon=True).start()
        else:
            self._check_names()
        try:
            while not self._stop.made:
                try:
                    self._tend()
                except Exception as error:
                    self._tell_once("error", "failed", describe(error))
                self._stop.wait(_TICK)
        finally:
            self._close()

    def _check_names(self) -> None:
        """A mistake that leaves nothing to run is better told at once."""
        components.admit(self._home, self._patterns)
        if components.need_plan(self._home, self._patterns):
            self._builder.settle(self._stop)
        if not self._stop.made:
            components.chosen(self._home, self._patterns)

    def _tend(self) -> None:
        if (revision := components.revision(self._home)) != self._revision:
            self._follow_plan()
            self._revision = revision
        for name, worker in list(self._workers.items()):
            if not worker.is_alive():
                self._workers = {n: w for n, w in self._workers.items() if n != name}
                self._revision = None
            worker.report()
        if problem := self._events.problem:
            message = f"No file-system events ({problem}). Scanning every second instead."
            self._tell_once("warning", "scanning", message)
            for worker in self._workers.values():
                worker.rhythm.scan = rhythms.SCAN_WITHOUT_EVENTS
        if self._builder.mistake and "pbl" not in self._workers and not self._supervised:
            self._tell_once("error", "conf", self._builder.mistake)

    def _follow_plan(self) -> None:
        """Have a worker for each component that the patterns now mean, and no other."""
        globs = [components.as_glob(pattern) for pattern in self._patterns or ["*"]]
        known = components.all_names(self._home)
        names = [name for name in known if any(components.means(glob, name) for glob in globs)]
        if self._supervised:  # its kin have processes of their own
            names = [name for name in known if name in self._patterns]
        components.create_folders(self._home, known)
        for name in self._workers.keys() - names:
            self._workers[name].stop()
        for name in names:
            for folder in components.inboxes(self._home, name):
                self._events.watch(folder, partial(self._wake, name))
            if name not in self._workers:
                self._hire(name)

    def _hire(self, name: str) -> None:
        log = Log(self._home, name, self._echo)
        stage = self._builder if name == "pbl" else rhythms.watched_stage(self._home, name)
        if stage is not self._builder:
            level = "info" if name.startswith("preaggregator.") else "warning"
            stage.say = partial(log.write, level, "notice")
            stage.on_commit = partial(self._committed, name)
        worker = Worker(stage, self._builder, log, self._supervised)
        worker.start()
        # Replaced, never changed, since other threads read it.
        self._workers = self._workers | {name: worker}

    def _wake(self, name: str) -> None:
        if worker := self._workers.get(name):
            worker.wake()

    def _committed(self, name: str) -> None:
        """Within one process, a commit wakes the next stages with no need of an event."""
        kind, _, site = name.partition(".")
        if name == "fte":
            following = {other for other in self._workers if other.startswith("cme.")}
            following |= {"ldr", "dldr"}
        elif kind == "preaggregator":
            following = {f"fte.{site}"}
        elif components.is_outer(name):
            following = {"collector", f"preaggregator.{site}"}
        else:
            following = {"fte", "alerter"} if name == "ldr" else {"fte"}
        for other in following:
            self._wake(other)

    def _follow_supervisor(self) -> None:
        """The supervisor holds the other end of standard input, which closes if it dies."""
        while os.read(0, 1):
            continue
        self._stop.make()

    def _tell_once(self, level: str, event: str, message: str) -> None:
        if message not in self._told:
            self._told.add(message)
            self._log.write(level, event, message)

    def _close(self) -> None:
        for worker in self._workers.values():
            worker.stop()
        self._events.close()
        deadline = time.monotonic() + GRACE
        for worker in self._workers.values():
            worker.join(max(deadline - time.monotonic(), 0))
        if late := [worker for worker in self._workers.values() if worker.is_alive()]:
            for worker in late:
                worker.log.write("warning", "stopped", "Stopped in mid-step. It will be redone.")
            os._exit(0)  # an ordinary exit would wait for the step's threads
