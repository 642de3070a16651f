"""Sending one receiver's events in order, on a thread of its own so that nothing waits for it."""

import threading
import time
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from tenacity import (
    Retrying,
    retry_if_exception_type,
    stop_after_attempt,
    stop_before_delay,
    wait_exponential,
)

from channel.alerts import transport
from channel.alerts.events import Event, alert_of, events_of, labels_of
from channel.alerts.ledger import REMEMBERED, Ledger
from channel.alerts.outbox import MOST_PER_REQUEST, Outbox, Progress, events_in
from channel.alerts.transport import PassingError, RejectedError, SlowError, UndeliveredError
from channel.plan.alerts import Receiver
from channel.spool.commit import Commit, working
from channel.spool.home import Home
from channel.units import MINUTE, NEVER, SECOND, now

# Far more often than their lease needs, since an Alertmanager that restarts forgets its alerts.
REFRESH = MINUTE
FIRST_WAIT = 5 * SECOND
LONGEST_WAIT = 5 * MINUTE

SENT, SET_ASIDE = "events sent", "events set aside"


class Courier:
    def __init__(self, home: Home, receiver: Receiver) -> None:
        self.receiver = receiver
        self.outbox = Outbox(home, receiver.name)
        self.halt = threading.Event()
        self.tally: Counter[str] = Counter()
        self.rejection: str | None = None
        self.failure: BaseException | None = None  # the channel's own, such as a full disk
        self._born = now()
        self._answered = 0.0
        self._thread = threading.Thread()
        self._firing: dict[tuple[str, ...], Event] = {}

    @property
    def busy(self) -> bool:
        return self._thread.is_alive()

    def due(self) -> int:
        """When there is next something to send. A new process tries once without waiting,
        since whoever started it may just have mended the receiver."""
        progress, clock = self.outbox.progress(), now()
        due = 0 if self.outbox.files() else self._refresh_due(progress)
        if progress.failures and self._born <= progress.failed_at <= clock:
            wait = min(FIRST_WAIT << min(progress.failures - 1, 16), LONGEST_WAIT)
            return max(due, progress.failed_at + wait)
        return due

    def start(self) -> None:
        """Set out, if there is something to send."""
        if not self.busy and not self.halt.is_set() and self.due() <= now():
            self._answered = time.monotonic()
            self._thread = threading.Thread(target=self._run, name=self.outbox.worker, daemon=True)
            self._thread.start()

    def wait(self, deadline: float) -> None:
        """Wait while the receiver keeps answering. A name look-up, for one, cannot be cut off."""
        while self.busy:
            left = min(deadline, self._answered + transport.TIMEOUT + 1) - time.monotonic()
            if left <= 0:
                return
            self._thread.join(left)

    def _refresh_due(self, progress: Progress) -> int:
        if not self.receiver.is_alertmanager:
            return NEVER
        return (
            progress.refreshed_at + REFRESH if self._born <= progress.refreshed_at <= now() else 0
        )

    def _run(self) -> None:
        try:
            with working(self.outbox.home, self.outbox.worker):
                while not self.halt.is_set() and self.due() <= now():
                    self._round(self.outbox.progress())
        except BaseException as error:
            self.failure = error

    def _round(self, progress: Progress) -> None:
        files = self.outbox.files()
        if self.receiver.is_alertmanager:
            # Read after the listing, so that it is no older than the events.
            rows = Ledger(self.outbox.ledger, self.receiver, now()).firing()
            firing = (e for e in events_of(rows, now()) if e["violation"] not in progress.rejected)
            self._firing = {labels_of(event): event for event in firing}
        try:
            if not files:
                self._refresh(progress)
            for path in files:
                self._send_file(path, progress)
        except UndeliveredError as error:
            if isinstance(error, SlowError):
                progress.per_request = max(progress.per_request // 4, 1)
            progress.failures += 1
            progress.failed_at, progress.error = now(), str(error)
            self._save(progress)

    def _send_file(self, path: Path, progress: Progress) -> None:
        events = [] if self.halt.is_set() else events_in(path)
        done = progress.sent
        while done < len(events) and not self.halt.is_set():
            some = events[done : done + progress.per_request]
            batch, reason = list(takewhile(lambda e: not _is_orphan(e, progress), some)), None
            try:
                if not batch:
                    batch, reason = some[:1], "its raise was rejected"
                else:
                    self._post(batch, progress)
            except RejectedError as error:
                if len(batch) > 1:
                    progress.per_request = len(batch) // 2
                    continue
                reason = self.rejection = str(error)
            done += len(batch)
            progress.sent = done % len(events)
            _note_rejections(progress, batch, reason is not None)
            with Commit(self.outbox.home, self.outbox.worker) as commit:
                if reason:
                    self.outbox.set_aside(commit, batch, reason)
                if done == len(events):
                    self.outbox.retire(commit, path)
                self.outbox.note(commit, progress)
                commit.finish()
            self.tally[SET_ASIDE if reason else SENT] += len(batch)

    def _refresh(self, progress: Progress) -> None:
        firing = list(self._firing.values())
        for start in range(0, len(firing), MOST_PER_REQUEST):
            if self.halt.is_set():
                return
            try:
                self._post(firing[start : start + MOST_PER_REQUEST], progress)
            except RejectedError as error:
                self.rejection = str(error)  # Alertmanager keeps the request's other alerts
        progress.refreshed_at, progress.failures, progress.error = now(), 0, None
        self._save(progress)

    def _post(self, events: Sequence[Event], progress: Progress) -> None:
        content: object = {"version": 1, "receiver": self.receiver.name, "events": events}
        if self.receiver.is_alertmanager:
            # A series' violations share one alert, and the end of an old one must not resolve it.
            usable = (self._standing_for(event, progress) for event in events)
            content = [alert_of(event, now()) for event in usable]
        again = Retrying(
            retry=retry_if_exception_type(PassingError),
            wait=wait_exponential(multiplier=0.1),
            stop=stop_after_attempt(3) | stop_before_delay(1),
            reraise=True,
        )
        began = time.monotonic()
        try:
            again(transport.post, self.receiver, content)
        except RejectedError:
            self._heard(progress)
            raise
        self._heard(progress)
        if self._answered - began < transport.TIMEOUT / 4:
            progress.per_request = min(2 * progress.per_request, MOST_PER_REQUEST)

    def _standing_for(self, event: Event, progress: Progress) -> Event:
        firing = self._firing.get(labels_of(event), event)
        return event if firing["violation"] in progress.rejected else firing

    def _heard(self, progress: Progress) -> None:
        self._answered = time.monotonic()
        progress.failures, progress.error = 0, None

    def _save(self, progress: Progress) -> None:
        with Commit(self.outbox.home, self.outbox.worker) as commit:
            self.outbox.note(commit, progress)
            commit.finish()


def _is_orphan(event: Event, progress: Progress) -> bool:
    return event["event"] != "raise" and event["violation"] in progress.rejected


def _note_rejections(progress: Progress, events: Sequence[Event], rejected: bool) -> None:
    clock = now()
    for event in events:
        if _is_orphan(event, progress):
            progress.rejected[event["violation"]] = clock
        elif event["event"] == "raise" and rejected:
            progress.rejected[event["violation"]] = None
        else:
            progress.rejected.pop(event["violation"], None)
    progress.rejected = {
        violation: ended
        for violation, ended in progress.rejected.items()
        if ended is None or clock < ended + REMEMBERED
    }
