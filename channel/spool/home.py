"""Where things are in a channel's home."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Trays:
    """One stage's folders."""

    root: Path

    @property
    def do(self) -> Path:
        return self.root / "do"

    @property
    def output(self) -> Path:
        return self.root / "output"

    @property
    def done(self) -> Path:
        return self.root / "done"

    def create(self) -> None:
        for folder in (self.do, self.output, self.done):
            folder.mkdir(parents=True, exist_ok=True)


@dataclass(frozen=True)
class Home:
    root: Path

    @property
    def conf(self) -> Path:
        return self.root / "conf"

    @property
    def staging(self) -> Path:
        return self.root / "staging"

    @property
    def failed(self) -> Path:
        return self.staging / "failed"

    @property
    def store(self) -> Path:
        return self.root / "store"

    @property
    def work(self) -> Path:
        """Locks, the commit journal and files that are being written."""
        return self.staging / ".work"

    @property
    def receipts(self) -> Path:
        return self.staging / ".receipts"

    def trays(self, stage: str) -> Trays:
        return Trays(self.staging if stage == "collector" else self.staging / stage)

    def subchannels(self) -> list[str]:
        """The CME stages that have folders here, which may be more than the plan now has."""
        numbers = (path.suffix[1:] for path in self.staging.glob("cme.*"))
        return [f"cme.{n}" for n in sorted(int(n) for n in numbers if n.isdecimal())]

    def memory_path(self, stage: str) -> Path:
        return self.store / "_stages" / f"{stage}.json"

    def memory(self, stage: str) -> dict[str, Any]:
        """What a stage last committed to remember."""
        try:
            remembered: dict[str, Any] = json.loads(self.memory_path(stage).read_bytes())
        except FileNotFoundError:
            return {}
        return remembered
