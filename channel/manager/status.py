"""What is waiting where, read from the folders alone."""

import os
from dataclasses import dataclass
from pathlib import Path

from channel.alerts.outbox import Outbox
from channel.intake import arrivals
from channel.manager import components
from channel.sites import mail
from channel.spool import failures, parcels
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
    inboxes = {name: _queues(home, name) for name in names}

    def backlog(name: str) -> Backlog:
        folders = inboxes[name]
        found = [arrival.status for folder in folders for arrival in arrivals.waiting(folder)]
        oldest = min((status.st_ctime for status in found), default=None)
        age = None if oldest is None else round(max(now() / SECOND - oldest, 0), 1)
        size = sum(status.st_size for status in found)
        return Backlog(name, len(found), size, age, len(_listing(home.trays(name).done)))

    return observe(home, lambda: [backlog(name) for name in names])


def _queues(home: Home, name: str) -> list[Path]:
    kind, _, site = name.partition(".")
    if kind == "preaggregator":
        return [mail.site_home(home, site).trays("collector").do]
    if kind == "fte" and site:
        return [mail.at_site(home, site).output]
    return components.inboxes(home, name)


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
        "refused_files": sum(name.endswith(failures.REFUSED) for name in names),
        "files_with_rejects": sum(name.endswith(failures.REJECTS) for name in names),
    }


def next_component(home: Home) -> str | None:
    """The first component in the flow that has work it can do."""
    waiting = [backlog.component for backlog in backlogs(home) if backlog.waiting]
    return next((name for name in waiting if not _awaits_receipt(home, name)), None)


def _awaits_receipt(home: Home, name: str) -> bool:
    """Whether this is a link whose summaries are all at the centre, and not yet loaded."""
    kind, _, site = name.partition(".")
    if kind != "fte" or not site:
        return False
    from channel.stages.link import last_fetched

    if all(site != planned.name for planned in plans.current(home).preaggregators):
        return True
    sent = parcels.waiting(home, mail.at_site(home, site).output)
    newest = max((parcel.batch for parcel in sent), default=0)
    loaded = observe(home, lambda: mail.receipt(home, site))["through"]
    return loaded < newest <= observe(home, lambda: last_fetched(home, site))


def _listing(folder: Path) -> list[str]:
    return os.listdir(folder) if folder.is_dir() else []
