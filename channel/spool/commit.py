"""The one commit routine. docs/on-disk-states.md lists its steps and what a crash leaves.

A commit is a set of files written aside, and a journal of the renames and removals that put
them in place. Once the journal is durable the commit has happened: whoever next takes the
home's lock finishes it.
"""

import errno
import json
import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Self, TypeVar

from channel import parallel
from channel.durable import make_folder, publish, sync
from channel.spool import locks
from channel.spool.home import Home

T = TypeVar("T")

Identity = tuple[int, int, int]

# More than this many are synced on several threads, so that their waits for the disk overlap.
_MANY_FILES = 24


class ConflictError(Exception):
    """Another worker replaced a file that this step relied on. The step must start again."""


def identity(status: os.stat_result) -> Identity:
    """Changes when a file is replaced or written to."""
    return status.st_ino, status.st_size, status.st_mtime_ns


class Commit:
    """Changes that take effect together in `finish`, or not at all. Threads may share one."""

    def __init__(self, home: Home, stage: str) -> None:
        self.home = home
        self.stage = stage
        self._folder = scratch(home, stage) / secrets.token_hex(8)
        self._puts: dict[Path, Path] = {}
        self._removals: set[Path] = set()
        self._retirements: list[tuple[Path, Path, Identity | None]] = []
        self._begun = False
        self._journalled = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if not self._journalled and self._folder.exists():
            shutil.rmtree(self._folder, ignore_errors=True)

    def aside(self) -> Path:
        """A new path to write a file at. It is thrown away unless it is `put`."""
        if not self._begun:
            self._folder.mkdir(parents=True, exist_ok=True)
            self._begun = True
        return self._folder / secrets.token_hex(8)

    def for_writing(self) -> "Commit":
        """For another process, which only writes aside: the same folder, with no changes."""
        other = Commit(self.home, self.stage)
        other._folder = self._folder
        return other

    def borrow(self, path: Path) -> Path:
        """A finished file under a second name aside, without copying it where that is possible."""
        aside = self.aside()
        try:
            os.link(path, aside)
        except OSError:
            shutil.copyfile(path, aside)
        return aside

    def put(self, aside: Path, target: Path) -> None:
        self._puts[target] = aside

    def put_bytes(self, content: bytes, target: Path) -> None:
        aside = self.aside()
        aside.write_bytes(content)
        self.put(aside, target)

    def remember(self, memory: dict[str, Any]) -> None:
        self.put_bytes(json.dumps(memory).encode(), self.home.memory_path(self.stage))

    def remove(self, path: Path) -> None:
        """Remove a file, which must still be there when the commit is made."""
        if self._puts.pop(path, None) is None:
            self._removals.add(path)

    def retire(self, path: Path, target: Path, expected: Identity | None = None) -> None:
        """Move an input on, last of all. It stays if it no longer has the expected identity."""
        self._retirements.append((path, target, expected))

    def finish(self) -> None:
        root = os.path.join(self.home.root, "")

        def short(path: Path) -> str:
            return os.fspath(path).removeprefix(root)

        journal = {
            "put": [(short(aside), short(target)) for target, aside in self._puts.items()],
            "remove": [short(path) for path in self._removals],
            "retire": [(short(a), short(b), expected) for a, b, expected in self._retirements],
        }
        draft = self.aside()
        draft.write_text(json.dumps(journal))
        # A folder takes room, and a journal must be one that a full disk can carry out.
        targets = [*self._puts, *(target for _, target, _ in self._retirements)]
        make_folder(*{target.parent for target in targets})
        # A file may have been written in the folder of another of the stage's commits.
        folders = {self._folder, *(aside.parent for aside in self._puts.values())}
        paths = [*self._puts.values(), draft, *folders, self._folder.parent]
        if len(paths) > _MANY_FILES:
            parallel.each(sync, paths)
        else:
            sync(*paths)
        with locks.exclusive(self.home.commit_lock):
            _complete(self.home)
            if not all(path.exists() for path in self._removals):
                raise ConflictError
            self._journalled = True
            os.rename(draft, self.home.journal)
            sync(self.home.work)
            _complete(self.home)
        self._journalled = False


def scratch(home: Home, stage: str) -> Path:
    return home.work / f"{stage}.aside"


@contextmanager
def working(home: Home, stage: str) -> Iterator[None]:
    """Be the only worker on a stage, with whatever a crashed one left finished or cleared."""
    with locks.exclusive(home.work / f"{stage}.lock"):
        if home.journal.exists():
            with locks.exclusive(home.commit_lock):
                _complete(home)
        folder = scratch(home, stage)
        make_folder(folder)
        for leftover in folder.iterdir():
            shutil.rmtree(leftover)
        yield


def observe(home: Home, look: Callable[[], T]) -> T:
    """Look at the home between commits. Files that `look` opens stay readable afterwards."""
    while True:
        with ExitStack() as held:
            try:
                held.enter_context(locks.shared(home.commit_lock))
            except FileNotFoundError:
                seen = look()
                if not home.commit_lock.exists():
                    return seen
                continue
            if not home.journal.exists():
                return look()
        with locks.exclusive(home.commit_lock):
            _complete(home)


def _complete(home: Home) -> None:
    """Carry out the journal, if there is one. Doing so again after a crash is harmless."""
    try:
        journal = json.loads(home.journal.read_bytes())
    except FileNotFoundError:
        return
    puts = [(home.root / aside, home.root / target) for aside, target in journal["put"]]
    removals = [home.root / path for path in journal["remove"]]
    for aside, target in puts:
        if aside.exists():
            _move(aside, target)
    sync(*{target.parent for _, target in puts})
    for path in removals:
        path.unlink(missing_ok=True)
    touched = {path.parent for path in removals}
    for source, destination, expected in journal["retire"]:
        path, target = home.root / source, home.root / destination
        with suppress(FileNotFoundError):
            if expected is None or identity(path.stat()) == tuple(expected):
                _move(path, target)
        touched |= {path.parent, target.parent}
    sync(*(folder for folder in touched if folder.exists()))
    home.journal.unlink()


def _move(source: Path, target: Path) -> None:
    make_folder(target.parent)
    try:
        os.rename(source, target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        arriving = target.with_name(".arriving")
        shutil.copy2(source, arriving)
        publish(arriving, target)
        source.unlink()
