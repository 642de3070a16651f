"""Running every leg in which readings changed, and onward while the state differs."""

from collections.abc import Sequence

import numpy as np

from channel import tuning
from channel.engine import kinds, marks
from channel.engine.legs import Legs
from channel.metrics import runs
from channel.metrics.names import codes_in
from channel.metrics.scope import Scope
from channel.store.tables import DERIVED, MARKS, STATE
from channel.units import ALWAYS, NEVER


def rerun(legs: Legs, batches: Sequence[Scope]) -> Scope:
    """Bring what follows from readings in line with them. Gives where samples changed."""
    draft, results = legs.draft, legs.results
    pending = Scope.union(batches).compact()
    if not len(pending):
        return pending
    route = marks.plan_route(draft, pending, _last_instants(batches, pending))
    for table in (MARKS, *STATE.values()):
        draft.delete(table, marks.points(route.dropped))
    draft.add(draft.write(MARKS, route.marks.where(route.is_new)))

    # A leg may begin before the first change, but what it gives there is stored already.
    since = pending.start[runs.starts_of(pending.resource)]
    reach = np.full(len(since), ALWAYS)
    due = route.is_due.copy()
    while due.any():
        waiting = np.flatnonzero(due)
        first = waiting[runs.starts_of(route.marks.resource[waiting])]
        if len(first) > tuning.IN_STEP_ROWS and due[first + 1].any():
            # Resources that are ahead wait for the rest, or the same files would be read again.
            start, end = route.marks.time[first], route.marks.time[first + 1]
            first = first[start <= np.median(start + (end - start) // 2)]
        whose, after = route.marks.resource[first], first + 1
        final, fresh = route.is_last[after], route.was_last[first]
        differs, reached = legs.run(route.legs(first), since[whose], final, fresh)
        reach[whose] = np.maximum(reach[whose], reached)
        onward = differs | route.is_new[after] | (route.marks.time[after] < reach[whose])
        due[first] = False
        due[after] |= onward & ~route.is_last[after]

    stale = [Scope.union(s for own, s in results.stale if own is table) for table in DERIVED]
    for table, scope in zip(DERIVED, stale, strict=True):
        draft.delete(table, scope)
    draft.add(results.derived)
    kinds.refile(draft, legs.plan, Scope.union(results.misfiled))
    return Scope.union([pending, *stale, *results.misfiled])


def close_before(legs: Legs, horizon: int) -> None:
    """Move earlier marks up to the horizon, so that no reading before it is needed again."""
    draft = legs.draft
    old = marks.own(draft, end=horizon + 1)
    if not len(old) or old.time.min() == horizon:
        return
    last = old.take(old.lasts)
    last = last.where(last.time < horizon)
    ends = np.full(len(last), horizon)
    if len(last):
        stretch = Scope(last.resources, last.resource, last.time, ends)
        no = np.zeros(len(last), bool)
        legs.run(stretch, np.full(len(last), NEVER), final=no, fresh=no)
    for table in (MARKS, *STATE.values()):
        draft.delete(table, Scope.between(old.resources, end=horizon))
    draft.add(draft.write(MARKS, last.timed(ends)))


def _last_instants(batches: Sequence[Scope], pending: Scope) -> Scope:
    """The last instant that each batch brings for each resource, coded as `pending` is."""
    resource, end = [], []
    for batch in batches:
        lasts = runs.ends_of(runs.starts_of(batch.resource), len(batch)) - 1
        resource.append(codes_in(batch.resources, pending.resources)[batch.resource[lasts]])
        end.append(batch.end[lasts])
    ends = np.concatenate(end)
    return Scope(pending.resources, np.concatenate(resource), ends - 1, ends)
