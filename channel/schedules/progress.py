"""What is remembered of each report set between runs."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Self
from zoneinfo import ZoneInfo

from channel.plan.model import Plan
from channel.schedules.timing import runs_after
from channel.spool.commit import Commit, observe
from channel.spool.home import Home
from channel.units import to_datetime


def worker(name: str) -> str:
    """The name under which a set has its lock and its memory."""
    return f"reporter.{name}"


@dataclass(frozen=True)
class Progress:
    timing: str  # the schedule and the zone. With others, the set starts afresh
    through: int  # no run at or before this is owed
    last_run: int | None = None
    held_since: int | None = None  # when the owed run began to wait for the loaders
    tried: int | None = None  # the run that `reached` speaks of
    reached: tuple[str, ...] = ()  # "folder" and addresses, which a retry leaves out
    failures: int = 0  # in a row
    retry_at: int = 0
    tried_under: int = 0  # a plan's number. Under a later one, the retry does not wait
    error: str | None = None

    @classmethod
    def read(cls, home: Home, name: str) -> Self | None:
        memory = observe(home, lambda: home.memory(worker(name)))
        return replace(cls(**memory), reached=tuple(memory["reached"])) if memory else None

    def write(self, home: Home, name: str) -> None:
        """Call while `working` as the set's `worker`."""
        with Commit(home, worker(name)) as commit:
            commit.remember(asdict(self))
            commit.finish()


def standings(home: Home, plan: Plan) -> list[dict[str, Any]]:
    """Each set's state, as plain data."""

    def local(instant: int | None) -> str | None:
        moment = to_datetime(instant).astimezone(ZoneInfo(plan.timezone)) if instant else None
        return (moment and moment.isoformat(timespec="seconds")) or None

    rows = []
    for report in plan.reports:
        progress = Progress.read(home, report.name) or Progress("", 0)
        runs = runs_after(report.schedule, plan.timezone, progress.through)
        trouble = progress.error
        if progress.failures:
            trouble = (
                f"{trouble} (failures: {progress.failures}; next try {local(progress.retry_at)})"
            )
        elif progress.held_since:
            trouble = f"it has waited for the loaders since {local(progress.held_since)}"
        rows.append(
            {
                "name": report.name,
                "schedule": report.schedule,
                "last_run": local(progress.last_run),
                "next_run": local(next(runs, None)) if progress.through else None,
                "failures": progress.failures,
                "trouble": trouble,
            }
        )
    return rows
