"""Keeping the inner done/ folders small. The collector's holds raw files, and is never trimmed.

Files are unlinked outside any commit, since that needs no free space and each goes by itself.
"""

import os
import time
from contextlib import suppress
from pathlib import Path

from channel.faults import dispatches
from channel.plan.model import Plan
from channel.spool import parcels
from channel.spool.commit import observe
from channel.spool.home import Home, Trays
from channel.units import SECOND


def trim(home: Home, plan: Plan) -> int:
    """Remove the oldest files until the rest are within the plan's limits. Gives their number."""
    spare = _spare(home)
    excess = sum(status.st_size for _, status in spare) - plan.done_size
    oldest = time.time() - plan.done_age / SECOND
    for count, (path, status) in enumerate(spare):
        if excess <= 0 and status.st_mtime >= oldest:
            return count
        path.unlink(missing_ok=True)
        excess -= status.st_size
    return len(spare)


def release(home: Home) -> int:
    """Remove every file that gives room back: one that the store shares does not."""
    alone = [path for path, status in _spare(home) if status.st_nlink == 1]
    for path in alone:
        path.unlink(missing_ok=True)
    return len(alone)


def _spare(home: Home) -> list[tuple[Path, os.stat_result]]:
    """The files that no waiting parcel would be made again from, oldest first."""
    senders = [*home.subchannels(), "ldr"]
    spare = []
    folders = {stage: home.trays(stage).done for stage in ("pbl", *senders, "dldr", "alerter")}
    for stage, done in (folders | _acknowledged(home)).items():
        # Listed first: a file that comes later may be needed by a parcel that is sent later.
        names = sorted(os.listdir(done)) if done.is_dir() else []
        needed = _needed_from(home, stage) if names and stage in senders else None
        # The last of the pbl's is the plan in force.
        for name in names[:-1] if stage == "pbl" else names:
            path = done / name
            if needed is not None and parcels.is_staged(path) and int(name.split("-")[0]) >= needed:
                continue
            with suppress(FileNotFoundError):
                if path.is_file():
                    spare.append((path, path.stat()))
    return sorted(spare, key=lambda entry: entry[1].st_mtime_ns)


def _acknowledged(home: Home) -> dict[str, Path]:
    """The preaggregators' done/ folders. A site's own home, which is beside one, has the only
    dldr on the site's host, and so trims it too."""
    roots = list(home.staging.glob("preaggregator.*"))
    if home.root.name == "site" and home.root.parent.name.startswith("preaggregator."):
        roots.append(home.root.parent)
    return {root.name: Trays(root).done for root in roots}


def _needed_from(home: Home, sender: str) -> int | None:
    pending = observe(home, lambda: dispatches.unclaimed(home, sender))
    return min((sent.since for sent in pending), default=None)
