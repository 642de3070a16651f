"""Files that grow after they were taken. They go back to do/, to be loaded again whole."""

import os
import re
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from channel.intake.arrivals import Arrival, stops_in_mid_line
from channel.spool.commit import Commit, identity
from channel.units import HOUR, now

# The files that are looked at again: the last so many, for so long.
_WATCHED_FILES = 1_000
_WATCHED_FOR = HOUR

_LINE = 1 << 16


class Taken(NamedTuple):
    relative: str  # its path below do/
    path: str  # where it went, from the home
    size: int
    when: int


def watched(memory: dict[str, Any], new: Iterable[Taken] = ()) -> list[Taken]:
    since = now() - _WATCHED_FOR
    taken = [*(Taken(*entry) for entry in memory.get("taken", ())), *new]
    return [entry for entry in taken[-_WATCHED_FILES:] if entry.when > since]


def grown(root: Path, do: Path, taken: Sequence[Taken]) -> list[Taken]:
    """Those that a writer has added to through the handle it still held."""
    found = {}
    for entry in taken:
        with suppress(FileNotFoundError):
            size = os.stat(f"{root}/{entry.path}").st_size
            if size > entry.size and not (do / entry.relative).exists():
                found[entry.relative] = entry
    return list(found.values())


def continued(root: Path, found: Sequence[Arrival], taken: Sequence[Taken]) -> dict[Taken, Arrival]:
    """Those whose writer opened the name again to append, and so made a new file of the rest."""
    latest = {entry.relative: entry for entry in taken}
    pairs = {}
    for arrival in found:
        with suppress(FileNotFoundError, PermissionError):
            entry = latest.get(arrival.relative)
            if entry and _completes(root / entry.path, arrival.path):
                pairs[entry] = arrival
    return pairs


def take_back(commit: Commit, do: Path, entry: Taken, rest: Arrival | None = None) -> bool:
    """Put a file in do/ again, joined to its `rest`. False if that has changed meanwhile."""
    path = commit.home.root / entry.path
    if rest is None:
        commit.retire(path, do / entry.relative)
    else:
        whole = commit.aside()
        shutil.copyfile(path, whole)
        with whole.open("ab") as joined, rest.path.open("rb") as tail:
            shutil.copyfileobj(tail, joined)
        if identity(rest.path.stat()) != identity(rest.status):
            return False
        commit.put(whole, rest.path)
        commit.remove(path)
    name = path.relative_to(commit.home.staging).as_posix().partition("/")[2]
    for note in (f"{name}.error.txt", f"{name}.rejects.csv"):
        if (commit.home.failed / note).exists():
            commit.remove(commit.home.failed / note)
    return True


def _completes(first: Path, rest: Path) -> bool:
    """Whether a file's first line is no row by itself, but ends the row at which another stops."""
    with first.open("rb") as file:
        if not stops_in_mid_line(file.fileno()):
            return False
        header = file.readline(_LINE)
        file.seek(max(first.stat().st_size - _LINE, 0))
        *above, cut = file.read().split(b"\n")
    with rest.open("rb") as file:
        ending = file.readline(_LINE)
    model = above[-1] if above else header
    mark = max((b",", b";", b"\t"), key=model.count)
    cells = model.count(mark)
    if (
        not above
        or not ending
        or ending.count(mark) >= cells
        or (cut + ending).count(mark) != cells
    ):
        return False
    return mark in ending or re.fullmatch(rb"[\d.eE+\-\s]*", ending) is not None
