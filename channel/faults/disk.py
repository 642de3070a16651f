"""How much of the disk intake may use."""

import os
from contextlib import suppress
from pathlib import Path

from channel.plan.model import Plan
from channel.spool.home import Home

# Unless the plan says otherwise. A small disk keeps only a share of itself.
_RESERVE = 64_000_000
_RESERVE_SHARE = 20

# A batch's samples, hours and history, and the tiles that are rewritten to take them in.
_GROWTH = 3
_BYTES_PER_READING = 32
_BYTES_PER_FILE = 1_000


def cost(readings: int) -> int:
    """The room that one raw file is expected to need on its way into the store."""
    return _BYTES_PER_FILE + readings * _BYTES_PER_READING


def room(home: Home, plan: Plan) -> float:
    """Free bytes, less the reserve and what the parcels on their way will need."""
    stages = [*home.subchannels(), "ldr"]
    queues = [home.trays(stage).do for stage in stages]
    queues += [home.trays(stage).output for stage in ("collector", *stages)]
    promised = _GROWTH * sum(map(_bytes_in, queues))
    least = float("inf")
    for folder in filter(Path.exists, (home.staging, home.store)):
        disk = os.statvfs(folder)
        # Some network and user-space file systems give no size.
        if size := disk.f_blocks * disk.f_frsize:
            usual = min(_RESERVE, size // _RESERVE_SHARE)
            reserve = usual if plan.reserve is None else plan.reserve
            least = min(least, disk.f_bavail * disk.f_frsize - reserve)
    return least - promised


def _bytes_in(folder: Path) -> int:
    total = 0
    for name in os.listdir(folder) if folder.is_dir() else ():
        with suppress(FileNotFoundError):
            total += (folder / name).stat().st_size
    return total
