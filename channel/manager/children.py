"""The processes of supervised components."""

import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any

from channel.manager import logs
from channel.manager.logs import Log
from channel.spool.home import Home

# In seconds. A process that lived for `_STEADY` starts again after the shortest delay.
_FIRST_DELAY, _LAST_DELAY, _STEADY = 0.25, 30.0, 10.0
KILL_AFTER = 35.0  # a little longer than a watcher gives its step


def spawn(home: Home, name: str, arguments: list[str], stdin: int) -> "subprocess.Popen[bytes]":
    """Run a command of ours in a session of its own, out of reach of the terminal's signals."""
    with _last_words(home, name) as errors:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "channel", *arguments, "--home", home.root],
            stdin=stdin,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            start_new_session=True,
        )


@contextmanager
def _last_words(home: Home, name: str) -> Iterator[IO[bytes] | int]:
    """A file for what a process prints as it dies, which its log cannot hold."""
    path = logs.folder(home) / f"{name}.stderr"
    with ExitStack() as stack:
        target: IO[bytes] | int = subprocess.DEVNULL
        with suppress(OSError):
            path.parent.mkdir(exist_ok=True)
            logs.rotate(path)
            target = stack.enter_context(path.open("ab"))
        yield target


class Child:
    """One component, through all its restarts."""

    def __init__(self, home: Home, name: str, log: Log) -> None:
        self._home = home
        self._name = name
        self._log = log
        self._process: subprocess.Popen[bytes] | None = None
        self._token: str | None = None
        self._started = self._next_start = 0.0
        self._kill_at: float | None = None
        self._deaths = 0  # in a row
        self._history: dict[str, Any] = {"restarts": 0}

    @property
    def running(self) -> bool:
        return self._process is not None

    def report(self) -> dict[str, Any]:
        pid = self._process and self._process.pid
        return {"pid": pid, "token": self._token, "deaths": self._deaths} | self._history

    def tend(self, wanted: bool, token: str | None = None) -> None:
        """Take the next step towards what is wanted. Never waits."""
        now = time.monotonic()
        if self._process and (code := self._process.poll()) is not None:
            assert self._process.stdin
            self._process.stdin.close()
            if self._kill_at is None and wanted:
                self._died(_cause(code))
            self._process = self._kill_at = None
        if self._process is None:
            if wanted and (now >= self._next_start or token != self._token):
                self._start(token)
        elif self._kill_at is not None:
            if now >= self._kill_at:
                self._process.kill()
        elif not wanted or token != self._token:
            self._log.write("info", "stopping", f"Stopping {self._name}.", child=self._name)
            self._process.terminate()
            self._kill_at, self._next_start, self._deaths = now + KILL_AFTER, now, 0
        elif now - self._started > _STEADY:
            self._deaths = 0

    def _start(self, token: str | None) -> None:
        self._token, self._started = token, time.monotonic()
        arguments = ["run", "--watch", "--supervised", self._name]
        try:
            self._process = spawn(self._home, self._name, arguments, subprocess.PIPE)
        except OSError as error:
            self._died(f"could not be started: {error}")
        else:
            self._log.write("info", "starting", f"Starting {self._name}.", child=self._name)

    def _died(self, cause: str) -> None:
        delay = min(_FIRST_DELAY * 2 ** min(self._deaths, 16), _LAST_DELAY)
        self._deaths += 1
        self._next_start = time.monotonic() + delay
        self._history = {
            "restarts": self._history["restarts"] + 1,
            "last_error": f"The process {cause}.",
            "last_error_at": time.time(),
        }
        message = f"{self._name} {cause}. Starting it again in {delay:g} s."
        self._log.write("error", "died", message, child=self._name, delay=delay)


def _cause(code: int) -> str:
    if code < 0:
        return f"was ended by signal {-code} ({signal.strsignal(-code)})"
    return f"exited with status {code}"
