"""Marks: the instants at which a resource's carried state is kept.

The state at a mark follows from all the resource's readings before it. A resource's first mark
is at its first reading and its last is just after its last, so work always runs from one mark
to the next. Which marks are kept in between decides only how much late data has to rerun.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from channel.arrays import Flags, Ints
from channel.metrics import runs
from channel.metrics.frame import Frame
from channel.metrics.merging import merge
from channel.metrics.names import subchannels_of
from channel.metrics.scope import EVERY_METRIC, Scope
from channel.store import tiles
from channel.store.compaction import keys_in
from channel.store.draft import Draft
from channel.store.parquet import no_frame
from channel.store.tables import MARKS
from channel.units import ALWAYS, DAY, HOUR, NEVER

# Most late data is only minutes late, so near the newest reading there is a mark for each hour.
_RECENT = 2 * HOUR


@dataclass(frozen=True)
class Route:
    """The marks of the resources in hand, sorted. A *leg* runs from a mark to the next."""

    marks: Frame
    is_new: Flags
    is_last: Flags
    was_last: Flags  # so that every reading after this mark is among the pending ones
    is_due: Flags  # the leg from this mark must be run, whatever state is carried into it
    dropped: Frame

    def legs(self, first: Ints) -> Scope:
        time = self.marks.time
        return Scope(self.marks.resources, self.marks.resource[first], time[first], time[first + 1])


def plan_route(draft: Draft, pending: Scope, stops: Scope) -> Route:
    """Marks for running the pending stretches, with new ones at the ends of the `stops`."""
    names = pending.resources
    firsts = runs.starts_of(pending.resource)
    old = _stored(draft, names, pending.start[firsts])
    earliest, latest = np.full((2, len(names)), NEVER)
    latest[old.resource[old.lasts]] = old.time[old.lasts]
    earliest[old.resource[old.starts]] = old.time[old.starts]
    opening = firsts[pending.start[firsts] < earliest]
    new = _marks(
        names,
        np.concatenate([pending.resource[opening], stops.resource]),
        np.concatenate([pending.start[opening], stops.end]),
    )
    marks = merge([old.plus(new=np.zeros(len(old), bool)), new.plus(new=np.ones(len(new), bool))])
    marks = marks.where(runs.changes(marks.resource, marks.time))

    keep = _worth_keeping(marks, pending)
    dropped = marks.where(~keep & ~marks["new"])
    marks = marks.where(keep)
    is_last = np.zeros(len(marks), bool)
    is_last[marks.lasts] = True
    since, until = _legs_under(marks, pending)
    depth = np.bincount(since, minlength=len(marks)) - np.bincount(until, minlength=len(marks))
    is_due = (np.cumsum(depth) > 0) | np.append(marks["new"][1:], False)
    was_last = marks.time == latest[marks.resource]
    return Route(marks, marks["new"], is_last, was_last, is_due & ~is_last, dropped)


def points(marks: Frame) -> Scope:
    return Scope.of(marks.resources, marks.resource, marks.time, marks.time + 1)


def _worth_keeping(marks: Frame, pending: Scope) -> Flags:
    resource, time = marks.resource, marks.time
    newest = np.repeat(time[marks.lasts], marks.lengths)
    reached = pending.end[runs.ends_of(runs.starts_of(pending.resource), len(pending)) - 1][
        resource
    ]
    # Marks beyond the work are left alone: late data would otherwise rewrite their tiles.
    keep: Flags = runs.changes(resource, time // DAY) | (time >= reached)
    keep |= runs.changes(resource, time // HOUR) & (time > newest - _RECENT)
    # A stored mark to start from. Each resource has one, or a new first mark, before its work.
    usable = ~marks["new"] | runs.changes(resource)
    keep[np.flatnonzero(usable)[_legs_under(marks.where(usable), pending)[0]]] = True
    return keep


def _legs_under(marks: Frame, scope: Scope) -> tuple[Ints, Ints]:
    """For each interval, the marks next outside it, or at its very start and end."""
    among, start, end = runs.pack(
        (marks.resource, marks.time), (scope.resource, scope.start), (scope.resource, scope.end)
    )
    return np.searchsorted(among, start, side="right") - 1, np.searchsorted(among, end)


def _stored(draft: Draft, names: pa.StringArray, needed: Ints) -> Frame:
    """Each resource's marks, from the start of the day of the last one at or before `needed`."""
    found = [no_frame(MARKS, names)]
    best = np.full(len(names), ALWAYS)
    for tile in sorted(draft.tiles([MARKS]), key=lambda tile: -tile.last):
        floor = best // DAY * DAY
        if tile.last < floor.min():
            break
        scope = Scope.of(names, np.arange(len(names)), floor, np.full(len(names), NEVER))
        for piece in tiles.pieces([tile], scope, ()):
            found.append(piece)
            early = piece.time <= needed[piece.resource]
            np.maximum.at(best, piece.resource[early], piece.time[early])
    marks = merge(found)
    return marks.where(marks.time >= (best // DAY * DAY)[marks.resource])


def _marks(names: pa.StringArray, resource: Ints, time: Ints) -> Frame:
    return Frame(names, EVERY_METRIC, resource, np.zeros(len(time), np.int32), time)


def own(draft: Draft, end: int = NEVER) -> Frame:
    """The marks, before an instant, of all the resources that the draft's subchannel owns."""
    found = draft.tiles([MARKS], last=end - 1)
    names = keys_in(found)
    names = names.filter(subchannels_of(names, draft.shard.of) == draft.shard.number)
    return tiles.read(MARKS, found, Scope.between(names, end=end))


def spans(draft: Draft) -> Scope:
    """Each resource, from its first mark to its last: the time in which it has readings."""
    marks = own(draft)
    return Scope.of(
        marks.resources, marks.series.resource, marks.time[marks.starts], marks.time[marks.lasts]
    )
