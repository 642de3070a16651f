"""Stages whose work is done on the cluster. The daily loader needs none: it scatters its slices."""

import threading
from collections import Counter, deque
from collections.abc import Generator, Sequence
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from channel import parallel
from channel.cluster import shares
from channel.cluster.connection import Cluster, result
from channel.errors import ChannelError
from channel.faults import dispatches
from channel.intake import growth
from channel.intake.arrivals import Arrival
from channel.plan.model import Plan
from channel.spool.commit import Commit
from channel.spool.home import Home
from channel.stages.base import Stage
from channel.stages.cme import MetricEngine
from channel.stages.collector import Collector
from channel.stages.ldr import HourlyLoader
from channel.store import plans
from channel.units import ALWAYS

_PATIENCE = 1.0  # seconds
# Batch numbers need only rise, so each task has a block of its own. The last is kept spare.
_NUMBERS_PER_TASK = 1_000


@dataclass
class _Outcome:
    worked: bool = False
    paused: str | None = None
    tally: Counter[str] = field(default_factory=Counter)
    news: list[str] = field(default_factory=list)
    commits: list["_Unfinished"] = field(default_factory=list)

    def pass_to(self, stage: Stage) -> None:
        stage.tally.update(self.tally)
        for sentence in self.news:
            stage.say(sentence)


class RemoteStage(Stage):
    """A subchannel's CME, or the ldr: each step is one task."""

    def step(self) -> bool:
        if not (due := dispatches.due(self.home, self.name)):
            return False
        # Several subchannels gain more from working side by side than from rows in memory.
        worker = _cluster().makers.get(due[0].batch) if due[0].shard.of == 1 else None
        task = _cluster().submit(partial(_step, self.home), self.name, worker, urgent=True)
        outcome = result(task)
        outcome.pass_to(self)
        self.paused = outcome.paused
        # Even if this run of the task found nothing, a lost one may have done the work.
        if dispatches.due(self.home, self.name) != due:
            self.on_commit()
        return outcome.worked

    def work(self) -> bool:
        raise NotImplementedError


def _step(home: Home, name: str) -> _Outcome:
    stage = HourlyLoader(home, name) if name == "ldr" else MetricEngine(home, name)
    outcome = _Outcome(tally=stage.tally)
    stage.say = outcome.news.append
    outcome.worked, outcome.paused = stage.step(), stage.paused
    return outcome


class ScatteringCollector(Collector):
    """Workers parse, sort and write batches aside. They are committed here, in the files' order."""

    def load_all(self, plan: Plan, found: Sequence[Arrival]) -> bool:
        if not parallel.cluster:
            return super().load_all(plan, found)  # on trial, in a process of its own
        memory = self.recall()
        if memory.setdefault("subchannels", plan.subchannels) != plan.subchannels:
            return super().load_all(plan, found)  # it must see the old subchannels drain
        worked = False
        with closing(self._prepared(plan, found, memory)) as outcomes:
            for outcome in outcomes:
                for commit in outcome.commits:
                    self._conclude(plan, commit, is_last=commit is outcome.commits[-1])
                outcome.pass_to(self)
                worked |= outcome.worked
                if outcome.paused:
                    self.hold_off(outcome.paused)
                if outcome.paused or self.stopping.is_set():
                    break
        return worked

    def _prepared(
        self, plan: Plan, found: Sequence[Arrival], memory: dict[str, Any]
    ) -> Generator[_Outcome]:
        """Each share's outcome, in order. A thread that has made a batch of whole hours is given
        no other until the CME and the ldr have had it, so that they find its rows in memory."""
        cluster, prepare = _cluster(), partial(_prepare, self.home, plan.number)
        memory = {"batch": 0, "file": 0} | memory | {"taken": []}
        ahead: deque[tuple[Future[_Outcome], str | None]] = deque()
        cluster.makers.clear()
        try:
            for share in shares.cut(found, plan):
                threads = cluster.threads()
                while True:
                    finished = cluster.finished
                    while ahead and ahead[0][0].done():
                        yield result(ahead.popleft()[0])
                    busy = [worker for _, worker in ahead]
                    busy += [cluster.makers.get(batch) for batch in self.backlog()]
                    worker = next(iter(threads - Counter(filter(None, busy))), None)
                    # A stage that is far behind does best with many batches, so it gets more.
                    if worker or not (cluster.wait(finished, _PATIENCE) or ahead):
                        break
                if worker and share.ends_an_hour:
                    cluster.makers[memory["batch"] + 1] = worker
                ahead.append((cluster.submit(prepare, (share.files, memory), worker), worker))
                memory = memory | {
                    "batch": memory["batch"] + _NUMBERS_PER_TASK,
                    "file": memory["file"] + len(share.files),
                }
            while ahead:
                yield result(ahead.popleft()[0])
        finally:
            cluster.cancel([future for future, _ in ahead])

    def _conclude(self, plan: Plan, commit: "_Unfinished", is_last: bool) -> None:
        before, own = self.recall(), commit.memory
        memory = before | own | {"newest": max(before.get("newest", ALWAYS), own["newest"])}
        memory["taken"] = growth.watched(before, growth.watched(own))
        if "tenures" in memory:
            memory["tenures"] = own.get("tenures", {}) | before.get("tenures", {})
        with commit.resumed() as whole:
            if is_last and own["newest"] < memory["newest"]:
                # The task labelled its batches unaware of an earlier task's newer readings, and
                # later stages measure age by the last label. An empty batch puts that right.
                self._announce(whole, plan, memory)
            else:
                whole.remember(memory)
                self.finish(whole)


def _cluster() -> Cluster:
    assert isinstance(parallel.cluster, Cluster)
    return parallel.cluster


class _Unfinished(Commit):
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
    outcome: _Outcome

    def recall(self) -> dict[str, Any]:
        return dict(self.memory)

    def new_commit(self) -> Commit:
        return _Unfinished(self.home, self.name)

    def finish(self, commit: Commit, taken: object = ()) -> None:
        assert isinstance(commit, _Unfinished)
        self.memory = commit.memory
        self.outcome.commits.append(commit)

    def hold_off(self, reason: str) -> None:
        self.outcome.paused = reason


# A worker's thread keeps its collector, and with it what it has learnt of the polls' keys.
_local = threading.local()


def _prepare(home: Home, plan: int, job: tuple[Sequence[Arrival], dict[str, Any]]) -> _Outcome:
    if getattr(_local, "collector", None) is None or _local.collector.home != home:
        _local.collector = _Preparer(home, "collector")
    collector: _Preparer = _local.collector
    outcome = collector.outcome = _Outcome()
    collector.memory, collector.tally, collector.say = job[1], outcome.tally, outcome.news.append
    outcome.worked = collector.load_all(plans.numbered(home, plan), job[0])
    if collector.memory["batch"] >= job[1]["batch"] + _NUMBERS_PER_TASK:
        raise ChannelError(
            f"{job[0][0].name} is too big for one task. Load it without --scheduler."
        )
    return outcome
