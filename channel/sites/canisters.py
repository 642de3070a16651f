"""Bringing a canister's files to its owner's collector, in the order of the canister's log."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from channel.errors import ChannelError
from channel.intake import arrivals
from channel.plan.model import Canister, Plan
from channel.sites import canister_files
from channel.sites.canister_log import Log, Logged, OustedError
from channel.spool.commit import Commit, working
from channel.spool.home import Home
from channel.transport import Folder, MissingError, open_folder
from channel.transport.local import LocalFolder

# The most that a call brings in, and that may wait for the collector. The last file may go over.
MOST_FILES = 1000
MOST_BYTES = 256 << 20


def _to_stderr(news: str) -> None:
    print(news, file=sys.stderr)


def fetch(
    owner: Home,
    base: Path,
    plan: Plan,
    canister: Canister,
    say: Callable[[str], None] = _to_stderr,
) -> int:
    """Bring in the next files, and give their number. After a ChannelError, none has come in."""
    stage = _stage(canister)
    holder = f"preaggregator.{canister.preaggregator}" if canister.preaggregator else "collector"
    with (
        working(owner, stage),
        open_folder(canister.path, base) as folder,
        Commit(owner, stage) as commit,
    ):
        before = owner.memory(stage)
        load = _Load(commit, folder, owner.trays("collector").do / canister.name)
        try:
            _prepare(folder, canister)
            memory = _follow(Log(folder, holder, dict(plan.tenures)[canister.name]), load, before)
        except OustedError as ousted:
            if before.get("ousted") != ousted.tenure:
                with Commit(owner, stage) as note:
                    note.remember(before | {"ousted": ousted.tenure})
                    note.finish()
                say(f"Canister {canister.name} has a newer owner, from plan {ousted.tenure}.")
            return 0
        if memory != owner.memory(stage):
            commit.remember(memory)
            commit.finish()
    if load.missing:
        more = f" and {len(load.missing) - 1} more" if len(load.missing) > 1 else ""
        first = arrivals.as_text(load.missing[0])
        say(f"Canister {canister.name} no longer has {first}{more}: skipped.")
    return load.count


def is_behind(owner: Home, canister: Canister) -> bool:
    """Whether the last fetch left part of the canister's past still to be brought in."""
    return bool(owner.memory(_stage(canister)).get("behind"))


def _stage(canister: Canister) -> str:
    return f"canister.{canister.name}"


def _prepare(folder: Folder, canister: Canister) -> None:
    if not folder.is_folder():
        raise ChannelError(
            f"Canister {canister.name} has no folder at {folder.location}. "
            "Create or mount it, or correct its path."
        )
    for sub in ("do", "done"):
        folder.make_folder(sub)


class _Load:
    """The files that one commit adds to those waiting for the collector."""

    def __init__(self, commit: Commit, folder: Folder, tray: Path) -> None:
        self.folder = folder
        self.count = 0
        self.missing: list[str] = []
        self._commit, self._tray = commit, tray
        self._names: set[str] = set()
        self._parents: set[str] = set()
        self._last: tuple[int, str] | None = None
        self._bytes = 0
        for one in arrivals.waiting(tray):
            self._note(one.relative, one.status.st_size, one.status.st_mtime_ns)

    @property
    def is_full(self) -> bool:
        return len(self._names) >= MOST_FILES or self._bytes >= MOST_BYTES

    def add(self, file: Logged) -> bool:
        """False if the collector must first take what waits, or it would apply this too soon."""
        early = self._last is not None and (file.modified_ns, file.name) < self._last
        clash = file.name in self._parents or self._names & {file.name, *_parents(file.name)}
        if self.is_full or early or clash:
            return False
        try:
            aside = self._copy(file)
        except MissingError:
            self.missing.append(f"done/{file.done}")
            return True
        target = self._tray / file.name
        # The collector leaves emptied folders behind, and one may have this name.
        for emptied, _, _ in os.walk(target, topdown=False):
            os.rmdir(emptied)
        self._commit.put(aside, target)
        self._note(file.name, file.size, file.modified_ns)
        self.count += 1
        return True

    def start_again(self) -> dict[str, Any]:
        """Forget the cursor for good, before the log grows past it with other entries."""
        memory = {"behind": True}
        with Commit(self._commit.home, self._commit.stage) as commit:
            commit.remember(memory)
            commit.finish()
        return memory

    def _note(self, name: str, size: int, modified_ns: int) -> None:
        self._names.add(name)
        self._parents.update(_parents(name))
        self._last = modified_ns, name
        self._bytes += size

    def _copy(self, file: Logged) -> Path:
        aside = self._commit.aside()
        if isinstance(self.folder, LocalFolder):
            path = self.folder.root / "done" / file.done
            with suppress(OSError):
                if path.stat().st_mtime_ns == file.modified_ns:
                    os.link(path.resolve(), aside)
                    return aside
        self.folder.download(f"done/{file.done}", aside)
        os.utime(aside, ns=(file.modified_ns, file.modified_ns))
        return aside


def _parents(name: str) -> list[str]:
    return [name[:at] for at, letter in enumerate(name) if letter == "/"]


def _follow(log: Log, load: _Load, memory: dict[str, Any]) -> dict[str, Any]:
    """Load from the cursor on, and at the log's end take new files. Gives the new cursor."""
    number, index = (
        (memory["entry"], memory["file"]) if memory.get("log") == log.identity else (1, 0)
    )

    def cursor(behind: bool) -> dict[str, Any]:
        return {"log": log.identity, "entry": number, "file": index, "behind": behind}

    def bring(files: list[Logged]) -> bool:
        nonlocal number, index
        while index < len(files):
            if not load.add(files[index]):
                return False
            index += 1
        number, index = number + 1, 0
        return True

    files = log.entry(number)
    while files is not None or number < log.first:
        following = log.entry(number + 1)
        if files is None:
            load.missing.append(f"entry {number} of its log")
        elif following is None and index == 0:
            canister_files.retire(load.folder, files)  # only the last entry can be unfinished
        if not bring(files or []):
            return cursor(behind=True)
        files = following

    if not load.is_full and (found := canister_files.ready(load.folder, MOST_FILES, MOST_BYTES)):
        previous = log.entry(number - 1) if number > 1 else []
        if index or (previous is None and number > log.first):
            # The canister was restored from a backup, whose log ends before the cursor.
            return _follow(log, load, load.start_again())
        # A file that was replaced before it could be moved leaves a name that must stay unused.
        files = canister_files.named(load.folder, found, number, (f.done for f in previous or ()))
        log.append(number, files)
        canister_files.retire(load.folder, files)
        bring(files)
    return cursor(behind=False)
