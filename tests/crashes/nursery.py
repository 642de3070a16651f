"""Real `channel` processes without the wait for imports: each is forked from a warm parent.

The parent is this module run as a program. It takes one JSON request a line, and answers it.
"""

import ctypes
import json
import os
import pkgutil
import signal
import subprocess
import sys
import time
import traceback
from importlib import import_module
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
TIMEOUT = 60  # seconds; only a hung process takes this long
_PR_SET_PDEATHSIG = 1


class Nursery:
    """Every process ends when the nursery is closed, or its owner dies."""

    def __enter__(self):
        self._parent = subprocess.Popen(
            [sys.executable, "-m", "crashes.nursery"],
            cwd=TESTS,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        return self

    def __exit__(self, *_):
        with self._parent:
            os.killpg(self._parent.pid, signal.SIGKILL)

    def start(self, home, arguments, log, sizes=None, **taps):
        """Start a command and give its process id. `taps` are for `crashes.taps.install`."""
        arguments = ["--home", str(home), *arguments]
        return self._ask({"arguments": arguments, "log": str(log), "sizes": sizes, "taps": taps})

    def poll(self, pid):
        """The exit status, negative for a signal, or None while it runs. It is given only once."""
        return self._ask({"poll": pid})

    def wait(self, pid):
        deadline = time.monotonic() + TIMEOUT
        while (status := self.poll(pid)) is None:
            assert time.monotonic() < deadline, f"process {pid} has hung"
            time.sleep(0.003)
        return status

    def _ask(self, request):
        print(json.dumps(request), file=self._parent.stdin, flush=True)
        return json.loads(self._parent.stdout.readline())


def _serve():
    from channel.cli.process import prepare

    prepare()
    for package in ("channel.cli", "channel.manager", "channel.stages"):
        for module in pkgutil.iter_modules(import_module(package).__path__):
            import_module(f"{package}.{module.name}")
    import_module("crashes.taps")
    for request in map(json.loads, sys.stdin):
        if "poll" in request:
            pid, status = os.waitpid(request["poll"], os.WNOHANG)
            answer = os.waitstatus_to_exitcode(status) if pid else None
        elif not (answer := os.fork()):
            os._exit(_child(**request))
        print(json.dumps(answer), flush=True)


def _child(arguments, log, sizes, taps):
    try:
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        output = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        os.dup2(output, 1)
        os.dup2(output, 2)
        vars(import_module("channel.tuning")).update(sizes or {})
        import_module("crashes.taps").install(**taps)
        import_module("channel.cli").cli(arguments, prog_name="channel")
    except SystemExit as end:
        return end.code or 0
    except BaseException:
        traceback.print_exc()
    return 1


if __name__ == "__main__":
    _serve()
