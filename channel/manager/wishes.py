"""Which components the operator wants running. `start`, `stop` and `bounce` change this, and the
supervisor follows it."""

import json
import os
import secrets
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from channel.manager import components, posts
from channel.spool import locks
from channel.spool.home import Home

# Room that is kept in the file, so that `channel stop` works on a full disk.
_BLOCK = 4096


@dataclass
class Wishes:
    # Globs are kept as such, so that `cme.*` covers a later subchannel. The last match decides.
    rules: list[tuple[str, bool]] = field(default_factory=list)
    # A component is restarted when its token changes.
    bounces: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, home: Home) -> Self:
        try:
            with locks.shared(_lock(home)):
                return cls.read_while_editing(home)
        except FileNotFoundError:
            return cls()

    @classmethod
    def read_while_editing(cls, home: Home) -> Self:
        try:
            return cls(**json.loads(_path(home).read_bytes() or b"{}"))
        except FileNotFoundError:
            return cls()

    def write(self, home: Home) -> None:
        """Call while `editing`."""
        with open(os.open(_path(home), os.O_WRONLY | os.O_CREAT, 0o666), "wb") as file:
            file.write(json.dumps(asdict(self)).encode().ljust(_BLOCK))
            file.truncate()
            os.fsync(file.fileno())

    def set(self, pattern: str, wanted: bool) -> None:
        glob = components.as_glob(pattern)
        self.rules = [rule for rule in self.rules if glob not in ("*", rule[0])] + [(glob, wanted)]

    def bounce(self, name: str) -> None:
        self.bounces[name] = secrets.token_hex(4)

    def wants(self, name: str) -> bool:
        matching = (on for glob, on in reversed(self.rules) if components.means(glob, name))
        return next(matching, False)

    def wanted(self, home: Home) -> list[str]:
        return [name for name in components.in_use(home) if self.wants(name)]


def editing(home: Home) -> AbstractContextManager[None]:
    return locks.exclusive(_lock(home))


def _lock(home: Home) -> Path:
    return posts.folder(home) / "wishes.lock"


def _path(home: Home) -> Path:
    return posts.folder(home) / "wishes.json"
