"""Sorting the changes that wait into each receiver's outbox.

The alerter remembers `events` and `steps`, which are counts; `plan`, the last under which the
ledgers were matched with the violations table; and for each of its `receivers` how many raises
are held and when the first must go.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from channel.alerts import changes
from channel.alerts.changes import STAGE
from channel.alerts.events import events_of
from channel.alerts.ledger import LONGEST_HOLD, Ledger
from channel.alerts.outbox import Outbox
from channel.intake import arrivals
from channel.metrics.frame import Frame
from channel.plan.model import Plan
from channel.spool.commit import Commit, observe
from channel.spool.home import Home
from channel.store.snapshot import Snapshot
from channel.store.tables import VIOLATIONS
from channel.store.tiles import Tile
from channel.units import NEVER, now


@dataclass(frozen=True)
class Work:
    """The home at one moment."""

    files: list[Path]
    settled: bool  # no reading is on its way to the violations table
    open_tiles: list[Tile] | None  # when the ledgers are to be matched with them


def find(home: Home, plan: Plan, memory: dict[str, Any]) -> Work | None:
    def look() -> Work | None:
        files, release = changes.waiting(home), next_release(memory)
        unmatched = bool(plan.receivers) and memory.get("plan") != plan.number
        if not files and not unmatched and release == NEVER:
            return None
        settled = _is_settled(home)
        newcomer = any(r.name not in memory.get("receivers", {}) for r in plan.receivers)
        if not (files or settled or newcomer or release <= now()):
            return None
        tiles = Snapshot(home).tiles([VIOLATIONS], NEVER, NEVER) if unmatched else None
        return Work(files, settled, tiles)

    return observe(home, look)


def next_release(memory: dict[str, Any]) -> int:
    return min((own["release"] for own in memory.get("receivers", {}).values()), default=NEVER)


def sort(commit: Commit, plan: Plan, memory: dict[str, Any], work: Work) -> None:
    home, clock = commit.home, now()
    steps, events = memory.get("steps", 0) + 1, memory.get("events", 0)
    outboxes = [Outbox(home, receiver.name) for receiver in plan.receivers]
    ledgers = [Ledger(o.ledger, r, clock) for o, r in zip(outboxes, plan.receivers, strict=True)]
    for path in work.files:
        news = changes.read(path)
        for ledger in ledgers:
            ledger.apply(news, path.stem)
        commit.retire(path, home.trays(STAGE).done / path.name)
    if work.open_tiles is not None:
        frames = [Frame.empty(), *(tile.whole() for tile in work.open_tiles)]
        now_open = pa.concat_tables([changes.still_open(f.where(f.time >= NEVER)) for f in frames])
        for ledger in ledgers:
            ledger.match(now_open, f"step {steps}")

    receivers = dict(memory.get("receivers", {}))
    for receiver, outbox, ledger in zip(plan.receivers, outboxes, ledgers, strict=True):
        ledger.release(everything=work.settled)
        ledger.save(commit)
        events = outbox.add(commit, (e for t in ledger.events for e in events_of(t, clock)), events)
        held = ledger.held_since()
        release = int(held.min()) + LONGEST_HOLD if len(held) else NEVER
        receivers[receiver.name] = {"held": len(held), "release": release}
    # Batches that were cut under a plan with no receivers record no changes, so matching goes on
    # until none can be left.
    matched = plan.number if work.settled else memory.get("plan")
    commit.remember({"steps": steps, "events": events, "plan": matched, "receivers": receivers})


def _is_settled(home: Home) -> bool:
    before = [home.trays(stage) for stage in ("collector", *home.subchannels())]
    folders = [home.trays("ldr").do, *(f for trays in before for f in (trays.output, trays.do))]
    return not any(map(arrivals.waiting, folders))
