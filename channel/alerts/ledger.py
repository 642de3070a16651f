"""What one receiver has been told, and the events that a change makes for it."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from channel.alerts import changes
from channel.alerts.changes import SERIES, VIOLATION, flags, keys, marked, places, same_severity
from channel.arrays import Flags, Ints
from channel.metrics import runs
from channel.plan.alerts import Receiver
from channel.spool.commit import Commit
from channel.units import DAY, HOUR

UNKNOWN, HELD, FIRING, CLEARED = range(4)

# A channel that is never idle must still raise an old violation that is really open.
LONGEST_HOLD = HOUR
# How long after its clear a violation's withdrawal is still worth an event.
REMEMBERED = 7 * DAY

# `since` is when the row took its state, and `cause` the change that gave it.
_SCHEMA = pa.schema(
    [*VIOLATION, ("state", pa.int8()), ("since", pa.int64()), ("cause", pa.string())]
)


class Ledger:
    """A row for each violation whose raise is held, or was queued. Times are the wall clock's."""

    def __init__(self, path: Path, receiver: Receiver, clock: int) -> None:
        self._path, self._receiver, self._clock = path, receiver, clock
        self._rows = self._stored = changes.read(path) if path.exists() else _SCHEMA.empty_table()
        self.events: list[pa.Table] = []  # violations' rows with `event` and `cause`, in order

    def apply(self, news: pa.Table, cause: str) -> None:
        self._apply(news.append_column("cause", pa.repeat(cause, len(news))))

    def match(self, now_open: pa.Table, cause: str) -> None:
        """Catch up with the open violations, of which a new plan may show this receiver others."""
        wanted = now_open.filter(self._takes(now_open))
        live = self._rows.filter(self._column("state") != CLEARED)
        at = places(keys(wanted), keys(live))
        lost = live.filter(places(keys(live), keys(wanted)) < 0)
        unseen = wanted.filter(~same_severity(wanted, live, at))
        self.apply(pa.concat_tables([marked(lost, "gone", False), unseen]), cause)

    def release(self, everything: bool) -> None:
        """Raise what is held: all of it, or what has been held for as long as it may be."""
        overdue = self._column("since") + LONGEST_HOLD <= self._clock
        due = self._rows.filter((self._column("state") == HELD) & (overdue | everything))
        self._apply(marked(due, "open", True).append_column("cause", due["cause"]))

    def firing(self) -> pa.Table:
        return self._rows.filter(self._column("state") == FIRING)

    def held_since(self) -> Ints:
        since: Ints = self._column("since")[self._column("state") == HELD]
        return since

    def save(self, commit: Commit) -> None:
        if self._rows is not self._stored:
            old = self._column("since") + REMEMBERED < self._clock
            kept = self._rows.filter(~(old & (self._column("state") == CLEARED)))
            changes.write(commit, self._path, kept, "alert_ledger", {})

    def _apply(self, news: pa.Table) -> None:
        if not len(news):
            return
        at = places(keys(news), keys(self._rows))
        state = runs.pick(self._column("state"), at, UNKNOWN)
        is_open, closed, gone = (
            flags(pc.equal(news["change"], change)) for change in ("open", "closed", "gone")
        )
        fresh, takes, firing = flags(news["fresh"]), self._takes(news), state == FIRING

        regraded = is_open & firing & ~same_severity(news, self._rows, at)
        withdrawn = (gone & (state >= FIRING)) | regraded
        # One that takes the place of a firing violation is no new page, so it never waits.
        series = keys(news, SERIES)
        successor = places(series, series.filter(withdrawn & firing)) >= 0
        opens = is_open & takes & (~firing | regraded)
        held = opens & ~fresh & ~successor
        brief = closed & fresh & takes & (state < FIRING)
        cleared = closed & firing

        # A clear or withdrawal carries the severity that its raise had.
        told = self._rows["severity"].take(pa.array(at, mask=at < 0))
        severity = pc.if_else(pa.array(withdrawn | cleared), told, news["severity"])
        as_told = news.set_column(news.schema.get_field_index("severity"), "severity", severity)
        course = [
            _events(news, (opens & ~held) | brief, "raise"),
            _events(as_told, cleared | brief, "clear"),
        ]
        self.events += [
            _events(as_told, withdrawn, "withdraw"),
            pa.concat_tables(course).sort_by("started"),  # stable, so a raise precedes its clear
        ]

        replaced = ~(is_open & firing & ~regraded) & ~(closed & (state == CLEARED)) & (at >= 0)
        kept = np.ones(len(self._rows), bool)
        kept[at[replaced]] = False
        entries = [
            self._entries(news, held, HELD),
            self._entries(news, opens & ~held, FIRING),
            self._entries(as_told, cleared | brief, CLEARED),
        ]
        self._rows = pa.concat_tables([self._rows.filter(kept), *entries])

    def _entries(self, news: pa.Table, chosen: Flags, state: int) -> pa.Table:
        rows = news.filter(chosen)
        own = [np.full(len(rows), state, np.int8), np.full(len(rows), self._clock), rows["cause"]]
        return pa.table([*rows.select(VIOLATION.names).columns, *own], schema=_SCHEMA)

    def _takes(self, rows: pa.Table) -> Flags:
        if not self._receiver.severities:
            return np.ones(len(rows), bool)
        return flags(pc.is_in(rows["severity"], pa.array(self._receiver.severities)))

    def _column(self, name: str) -> Ints:
        values: Ints = self._rows[name].to_numpy()
        return values


def _events(news: pa.Table, chosen: Flags, event: str) -> pa.Table:
    rows = news.filter(chosen).select([*VIOLATION.names, "cause"])
    return rows.append_column("event", pa.repeat(event, len(rows)))
