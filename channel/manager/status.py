"""What is waiting where, read from the folders alone."""

import os
from dataclasses import dataclass
from pathlib import Path

from channel.alerts.outbox import Outbox
from channel.intake import arrivals
from channel.manager import components
from channel.spool.commit import observe
from channel.spool.home import Home
from channel.store import plans
from channel.units import SECOND, now


@dataclass(frozen=True)
class Backlog:
    component: str
    waiting: int  # files in do/; for the fte, in the other stages' output/
    waiting_bytes: int
    oldest_seconds: float | None
    done: int


@dataclass(frozen=True)
class Delivery:
    receiver: str
    events_waiting: int
    raises_held: int
    failures: int  # in a row
    last_error: str | None


def backlogs(home: Home) -> list[Backlog]:
    names = components.in_use(home)

    def backlog(name: str) -> Backlog:
        folders = [home.trays(n).output for n in names] if name == "fte" else [home.trays(name).do]
        found = [arrival.status for folder in folders for arrival in arrivals.waiting(folder)]
        oldest = min((status.st_ctime for status in found), default=None)
        age = None if oldest is None else round(max(now() / SECOND - oldest, 0), 1)
        size = sum(status.st_size for status in found)
        return Backlog(name, len(found), size, age, len(_listing(home.trays(name).done)))

    return observe(home, lambda: [backlog(name) for name in names])


def deliveries(home: Home) -> list[Delivery]:
    names = [receiver.name for receiver in plans.current(home).receivers]

    def delivery(name: str) -> Delivery:
        outbox = Outbox(home, name)
        progress = outbox.progress()
        held = home.memory("alerter").get("receivers", {}).get(name, {}).get("held", 0)
        return Delivery(name, outbox.waiting(), held, progress.failures, progress.error)

    return observe(home, lambda: [delivery(name) for name in names])


def events_set_aside(home: Home) -> int:
    folder = home.failed / "alerts"
    return sum(path.read_bytes().count(b"\n") for path in folder.glob("*.jsonl"))


def set_aside(home: Home) -> dict[str, int]:
    names = _listing(home.failed)
    return {
        "refused_files": sum(name.endswith(".error.txt") for name in names),
        "files_with_rejects": sum(name.endswith(".rejects.csv") for name in names),
    }


def next_component(home: Home) -> str | None:
    """The first component in the flow that has work it can do."""
    for backlog in backlogs(home):
        if backlog.waiting:
            return backlog.component
    return None


def _listing(folder: Path) -> list[str]:
    return os.listdir(folder) if folder.is_dir() else []
