"""Rows that give another value than a later row of the same file does, for the same key."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from channel.arrays import Ints
from channel.formats.raw_file import LOOKED_UP
from channel.intake.delivery import Delivery
from channel.metrics import runs
from channel.metrics.frame import Frame
from channel.metrics.repeats import same_values


@dataclass
class Clashes:
    """By file's id: how many readings were displaced, and by which lines."""

    readings: Counter[int] = field(default_factory=Counter)
    pairs: dict[int, list[tuple[Ints, Ints, Ints]]] = field(
        default_factory=lambda: defaultdict(list)
    )
    example: dict[int, tuple[str, str]] = field(default_factory=dict)

    def removed_from(self, batch: Frame) -> Frame:
        """The batch is as a `Sorter` gives it."""
        if not len(batch) or "line" not in batch.columns:
            return batch
        changed, line = batch.new_instants(), batch["line"]
        # Each member of a bundle is a file of its own here, so a later one corrects.
        origin = batch.only("file", "part").columns.values()
        starts = np.flatnonzero(changed | runs.changes(*origin))
        lengths = runs.lengths_of(starts, len(batch))
        winner = np.repeat(starts + lengths - 1, lengths)
        displaced = ~same_values(batch, np.arange(len(batch)), batch, winner)
        rows = np.flatnonzero(displaced)
        rows = rows[np.argsort(batch["file"][rows], kind="stable")]
        for own in np.split(rows, runs.starts_of(batch["file"][rows])[1:]) if len(rows) else ():
            file, lines = int(batch["file"][own[0]]), line[own]
            self.readings[file] += len(own)
            parts = batch["part"][own] if "part" in batch.columns else np.zeros(len(own))
            self.pairs[file].append((lines, line[winner[own]], parts.astype(np.int64)))
            resource, metric = batch.resource[own[0]], batch.metric[own[0]]
            self.example[file] = batch.resources[resource].as_py(), batch.metrics[metric].as_py()
        return batch.where(~displaced)

    def refusal(self, delivery: Delivery) -> str | None:
        pairs = self.pairs.get(delivery.id)
        count = (
            len(np.unique(np.concatenate([parts << 40 | lines for lines, _, parts in pairs])))
            if pairs
            else 0
        )
        if 3 * count <= delivery.lines:
            return None
        resource, metric = self.example[delivery.id]
        first, second = (int(lines[0]) for lines in self.pairs[delivery.id][-1][:2])
        return (
            f"{count:,} of its {delivery.lines:,} rows clash with a later row "
            f"for the same resource, metric and time, so its key columns are wrong. Lines {first} "
            f"and {second} both give {metric!r} of {resource!r}. Name the columns that tell them "
            "apart in conf/channel.toml:\n\n"
            '[[source]]\nmatch = "FILE NAME"\nresource = ["COLUMN", "COLUMN"]\n'
            '# In 3GPP XML, to tell its blocks apart: metric = "measInfoId"'
        )

    def report(self, delivery: Delivery) -> None:
        if not (pairs := self.pairs.get(delivery.id)):
            return
        lines, winners, parts = map(np.concatenate, zip(*pairs, strict=True))
        by_line = np.argsort(lines, kind="stable")
        for order in np.split(by_line, range(LOOKED_UP, len(lines), LOOKED_UP)):
            reasons = pc.binary_join_element_wise(
                "line ",
                pa.array(winners[order]).cast(pa.string()),
                " gives another value for the same resource, metric and time; the later row wins",
                "",
            )
            delivery.set_aside(lines[order], reasons, parts[order])
