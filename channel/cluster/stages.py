"""Stages whose work is done on the cluster. The daily loader needs none: it scatters its slices."""

from collections import Counter, deque
from collections.abc import Generator, Sequence
from concurrent.futures import Future
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple

from channel import parallel
from channel.cluster import shares, tasks
from channel.cluster.connection import Cluster
from channel.cluster.tasks import NUMBERS_PER_TASK, Outcome, Unfinished
from channel.faults import dispatches
from channel.intake import growth
from channel.intake.arrivals import Arrival
from channel.plan.model import Plan
from channel.stages.base import Stage
from channel.stages.collector import Collector
from channel.units import ALWAYS

_PATIENCE = 1.5  # how long a thread waits with a batch, beside the time that making it took
_LOOK_AGAIN = 0.2  # seconds


class _Preparing(NamedTuple):
    task: Future[Outcome]
    worker: str
    batch: int  # to wait with, or 0


class RemoteStage(Stage):
    """A subchannel's CME, or the ldr: each step is one task."""

    def step(self) -> bool:
        if not (due := dispatches.due(self.home, self.name)):
            return False
        # Several subchannels gain more from working side by side than from rows in memory.
        worker = _cluster().makers.of(due[0].batch) if due[0].shard.of == 1 else None
        task = _cluster().submit(partial(tasks.step, self.home), self.name, worker, urgent=True)
        outcome = _cluster().result(task)
        outcome.pass_to(self)
        self.paused = outcome.paused
        # Even if this run of the task found nothing, a lost one may have done the work.
        if dispatches.due(self.home, self.name) != due:
            self.on_commit()
        return outcome.worked

    def work(self) -> bool:
        raise NotImplementedError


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
                if outcome.cut_short or self.stopping.is_set():
                    break
        return worked

    def _prepared(
        self, plan: Plan, found: Sequence[Arrival], memory: dict[str, Any]
    ) -> Generator[Outcome]:
        """Each share's outcome, in order. A thread that has made a batch of whole hours is given
        no other until the CME and the ldr have had it, so that they find its rows in memory."""
        cluster, prepare = _cluster(), partial(tasks.prepare, self.home, plan.number)
        memory = {"batch": 0, "file": 0} | memory | {"taken": []}
        ahead: deque[_Preparing] = deque()

        def oldest() -> Outcome:
            task, worker, batch = ahead.popleft()
            outcome = cluster.result(task)
            if batch:
                # Not for long: a stage that is far behind does best with many batches.
                cluster.makers.note(batch, worker, outcome.seconds * _PATIENCE)
            return outcome

        try:
            for share in shares.cut(found, plan, cluster.threads().total()):
                threads = cluster.threads()
                while True:
                    finished = cluster.finished
                    while ahead and ahead[0].task.done():
                        yield oldest()
                    busy = [one.worker for one in ahead]
                    busy += filter(None, map(cluster.makers.of, self.backlog()))
                    if worker := next(iter(threads - Counter(busy)), None):
                        break
                    if self.stopping.is_set():
                        return
                    if not cluster.wait(finished, _LOOK_AGAIN):
                        threads = cluster.threads()
                task = cluster.submit(prepare, (share.files, memory), worker)
                ahead.append(_Preparing(task, worker, (memory["batch"] + 1) * share.ends_an_hour))
                memory = memory | {
                    "batch": memory["batch"] + NUMBERS_PER_TASK,
                    "file": memory["file"] + len(share.files),
                }
            while ahead:
                yield oldest()
        finally:
            cluster.cancel([one.task for one in ahead])

    def _conclude(self, plan: Plan, commit: Unfinished, is_last: bool) -> None:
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
