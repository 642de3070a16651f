"""Stages as threads of one process, run until none of them has work."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext

from channel import parallel
from channel.manager import components, health, kinds
from channel.spool import parcels
from channel.spool.commit import observe
from channel.spool.home import Home
from channel.stages.alerter import LINGER, Alerter
from channel.stages.base import Stage
from channel.stages.collector import Collector
from channel.stages.dldr import DailyLoader

_PATIENCE = 1.0  # seconds


class Runner:
    def __init__(self, home: Home, patterns: Sequence[str], say: Callable[[str], None]) -> None:
        self.home = home
        self._say = say
        self._news = threading.Condition()
        self._idle: set[str] = set()  # stages that have found no work since the last commit
        self._commits = 0
        self._stopping = threading.Event()
        self._failure: BaseException | None = None
        self._errors: dict[str, str] = {}

        # The plan comes first: it says how many subchannels there are, and no batch may be cut
        # under a configuration that has since changed.
        builder = self._stage("pbl")
        components.admit(home, patterns)
        if components.need_plan(home, patterns):
            builder.step()
        names = components.chosen(home, patterns)
        self.stages = [builder if name == "pbl" else self._stage(name) for name in names]
        self._outer = [stage for stage in self.stages if components.is_outer(stage.name)]
        components.create_folders(home, components.all_names(home))

    def run(self, tick: Callable[[], None] = lambda: None) -> None:
        """Calls `tick` several times a second. If that raises, the stages stop after their step."""
        workers = [stage for stage in self.stages if stage.name != "pbl"]
        threads = [
            threading.Thread(target=self._drive, args=(s,), name=s.name, daemon=True)
            for s in workers
        ]
        self._workers = {stage.name for stage in workers}
        self._readers = set(filter(components.reads_store, self._workers))
        if self._outer:
            from channel.manager import wiring

            for stage in self._outer:
                wiring.begin(stage, self._outer)
        for thread in threads:
            thread.start()
        finished = False
        try:
            while threads and not self._stopping.wait(0.2):
                tick()
            finished = not self._failure
        finally:
            self._stop()
            for thread in threads:
                thread.join()
            for alerter in (stage for stage in workers if isinstance(stage, Alerter)):
                alerter.close(LINGER if finished else 0)
            if self._outer:
                self._sign_off(finished)
            for reader in (stage for stage in workers if stage.name in self._readers):
                kinds.close(reader, finished)
            for stage in self.stages:
                health.record_run(stage, self._errors.get(stage.name) or stage.paused)
        if self._failure:
            raise self._failure

    def _sign_off(self, finished: bool) -> None:
        from channel.manager import wiring

        try:
            if finished:
                wiring.sign_off(self._outer)
        finally:
            wiring.close(self._outer)

    def _stage(self, name: str) -> Stage:
        stage = kinds.stage(self.home, name)
        stage.stopping, stage.on_commit, stage.say = self._stopping, self._committed, self._say
        stage.pace, stage.backlog = self._pace, self._backlog
        return stage

    def _drive(self, stage: Stage) -> None:
        try:
            seen = 0
            while turn := self._turn(stage.name, seen):
                seen, early = turn
                if early and isinstance(stage, DailyLoader):
                    # One thread is enough to fill the time that the others leave.
                    with parallel.one_thread() if self._backlog() else nullcontext():
                        stage.pack_ahead()
                elif not stage.step():
                    with self._news:
                        if seen == self._commits:
                            self._idle.add(stage.name)
                            self._news.notify_all()
                elif stage in self._outer:
                    self._committed()  # its work may have been in another home
        except BaseException as error:
            self._failure = self._failure or error
            self._errors[stage.name] = health.describe(error)
        self._stop()

    def _turn(self, name: str, seen: int) -> tuple[int, bool] | None:
        """Wait until a stage may have work, or give None at the end. Gives the count of commits,
        and whether it is too early for the daily loader to do more than pack."""
        with self._news:
            while not self._stopping.is_set() and not self._workers <= self._idle:
                early = self._is_early(name, is_first=not seen)
                if name not in self._idle and not early:
                    return self._commits, False
                if name == "dldr" and early and seen < self._commits:
                    return self._commits, True
                self._news.wait()
        return None

    def _is_early(self, name: str, is_first: bool) -> bool:
        """Whether a stage does better to wait for the others."""
        busy = self._workers - self._idle - {name, "alerter", *self._readers}
        if name == "collector":
            # A look for more files can wait, unless an outer stage may bring some.
            return not is_first and not self._outer and bool(busy - {"dldr"})
        if name.startswith("cme."):
            # Hours that several batches add to are best taken whole. The fte may hold the last.
            collectors = (stage for stage in self.stages if isinstance(stage, Collector))
            return "fte" in busy or ("collector" in busy and any(s.in_mid_hour for s in collectors))
        # The daily loader would work out each day many times over. Readers go after it.
        return name in ("dldr", *self._readers) and bool(busy)

    def _pace(self) -> None:
        """Hold the collector briefly while later stages catch up, so that they find its rows
        still in memory. Not for long: a stage that is far behind does best with many batches."""
        deadline = time.monotonic() + _PATIENCE
        while time.monotonic() < deadline:
            with self._news:
                seen = self._commits
            if len(self._backlog()) < 2:
                return
            with self._news:
                self._news.wait_for(lambda: seen != self._commits, deadline - time.monotonic())  # noqa: B023

    def _backlog(self) -> set[int]:
        names = self._workers - {"dldr", "alerter", *(stage.name for stage in self._outer)}
        trays = [self.home.trays(name) for name in names - self._readers]
        queues = [t.output for t in trays if t != self.home.trays("ldr")]
        queues += [t.do for t in trays if t != self.home.trays("collector")]
        if len(trays) <= 2:
            return set()
        return observe(self.home, lambda: {p.batch for q in queues for p in parcels.listed(q)})

    def _committed(self) -> None:
        with self._news:
            self._commits += 1
            self._idle.clear()
            self._news.notify_all()

    def _stop(self) -> None:
        with self._news:
            self._stopping.set()
            self._news.notify_all()
