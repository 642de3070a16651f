"""A thread that keeps one stage going, whatever its steps raise."""

import threading
import traceback

from channel.errors import ChannelError
from channel.manager import components, kinds
from channel.manager.health import Health, describe
from channel.manager.logs import Log
from channel.manager.rhythms import rhythm_of
from channel.manager.settling import PatientBuilder
from channel.stages.alerter import Alerter
from channel.stages.base import Stage

# In seconds.
_FIRST_RETRY, _LAST_RETRY = 0.5, 30.0
_LOOK_AGAIN = 0.1


class Worker(threading.Thread):
    def __init__(self, stage: Stage, builder: PatientBuilder, log: Log, supervised: bool) -> None:
        super().__init__(name=stage.name, daemon=True)
        self.stage = stage
        self.rhythm = rhythm_of(stage)
        self.log = log
        self._builder = builder
        self._health = Health(stage, supervised)
        self._bell = threading.Event()
        self._error: str | None = None
        self._paused: str | None = None

    def wake(self) -> None:
        if not self._bell.is_set():
            self._bell.set()

    def stop(self) -> None:
        self.stage.stopping.set()
        self._bell.set()

    def report(self) -> None:
        if done := self._health.count():
            words = ", ".join(f"{what}: {count:,}" for what, count in done.items())
            self.log.write("info", "work", words, counts=done)

    def run(self) -> None:
        delay, started = _FIRST_RETRY, False
        while not self.stage.stopping.is_set():
            try:
                started = started or self._begin()
                if started and self._turn():
                    delay = _FIRST_RETRY
            except Exception as error:
                self._fail(error)
                self.stage.stopping.wait(delay)
                delay = min(2 * delay, _LAST_RETRY)
                self.rhythm.failed()
        try:
            if isinstance(self.stage, Alerter):
                self.stage.close(0)
            elif components.reads_store(self.stage.name):
                kinds.close(self.stage, finished=False)
            elif started and components.is_outer(self.stage.name):
                self._sign_off()
        except Exception as error:
            self._fail(error)
        if started:
            self.report()
            self.log.write("info", "stopped", "Stopped.")
        self._health.end()

    def _begin(self) -> bool:
        """Of two processes that watch one component, the second stands by."""
        tries = 0
        while not self._health.begin():
            if (tries := tries + 1) == 10:
                self.log.write("info", "standby", "Another process is watching. Standing by.")
            if self.stage.stopping.wait(_LOOK_AGAIN if tries < 10 else 1):
                return False
        self.log.write("info", "started", "Watching.")
        if components.is_outer(self.stage.name):
            from channel.manager import wiring

            wiring.begin(self.stage)
        return True

    def _sign_off(self) -> None:
        from channel.manager import wiring

        wiring.close([self.stage])
        wiring.sign_off([self.stage])

    def _turn(self) -> bool:
        """Take a step if one is due, or else sleep. True if it took one."""
        if woken := self._bell.is_set():
            self._bell.clear()
        if self.stage.stopping.is_set():
            return False
        if seconds := self.rhythm.wait(woken):
            self._bell.wait(seconds)
            return False
        if self.stage.name == "collector" and not self._await_plan():
            return False
        self.rhythm.stepped(self.stage.step())
        self._note(self._builder.mistake if self.stage is self._builder else None)
        return True

    def _await_plan(self) -> bool:
        while True:
            self._builder.step()
            if not self._builder.holds_intake():
                return True
            if self._builder.mistake:
                self._note(None, "There is no plan yet, and conf/ is wrong.")
            if self.stage.stopping.wait(_LOOK_AGAIN):
                return False

    def _note(self, mistake: str | None, paused: str | None = None) -> None:
        paused = paused or self.stage.paused
        if (mistake, paused) == (self._error, self._paused):
            return
        if mistake and mistake != self._error:
            self.log.write("error", "conf", f"{mistake}\nThe last good plan stays in force.")
        elif self._error and not mistake:
            self.log.write("info", "recovered", "Working again.")
        if paused and not self._paused:
            self.log.write("warning", "paused", f"Paused: {paused}")
        elif self._paused and not paused:
            self.log.write("info", "resumed", "Resumed.")
        self._error, self._paused = mistake, paused
        self._health.note(mistake, paused)

    def _fail(self, error: Exception) -> None:
        text = describe(error)
        if text != self._error:
            foreseen = isinstance(error, ChannelError | OSError)
            details = {} if foreseen else {"traceback": "".join(traceback.format_exception(error))}
            self.log.write("error", "failed", f"{text} (will try again)", **details)
        self._error = text
        self._health.note(text, self._paused)
