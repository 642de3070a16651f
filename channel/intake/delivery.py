"""One raw file, read: its readings, and an account of every row that is not among them."""

import os
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa

from channel import tuning
from channel.arrays import Array, Flags, Ints, constant
from channel.errors import ChannelError, RefusedFileError
from channel.faults import causes
from channel.formats import KeyMemo, RawFile, Readings
from channel.intake.arrivals import Arrival
from channel.intake.rejects import Rejects
from channel.intake.spill import Spill
from channel.metrics import runs
from channel.metrics.frame import Frame
from channel.plan.model import Plan
from channel.spool.commit import Commit
from channel.units import ALWAYS, DAY, NEVER, iso, now

_FORBIDDEN = "This user may not read the file. Change its permissions."


@dataclass(eq=False)
class Delivery:
    """The readings are in `frames`, in the file's order, or for a big file in `spilled`."""

    arrival: Arrival
    id: int
    raw: RawFile
    scratch: Commit
    horizon: int  # readings before this have been purged
    frames: list[Frame] = field(default_factory=list)
    spilled: Spill | None = None
    readings: int = 0
    lines: int = 0  # that hold readings
    empty: int = 0
    earliest: int = NEVER
    latest: int = ALWAYS
    unreadable: int = 0
    suspect: int = 0
    counters: set[str] = field(default_factory=set)  # metrics that it declares to be so
    error: str | None = None
    ceiling: int = field(default_factory=lambda: now() + DAY)  # readings after this are set aside

    @cached_property
    def rejects(self) -> Rejects:
        return Rejects(self.scratch.aside)

    def set_aside(self, lines: Ints, reasons: pa.StringArray, parts: Ints | int) -> None:
        self.rejects.add(self.raw.rejects(lines, reasons, parts))

    def refuse(self, reason: str) -> None:
        self.error = reason
        self.frames, self.spilled = [], None
        self.readings = self.suspect = 0
        self.counters = set()
        self.earliest, self.latest = NEVER, ALWAYS

    def read(self) -> None:
        """Take in the file, or refuse it. A fault of the machine is raised instead."""
        try:
            for chunk in self.raw:
                self._take(chunk)
        except Exception as error:
            self.refuse(self._refusal(error))
        self.unreadable = self.rejects.count
        if not self.error and not self.readings:
            if self.unreadable:
                self.refuse(f"No row could be loaded. The first fault is on {self.rejects.first}")
            elif not self.empty:
                self.refuse("The file holds no readings.")

    def _refusal(self, error: Exception) -> str:
        cause = causes.system_error(error)
        if isinstance(cause, PermissionError) and not os.access(self.arrival.path, os.R_OK):
            return _FORBIDDEN
        if isinstance(error, RefusedFileError) and not causes.is_passing(error):
            return str(error)
        if cause:
            raise cause
        if isinstance(error, ChannelError | ImportError):
            raise error
        return f"The reader failed on this file: {type(error).__name__}: {error}"

    def _take(self, chunk: Readings) -> None:
        self.empty += chunk.empty
        self.suspect += chunk.suspect
        self.counters.update(chunk.counters)
        if chunk.rejects is not None:
            self.rejects.add(chunk.rejects)
        if not len(chunk):
            return
        # As narrow as it can be, since it is sorted along with the rest.
        file = constant(self.id, len(chunk), np.min_scalar_type(-self.id - 1))
        columns: dict[str, Array] = {"value": chunk.value, "line": chunk.line, "file": file}
        if chunk.exact is not None:
            columns["exact"] = chunk.exact
        if chunk.part:
            columns["part"] = np.full(len(chunk), chunk.part, np.uint64)
        frame = Frame(
            chunk.resources, chunk.metrics, chunk.resource, chunk.metric, chunk.time, columns
        )
        earliest, latest = frame.span
        if latest > self.ceiling:
            reason = "the time is more than a day in the future: check the poller's clock"
            frame = self._without(chunk, frame, frame.time > self.ceiling, reason)
        if earliest < self.horizon:
            reason = (
                f"retention has purged the readings before {iso(self.horizon)}, so this one's "
                "period cannot be worked out again"
            )
            frame = self._without(chunk, frame, frame.time < self.horizon, reason)
        if not len(frame):
            return
        if len(frame) < len(chunk):
            earliest, latest = frame.span
        if earliest == latest:
            frame = frame.timed(constant(latest, len(frame)))
        self.readings += len(frame)
        self.lines += int(np.count_nonzero(runs.changes(frame["line"])))
        self.earliest = min(self.earliest, earliest)
        self.latest = max(self.latest, latest)
        self.frames.append(frame)
        if self.readings > tuning.BATCH_ROWS // 2:
            self.spilled = self.spilled or Spill(self.scratch.aside())
            while self.frames:
                self.spilled.add(self.frames.pop(0))

    def _without(self, chunk: Readings, frame: Frame, bad: Flags, reason: str) -> Frame:
        if not bad.any():
            return frame
        self.rejects.add(self.raw.rejects_in(chunk, frame["line"][bad], reason))
        return frame.where(~bad)


def unread(
    arrival: Arrival, number: int, plan: Plan, horizon: int, memo: KeyMemo, scratch: Commit
) -> Delivery:
    raw = RawFile(
        arrival.path, plan.source_rule(arrival.name), plan.timezone, memo, plan.source_rule
    )
    return Delivery(arrival, number, raw, scratch, horizon)
