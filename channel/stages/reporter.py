"""The reporter: runs each report set that falls due, once the loaders have caught up."""

import threading
import time
from dataclasses import replace

from channel.plan.model import Plan
from channel.plan.reports import ReportSet
from channel.schedules.loaders import Backlog
from channel.schedules.progress import Progress, worker
from channel.schedules.timing import latest_run
from channel.spool.commit import Commit, working
from channel.spool.home import Home
from channel.stages.base import Stage
from channel.store import plans
from channel.units import HOUR, MINUTE, now

_FIRST_RETRY, _LAST_RETRY = MINUTE, HOUR
_LONGEST_HOLD = HOUR
_BEHIND = "Files were still waiting to be loaded, so this report may be incomplete."
_LONGEST_ERROR = 1000

# In seconds.
_FETCHING = 30.0  # after a start, for other places' files to begin to arrive
_PARTING = 10.0  # after a request to stop, for a set to finish


class Reporter(Stage):
    """Each set runs in a thread, which `step` never waits for. End with `wait` or `close`."""

    def __init__(self, home: Home, name: str) -> None:
        super().__init__(home, name)
        self.watching = False
        self._began = time.monotonic()
        self._threads: dict[str, threading.Thread] = {}
        self._backlogs: dict[str, Backlog] = {}
        self._failure: Exception | None = None

    def work(self) -> bool:
        self._raise_failure()
        plan = plans.current(self.home)
        self._threads = {name: t for name, t in self._threads.items() if t.is_alive()}
        self._forget_all_but({report.name for report in plan.reports} | self._threads.keys())
        for report in plan.reports:
            if report.name not in self._threads:
                self._tend(plan, report)
        return False

    def wait(self) -> None:
        for thread in self._threads.values():
            thread.join()
        for name in self._backlogs:
            self.tally["report sets waiting"] += 1
            self.say(f'The report set "{name}" is due, and waits for the loaders to catch up.')
        self._raise_failure()

    def close(self) -> None:
        deadline = time.monotonic() + _PARTING
        for thread in self._threads.values():
            thread.join(max(deadline - time.monotonic(), 0))

    def _raise_failure(self) -> None:
        if self._failure:
            failure, self._failure = self._failure, None
            raise failure

    def _forget_all_but(self, names: set[str]) -> None:
        """A set that comes back is a new one, and owes nothing for the time between."""
        for path in self.home.memory_path(self.name).parent.glob(f"{worker('*')}.json"):
            if (name := path.stem.partition(".")[2]) not in names:
                self._backlogs.pop(name, None)
                with Commit(self.home, self.name) as commit:
                    commit.remove(path)
                    commit.finish()

    def _tend(self, plan: Plan, report: ReportSet) -> None:
        name, moment, timing = report.name, now(), f"{report.schedule} {plan.timezone}"
        progress = Progress.read(self.home, name)
        if progress is None or progress.timing != timing:
            self._backlogs.pop(name, None)
            self._amend(name, progress, Progress(timing, moment))
            return
        due = latest_run(report.schedule, plan.timezone, progress.through, moment)
        resting = moment < progress.retry_at and plan.number == progress.tried_under
        if due is None or resting:
            self._backlogs.pop(name, None)
            return
        fetches = plan.canisters or plan.topics or plan.preaggregators
        if self.watching and fetches and time.monotonic() - self._began < _FETCHING:
            return
        if name not in self._backlogs:
            self._backlogs[name] = Backlog(self.home)
        if not (loaded := self._backlogs[name].is_loaded()):
            if progress.held_since is None:
                self._amend(name, progress, replace(progress, held_since=moment))
            if moment - (progress.held_since or moment) < _LONGEST_HOLD:
                return
        del self._backlogs[name]
        arguments = plan, report, progress, due, None if loaded else _BEHIND
        self._threads[name] = threading.Thread(target=self._run, args=arguments, daemon=True)
        self._threads[name].start()

    def _amend(self, name: str, old: Progress | None, new: Progress) -> None:
        with working(self.home, worker(name)):
            if Progress.read(self.home, name) == old:
                new.write(self.home, name)

    def _run(
        self, plan: Plan, report: ReportSet, progress: Progress, due: int, note: str | None
    ) -> None:
        try:
            with working(self.home, worker(report.name)):
                if Progress.read(self.home, report.name) == progress:  # or another process ran it
                    self._deliver(plan, report, progress, due, note).write(self.home, report.name)
        except Exception as error:
            self._failure = error

    def _deliver(
        self, plan: Plan, report: ReportSet, progress: Progress, due: int, note: str | None
    ) -> Progress:
        from channel.reporting.reader import Channel  # the query layer is slow to import
        from channel.schedules.delivery import deliver

        reached = progress.reached if progress.tried == due else ()
        outcome = deliver(Channel(self.home.root), plan, report, due, reached, note)
        error = " ".join(outcome.errors)[:_LONGEST_ERROR] or None
        for remark in outcome.remarks:
            self.say(remark)
        if outcome.places:
            self.say(f'The report set "{report.name}" went to {", ".join(outcome.places)}')
        if error:
            self.say(f'The report set "{report.name}" failed: {error}')
        self.tally["report sets failed" if error else "report sets delivered"] += 1
        if outcome.is_final:
            return Progress(progress.timing, through=due, last_run=due, error=error)
        delay = min(_FIRST_RETRY << min(progress.failures, 10), _LAST_RETRY)
        return replace(
            progress,
            tried=due,
            reached=(*reached, *outcome.reached),
            failures=progress.failures + 1,
            retry_at=now() + delay,
            tried_under=plan.number,
            error=error,
        )
