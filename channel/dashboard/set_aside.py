"""The refused files and rejected rows in staging/failed, read from the notes beside them."""

import csv
import io
import os
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from channel.spool.failures import REFUSED, REJECTS
from channel.spool.home import Home
from channel.units import iso

_MOST_BYTES = 65_536
_MOST_ROWS = 5
_MOST_CHARACTERS = 2000


def listing(home: Home, count: int) -> dict[str, Any]:
    """The newest first. An operator may be clearing the folder meanwhile."""
    notes = []
    for path in home.failed.glob("*"):
        with suppress(OSError):
            if path.name.endswith((REFUSED, REJECTS)) and not _is_delivered(path):
                notes.append((path.stat().st_mtime_ns // 1000, path))
    files = []
    for time, path in sorted(notes, reverse=True)[:count]:
        with suppress(OSError):
            files.append(_described(path) | {"time": iso(time)})
    return {"total": len(notes), "files": files}


def _is_delivered(path: Path) -> bool:
    """Whether this only looks like a note: a refused file can have any name, or be a link."""
    return path.is_symlink() or not path.is_file() or os.path.lexists(f"{path}{REFUSED}")


def _described(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        text = file.read(_MOST_BYTES).decode(errors="replace")
    name = os.fsencode(path.name).decode(errors="replace")
    if name.endswith(REFUSED):
        reason = text[:_MOST_CHARACTERS].strip()
        return {"name": name.removesuffix(REFUSED), "refused": True, "reason": reason}
    rows = []
    with suppress(csv.Error):
        for row in islice(csv.DictReader(io.StringIO(text, newline="")), _MOST_ROWS + 1):
            rows.append(
                {k: (row.get(k) or "")[:_MOST_CHARACTERS] for k in ("line", "text", "reason")}
            )
    return {
        "name": name.removesuffix(REJECTS),
        "refused": False,
        "rows": rows[:_MOST_ROWS],
        "more": len(rows) > _MOST_ROWS or path.stat().st_size > _MOST_BYTES,
    }
