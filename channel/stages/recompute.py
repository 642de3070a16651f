"""A CME's parcel, made again from the store.

The CME may have gone on to later batches. That is harmless: their parcels come after this one,
and between them they leave every stretch as the store now gives it.
"""

from contextlib import ExitStack
from typing import Any

import numpy as np

from channel.engine import hours, marks
from channel.engine.legs import Legs
from channel.engine.rerun import rerun
from channel.faults.dispatches import Dispatch
from channel.metrics.calendar import Calendar
from channel.metrics.names import codes_in
from channel.metrics.scope import Scope
from channel.spool import parcels
from channel.spool.commit import Commit, working
from channel.spool.home import Home
from channel.spool.parcels import Item, Parcel
from channel.stages.inner import Replacement
from channel.stages.replay import replay
from channel.store import plans
from channel.store.draft import Draft
from channel.store.staged import items_of, scope_item
from channel.store.tables import READINGS
from channel.store.tiles import Tile
from channel.units import ALWAYS, NEVER, iso


def results(commit: Commit, sent: Dispatch, label: dict[str, Any]) -> Replacement:
    home = commit.home
    if sent.first >= NEVER:
        return Replacement([scope_item(commit, "changed", Scope.union([]), label)])
    plan = plans.numbered(home, label["plan"])
    calendar = Calendar(plan.timezone)
    with ExitStack() as held:
        # All of them, since a resource may have changed owner meanwhile.
        for cme in home.subchannels():
            held.enter_context(working(home, cme))
        # Never finished: what the CME stored is right already.
        draft = Draft(held.enter_context(Commit(home, commit.stage)), sent.shard)
        legs = Legs(draft, plan, label)
        spans = marks.spans(draft)
        if label["replay"]:
            changed = replay(legs, *label["replay"])
        else:
            touched = _touched(home, sent, spans)
            changed = Scope.union([touched, rerun(legs, [_onward(touched, spans)])])
        changed = changed.mapped(calendar.hour, calendar.hour_end)
        tiles = legs.results.for_loader + hours.resource_hours(draft, plan, changed, label)
        items = [
            scope_item(commit, "changed", changed, label),
            scope_item(commit, "covered", Scope.union(legs.results.covered), label),
            *(Item(content, commit.borrow(path)) for content, path in items_of(tiles)),
        ]
    horizon = home.memory("collector").get("horizon", ALWAYS)
    if horizon > label["horizon"] and sent.first < spans.first == horizon:
        return Replacement(
            items,
            f"It was made again, except for its violations and history before {iso(horizon)}: "
            "retention has closed that time since.",
        )
    return Replacement(items)


def inputs(home: Home, stage: str, sent: Dispatch) -> list[Parcel] | None:
    """What a stage made a parcel from. None unless all of it is in done/, and sound."""
    done = parcels.waiting(home, home.trays(stage).done)
    found = [parcel for parcel in done if sent.since <= parcel.batch <= sent.batch]
    for batch in range(sent.since, sent.batch + 1):
        parts = [parcel for parcel in found if parcel.batch == batch]
        if not parts or (stage == "ldr" and len(parts) < parts[0].shard.of):
            return None
    return found if all(parcel.is_sound() for parcel in found) else None


def _touched(home: Home, sent: Dispatch, spans: Scope) -> Scope:
    """Where the input had readings. Without the input, the same time for every resource."""
    found = inputs(home, f"cme.{sent.shard.number}", sent)
    if found is None:
        return Scope.between(spans.resources, sent.first, sent.last + 1)
    return Scope.union(
        Scope.around(Tile.staged(table, path, sent.shard).whole(()))
        for parcel in found
        for table in READINGS
        for path in parcel.holding(table.name)
    ).clipped(start=sent.first)


def _onward(touched: Scope, spans: Scope) -> Scope:
    """From each resource's first touched instant to its last reading. The stored state is the
    new one already, so it cannot show how far the change reached."""
    since = np.full(len(spans.resources), NEVER)
    codes = codes_in(touched.resources, spans.resources)[touched.resource]
    np.minimum.at(since, codes[codes >= 0], touched.start[codes >= 0])
    start = np.maximum(spans.start, since[spans.resource])
    return Scope.of(spans.resources, spans.resource, start, spans.end)
