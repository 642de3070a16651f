"""One receiver's files, in staging/alerter/outbox/NAME-HASH/.

    FIRST-COUNT.jsonl   events that wait, one to a line; FIRST counts the alerter's events
    ledger.parquet      what the receiver has been told
    progress.json       how sending stands

The alerter's step adds events and keeps the ledger. The receiver's courier takes events away and
keeps the progress.
"""

import json
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from itertools import islice
from pathlib import Path

import xxhash

from channel.alerts.changes import STAGE
from channel.alerts.events import Event
from channel.spool.commit import Commit
from channel.spool.home import Home

MOST_PER_REQUEST = 100

_PER_FILE = 1000
_NAME = re.compile(r"\d{12}-\d+\.jsonl")


@dataclass
class Progress:
    """Instants are the wall clock's."""

    sent: int = 0  # events of the oldest file that are dealt with
    per_request: int = MOST_PER_REQUEST
    failures: int = 0  # in a row
    failed_at: int = 0
    error: str | None = None
    refreshed_at: int = 0  # when an Alertmanager last had every firing alert
    # Violations whose raise was rejected, each with when it ended, if it has.
    rejected: dict[str, int | None] = field(default_factory=dict)


class Outbox:
    def __init__(self, home: Home, receiver: str) -> None:
        self.home = home
        plain = re.sub(r"[^A-Za-z0-9_]+", "_", receiver)[:40]
        self.key = f"{plain}-{xxhash.xxh3_64_hexdigest(receiver.encode())}"
        self.folder = home.trays(STAGE).root / "outbox" / self.key
        self.ledger = self.folder / "ledger.parquet"
        self.worker = f"{STAGE}.{self.key}"  # whose lock its courier holds
        self._progress = self.folder / "progress.json"

    def files(self) -> list[Path]:
        names = os.listdir(self.folder) if self.folder.is_dir() else []
        return [self.folder / name for name in sorted(names) if _NAME.fullmatch(name)]

    def waiting(self) -> int:
        """How many events are yet to be sent. Call this inside `observe`."""
        counts = (int(path.stem.partition("-")[2]) for path in self.files())
        return sum(counts) - self.progress().sent

    def progress(self) -> Progress:
        try:
            return Progress(**json.loads(self._progress.read_bytes()))
        except FileNotFoundError:
            return Progress()

    def note(self, commit: Commit, progress: Progress) -> None:
        commit.put_bytes(json.dumps(asdict(progress)).encode(), self._progress)

    def add(self, commit: Commit, events: Iterable[Event], first: int) -> int:
        """Queue events, numbered from `first`. Gives the next number."""
        rest = iter(events)
        while some := list(islice(rest, _PER_FILE)):
            commit.put_bytes(_lines(some), self.folder / f"{first:012d}-{len(some)}.jsonl")
            first += len(some)
        return first

    def retire(self, commit: Commit, path: Path) -> None:
        commit.retire(path, self.home.trays(STAGE).done / f"{self.key}-{path.name}")

    def set_aside(self, commit: Commit, events: Sequence[Event], reason: str) -> None:
        target = self.home.failed / "alerts" / f"{self.key}-{events[0]['id']}.jsonl"
        commit.put_bytes(_lines([event | {"reason": reason} for event in events]), target)

    def abandon(self, commit: Commit, reason: str) -> int:
        """Forget the receiver, and set aside the events that wait. Gives their count."""
        count, sent = self.waiting(), self.progress().sent
        for path in self.files():
            self.set_aside(commit, events_in(path)[sent:], reason)
            commit.remove(path)
            sent = 0
        for path in filter(Path.exists, (self.ledger, self._progress)):
            commit.remove(path)
        return count


def events_in(path: Path) -> list[Event]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def _lines(events: Sequence[Event]) -> bytes:
    return "".join(json.dumps(event, ensure_ascii=False) + "\n" for event in events).encode()
