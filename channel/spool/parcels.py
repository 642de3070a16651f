"""A parcel is one subchannel's share of one batch, on its way between two stages.

It is one or more Parquet files, named

    BATCH-sKofN-fIofM-CONTENT-CHECKSUM.parquet

for file I of M, of subchannel K of N. The checksum is the XXH3-64 of the file's bytes.
"""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import xxhash

from channel.errors import ChannelError
from channel.spool.commit import Commit, observe
from channel.spool.home import Home

_NAME = re.compile(r"(\d+)-s(\d+)of(\d+)-f\d+of(\d+)-(\w+)-([0-9a-f]{16})\.parquet")


class Shard(NamedTuple):
    """Subchannel `number` of `of`: the resources whose names hash to it."""

    number: int = 1
    of: int = 1

    def __str__(self) -> str:
        return f"s{self.number}of{self.of}"

    def meets(self, other: "Shard") -> bool:
        return self.of != other.of or self.number == other.number


WHOLE = Shard()


class Item(NamedTuple):
    content: str
    path: Path


class DamagedFileError(ChannelError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} is damaged: its bytes no longer match its checksum.")


class DamagedParcelError(ChannelError):
    def __init__(self, parcel: "Parcel", fault: str) -> None:
        super().__init__(f"Parcel {parcel} is damaged: {fault}.")
        self.parcel = parcel


@dataclass(frozen=True)
class Parcel:
    batch: int
    shard: Shard
    items: tuple[Item, ...]
    files: int  # that it should have

    def __str__(self) -> str:
        return f"{self.batch:010d}-{self.shard}"

    def holding(self, content: str) -> list[Path]:
        return [item.path for item in self.items if item.content == content]

    def verify(self) -> None:
        if fault := self._fault():
            raise DamagedParcelError(self, fault)

    def is_sound(self) -> bool:
        return self._fault() is None

    def _fault(self) -> str | None:
        try:
            for item in self.items:
                if not is_intact(item.path):
                    return f"the bytes of {item.path.name} no longer match its checksum"
        except FileNotFoundError:
            return "a file is missing"
        return None if len(self.items) == self.files else "a file is missing"

    def move(self, commit: Commit, folder: Path) -> None:
        for item in self.items:
            commit.retire(item.path, folder / item.path.name)


def send(
    commit: Commit, batch: int, shard: Shard, items: Sequence[Item], folder: Path | None = None
) -> None:
    """Put files that were written aside into a folder as one parcel: by default, into output/."""
    output = folder or commit.home.trays(commit.stage).output
    for number, (content, path) in enumerate(items, 1):
        place = f"f{number:03d}of{len(items):03d}"
        commit.put(path, output / f"{batch:010d}-{shard}-{place}-{content}-{_sum(path)}.parquet")


def waiting(home: Home, folder: Path) -> list[Parcel]:
    """The parcels in a folder, oldest first. One arrives whole, so any that is not is damaged."""
    return observe(home, lambda: listed(folder))


def listed(folder: Path) -> list[Parcel]:
    """The same, inside `observe`."""
    names = os.listdir(folder) if folder.is_dir() else []
    found: dict[tuple[int, Shard, int], list[Item]] = defaultdict(list)
    for name in sorted(names):
        if match := _NAME.fullmatch(name):
            batch, number, of, count = map(int, match.groups()[:4])
            found[batch, Shard(number, of), count].append(Item(match[5], folder / name))
    return [
        Parcel(batch, shard, tuple(items), count)
        for (batch, shard, count), items in sorted(found.items())
    ]


def is_staged(path: Path) -> bool:
    return _NAME.fullmatch(path.name) is not None


def is_intact(path: Path) -> bool:
    return path.stem.endswith(_sum(path))


def _sum(path: Path) -> str:
    return xxhash.xxh3_64_hexdigest(path.read_bytes())
