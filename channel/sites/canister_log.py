"""A canister's record of its owners, and of the files they took. See docs/transports.md.

Entries are numbered from 1 across all tenures. Owners need no lock, since each writes before it
looks: a new owner claims the canister and then finds the log's end, and an old one writes an entry
and then looks for a higher claim before it acts. So an entry is either seen by the new owner, or
was never acted on and is void.
"""

import json
import secrets
from typing import Any, NamedTuple

from channel.errors import ChannelError
from channel.transport import Folder

OWNER = ".channel/owner.json"
_CLAIMS = ".channel/claims"
_LOG = ".channel/log"


class Logged(NamedTuple):
    name: str  # below do/
    done: str  # below done/
    size: int
    modified_ns: int


class OustedError(Exception):
    """An owner with a higher tenure has the canister."""

    def __init__(self, tenure: int) -> None:
        self.tenure = tenure


class Log:
    """The log as its owner sees it. Opening it takes the canister over, if that is still to do."""

    def __init__(self, folder: Folder, owner: str, tenure: int) -> None:
        self._folder, self._tenure = folder, tenure
        claim = {"owner": owner, "tenure": tenure}
        recorded = self._read(OWNER, "owner", "tenure")
        if recorded and recorded["tenure"] > tenure:
            raise OustedError(recorded["tenure"])
        if recorded and recorded["tenure"] == tenure and recorded["owner"] != owner:
            raise ChannelError(
                f"{folder.location} belongs to {recorded['owner']} of another channel. "
                "List a canister in one channel only."
            )
        if tenure not in self.confirm():
            self._write(f"{_CLAIMS}/{tenure}.json", claim)
        start = self._start(tenure) or self._take_over()
        if recorded != claim:
            self._write(OWNER, claim)
        self.identity: str = start["log"]
        self._firsts: list[list[int]] = start["firsts"]

    @property
    def first(self) -> int:
        """The number of this tenure's first entry."""
        return self._firsts[-1][1]

    def confirm(self) -> list[int]:
        """The tenures that have been claimed, of which none may be higher than this one."""
        stems = (entry.name.removesuffix(".json") for entry in self._folder.list(_CLAIMS))
        tenures = sorted(int(stem) for stem in stems if stem.isdecimal())
        if tenures and tenures[-1] > self._tenure:
            raise OustedError(tenures[-1])
        return tenures

    def entry(self, number: int) -> list[Logged] | None:
        tenure = max(tenure for tenure, first in self._firsts if first <= number)
        if (content := self._read(name := _name(tenure, number), "files")) is None:
            return None
        try:
            files = [Logged(**file) for file in content["files"]]
            parts = {part for file in files for part in f"{file.name}/{file.done}".split("/")}
        except TypeError:
            raise self._damaged(name) from None
        if parts & {"", ".", ".."}:
            raise self._damaged(name)
        return files

    def append(self, number: int, files: list[Logged]) -> None:
        self._write(_name(self._tenure, number), {"files": [file._asdict() for file in files]})
        self.confirm()

    def _take_over(self) -> dict[str, Any]:
        """Fix where the last tenure ends, and so where this one starts."""
        start: dict[str, Any] = {"log": secrets.token_hex(8), "firsts": [[self._tenure, 1]]}
        for tenure in reversed(self.confirm()[:-1]):
            if last := self._start(tenure):
                end = self._end(*last["firsts"][-1])
                start = last | {"firsts": [*last["firsts"], [self._tenure, end]]}
                break
        self._write(f"{_LOG}/{self._tenure}/start.json", start)
        self.confirm()
        return start

    def _start(self, tenure: int) -> dict[str, Any] | None:
        return self._read(f"{_LOG}/{tenure}/start.json", "log", "firsts")

    def _end(self, tenure: int, first: int) -> int:
        """The first number that a tenure has not used, by doubling and then halving."""
        used, step = first - 1, 1
        while self._folder.exists(_name(tenure, used + step)):
            used, step = used + step, step * 2
        while step := step // 2:
            if self._folder.exists(_name(tenure, used + step)):
                used += step
        return used + 1

    def _read(self, name: str, *keys: str) -> dict[str, Any] | None:
        if (text := self._folder.read(name)) is None:
            return None
        try:
            content = json.loads(text)
            return {key: content[key] for key in keys}
        except (ValueError, KeyError, TypeError):
            raise self._damaged(name) from None

    def _write(self, name: str, content: dict[str, Any]) -> None:
        self._folder.write(name, json.dumps(content).encode())

    def _damaged(self, name: str) -> ChannelError:
        return ChannelError(
            f"{name} in {self._folder.location} is damaged. Restore it, or delete .channel/ "
            "there and move the files in done/ back to do/."
        )


def _name(tenure: int, number: int) -> str:
    return f"{_LOG}/{tenure}/{number:010d}.json"
