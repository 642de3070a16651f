"""What the document gives: measured objects, with their results still as text."""

from dataclasses import dataclass, field
from typing import TypeAlias

# A measValue: its measObjLdn, the text of its measResults, its r elements, and its suspect flag.
# The r elements are spelt `<r p="1">text</r>` or `<r p="1"/>`, with no other `"` or `<`.
Measured: TypeAlias = tuple[bytes, bytes | None, bytes, bytes | None]


@dataclass(eq=False)
class Block:
    """A measInfo: the node, period and counters that its objects share."""

    node: str
    id: str
    end: str = ""
    duration: str = ""
    counters: dict[int, str] = field(default_factory=dict)  # by p; "" where p is declared twice
    objects: int = 0

    def declare(self, p: int, name: str) -> None:
        if self.counters.setdefault(p, name) != name:
            self.counters[p] = ""


@dataclass
class Batch:
    """Consecutive objects of a file."""

    first: int  # the number of the first, from 1
    objects: list[Measured] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)  # of each block's objects here

    def add(self, block: Block, objects: list[Measured]) -> None:
        if not self.blocks or self.blocks[-1] is not block:
            self.blocks.append(block)
            self.counts.append(0)
        self.objects += objects
        self.counts[-1] += len(objects)
        block.objects += len(objects)
