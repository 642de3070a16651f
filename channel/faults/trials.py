"""Finding the input that kills a worker, by having child processes do the stage's steps.

Only the death of a child counts, since the parent lived to see it: whatever kills workers from
outside, however often, blames nothing.
"""

import json
import signal
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Protocol

from channel.errors import ChannelError

# Deaths with one input alone in hand, before that input is blamed.
DEATHS = 3

_ASKED_TO_STOP = (-signal.SIGTERM, -signal.SIGINT, -signal.SIGHUP)


class Patient(Protocol):
    """A stage, as a trial sees it."""

    tally: Counter[str]
    paused: str | None

    def tell(self, news: str) -> None: ...

    def should_stop(self) -> bool: ...

    def condemn(self, suspect: str, reason: str) -> None: ...


@dataclass
class _Outcome:
    in_hand: list[str] = field(default_factory=list)
    worked: bool | None = None  # None if the step never ended
    death: str | None = None


def hold(stage: Patient, command: list[str]) -> tuple[bool, bool]:
    """Work through what waits, halving it after each death. `command` does one step, and takes
    the most inputs for it as a last argument, with 0 for no limit.

    Gives whether any work was done, and whether the stage may work by itself again.
    """
    limit, suspects, worked = 0, 0, False
    deaths: Counter[str] = Counter()
    while not stage.should_stop():
        outcome = _run(stage, [sys.executable, "-P", *command, str(limit)])
        if outcome.worked is not None:
            worked |= outcome.worked
            suspects -= len(outcome.in_hand)
            if suspects <= 0 or not outcome.worked or not outcome.in_hand:
                return worked, not limit and not stage.paused
        elif outcome.death is None:
            break
        elif not outcome.in_hand:
            raise ChannelError(f"A worker died with no file in hand: {outcome.death}")
        else:
            suspects = len(outcome.in_hand)
            limit = max(suspects // 2, 1)
            suspect = outcome.in_hand[0]
            deaths[suspect] += suspects == 1
            if deaths[suspect] == DEATHS:
                reason = f"It stopped its worker {DEATHS} times when tried alone ({outcome.death})."
                stage.condemn(suspect, reason)
                return True, False
    return worked, False


def _run(stage: Patient, command: list[str]) -> _Outcome:
    """The child reports in lines of JSON, and ends as soon as its standard input closes."""
    outcome = _Outcome()
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe) as child:
        assert child.stdout is not None
        for line in child.stdout:
            if line.endswith(b"\n"):
                _take(stage, outcome, json.loads(line))
            if stage.should_stop():
                child.terminate()
        status = child.wait()
    if status in _ASKED_TO_STOP:
        outcome.death = None
    elif status and not outcome.death:
        outcome.death = signal.strsignal(-status) if status < 0 else f"exit status {status}"
    return outcome


def _take(stage: Patient, outcome: _Outcome, report: dict[str, Any]) -> None:
    stage.tally.update(report["tally"])
    if "news" in report:
        stage.tell(report["news"])
    if "failure" in report:
        raise ChannelError(report["failure"])
    outcome.in_hand = report.get("in_hand", outcome.in_hand)
    outcome.death = report.get("crash", outcome.death)
    if "worked" in report:
        outcome.worked, stage.paused = report["worked"], report["paused"]
