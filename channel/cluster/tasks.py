"""What a worker runs for the collector, a CME or the ldr."""

import threading
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from channel.errors import ChannelError
from channel.intake.arrivals import Arrival
from channel.plan.model import Plan
from channel.spool.commit import Commit
from channel.spool.home import Home
from channel.stages.base import Stage
from channel.stages.cme import MetricEngine
from channel.stages.collector import Collector
from channel.stages.ldr import HourlyLoader
from channel.store import plans

# Batch numbers need only rise, so each task has a block of its own. The last is kept spare.
NUMBERS_PER_TASK = 1_000


@dataclass
class Outcome:
    worked: bool = False
    paused: str | None = None
    cut_short: bool = False  # some files found no room, and no later one may overtake them
    seconds: float = 0.0
    tally: Counter[str] = field(default_factory=Counter)
    news: list[str] = field(default_factory=list)
    commits: list["Unfinished"] = field(default_factory=list)

    def pass_to(self, stage: Stage) -> None:
        stage.tally.update(self.tally)
        for sentence in self.news:
            stage.say(sentence)


def step(home: Home, name: str) -> Outcome:
    stage = HourlyLoader(home, name) if name == "ldr" else MetricEngine(home, name)
    outcome = Outcome(tally=stage.tally)
    stage.say = outcome.news.append
    outcome.worked, outcome.paused = stage.step(), stage.paused
    return outcome


class Unfinished(Commit):
    """A commit whose files stay aside, for another process to finish."""

    memory: dict[str, Any]

    def remember(self, memory: dict[str, Any]) -> None:
        self.memory = memory

    def __exit__(self, *_: object) -> None:
        """Whatever is never finished is cleared by the collector's next step."""

    def resumed(self) -> Commit:
        commit = Commit(self.home, self.stage)
        vars(commit).update(vars(self))
        return commit


class _Preparer(Collector):
    """A collector that commits nothing."""

    memory: dict[str, Any]
    outcome: Outcome

    def recall(self) -> dict[str, Any]:
        return dict(self.memory)

    def new_commit(self) -> Commit:
        return Unfinished(self.home, self.name)

    def finish(self, commit: Commit, taken: object = ()) -> None:
        assert isinstance(commit, Unfinished)
        self.memory = commit.memory
        self.outcome.commits.append(commit)

    def _affordable(self, plan: Plan, costs: list[int]) -> int:
        count = super()._affordable(plan, costs)
        self.outcome.cut_short |= count < len(costs)
        return count

    def hold_off(self, reason: str) -> None:
        self.outcome.paused = reason


# A worker's thread keeps its collector, and with it what it has learnt of the polls' keys.
_local = threading.local()


def prepare(home: Home, plan: int, job: tuple[Sequence[Arrival], dict[str, Any]]) -> Outcome:
    if getattr(_local, "collector", None) is None or _local.collector.home != home:
        _local.collector = _Preparer(home, "collector")
    collector: _Preparer = _local.collector
    outcome = collector.outcome = Outcome()
    collector.memory, collector.tally, collector.say = job[1], outcome.tally, outcome.news.append
    began = time.monotonic()
    outcome.worked = collector.load_all(plans.numbered(home, plan), job[0])
    outcome.seconds = time.monotonic() - began
    if collector.memory["batch"] >= job[1]["batch"] + NUMBERS_PER_TASK:
        raise ChannelError(
            f"{job[0][0].name} is too big for one task. Load it without --scheduler."
        )
    return outcome
