"""Where things are in a channel's home."""

import json
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Trays:
    """One stage's folders."""

    root: Path

    @cached_property
    def do(self) -> Path:
        return self.root / "do"

    @cached_property
    def output(self) -> Path:
        return self.root / "output"

    @cached_property
    def done(self) -> Path:
        return self.root / "done"

    def create(self) -> None:
        for folder in (self.do, self.output, self.done):
            folder.mkdir(parents=True, exist_ok=True)


@dataclass(frozen=True)
class Home:
    root: Path

    @cached_property
    def conf(self) -> Path:
        return self.root / "conf"

    @cached_property
    def staging(self) -> Path:
        return self.root / "staging"

    @cached_property
    def failed(self) -> Path:
        return self.staging / "failed"

    @cached_property
    def store(self) -> Path:
        return self.root / "store"

    @cached_property
    def work(self) -> Path:
        """Locks, the commit journal and files that are being written."""
        return self.staging / ".work"

    @cached_property
    def receipts(self) -> Path:
        return self.staging / ".receipts"

    @cached_property
    def journal(self) -> Path:
        return self.work / "journal.json"

    @cached_property
    def commit_lock(self) -> Path:
        return self.work / "commit.lock"

    def trays(self, stage: str) -> Trays:
        return _trays(self.staging, stage)

    def subchannels(self) -> list[str]:
        """The CME stages that have folders here, which may be more than the plan now has."""
        numbers = (path.suffix[1:] for path in self.staging.glob("cme.*"))
        return [f"cme.{n}" for n in sorted(int(n) for n in numbers if n.isdecimal())]

    def memory_path(self, stage: str) -> Path:
        return self.store / f"_stages/{stage}.json"

    def memory(self, stage: str) -> dict[str, Any]:
        """What a stage last committed to remember."""
        try:
            remembered: dict[str, Any] = json.loads(self.memory_path(stage).read_bytes())
        except FileNotFoundError:
            return {}
        return remembered


@lru_cache(maxsize=256)
def _trays(staging: Path, stage: str) -> Trays:
    return Trays(staging if stage == "collector" else staging / stage)
