"""Deliveries joined into sorted batches, in which no file gives two values for one instant."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from channel import tuning
from channel.arrays import Ints
from channel.intake.delivery import Delivery
from channel.metrics import runs
from channel.metrics.calendar import Calendar
from channel.metrics.frame import Frame, merge
from channel.metrics.repeats import same_values
from channel.metrics.scope import Scope
from channel.store import slices, tiles
from channel.store.compaction import keys_in
from channel.store.tables import SORTED_RUNS


def grouped(deliveries: Iterable[Delivery], calendar: Calendar) -> Iterator[list[Delivery]]:
    """Deliveries to commit together. Cuts fall between hours where they can, so that each hour
    is summarised once."""
    group: list[Delivery] = []
    rows, latest = 0, 0
    for delivery in deliveries:
        full = len(group) >= tuning.BATCH_FILES or rows + delivery.readings > tuning.BATCH_ROWS
        if not full and rows >= tuning.BATCH_ROWS // 2 and delivery.readings:
            ended, begins = calendar.hour(np.array([latest, delivery.earliest]))
            full = begins > ended
        if group and (full or delivery.spilled or group[0].spilled):
            yield group
            group, rows = [], 0
        latest = max(latest, delivery.latest) if rows else delivery.latest
        group.append(delivery)
        rows += delivery.readings
    if group:
        yield group


def sorted_pieces(group: Sequence[Delivery], calendar: Calendar) -> Iterator[Frame]:
    """The group's readings, as one batch or several. Rows for one key keep their order."""
    spilled = group[0].spilled
    if not spilled:
        frames = [frame for delivery in group for frame in delivery.frames]
        yield merge([Frame.empty(), *frames], names_in_order=False)
        return
    for found, part in slices.of(spilled, Scope.between(keys_in(spilled)), calendar.hour):
        # Tiles are read oldest first, but the later row of the file must come later.
        frames = [tiles.read(SORTED_RUNS, [tile], part) for tile in spilled if tile in found]
        if piece := merge(frames):
            yield piece


@dataclass
class Clashes:
    """Rows that a later row of the same file displaced with another value, by file."""

    readings: Counter[int] = field(default_factory=Counter)
    lines: Counter[int] = field(default_factory=Counter)
    pairs: dict[int, list[tuple[Ints, Ints]]] = field(default_factory=lambda: defaultdict(list))
    example: dict[int, tuple[str, str]] = field(default_factory=dict)

    def removed_from(self, batch: Frame) -> Frame:
        if not len(batch):
            return batch
        changed = batch.new_instants()
        if changed.all():
            return batch
        starts = np.flatnonzero(changed | runs.changes(batch["file"]))
        lengths = runs.lengths_of(starts, len(batch))
        winner = np.repeat(starts + lengths - 1, lengths)
        displaced = ~same_values(batch, np.arange(len(batch)), batch, winner)
        rows = np.flatnonzero(displaced)
        rows = rows[np.argsort(batch["file"][rows], kind="stable")]
        for own in np.split(rows, runs.starts_of(batch["file"][rows])[1:]) if len(rows) else ():
            file, lines = int(batch["file"][own[0]]), batch["line"][own]
            self.readings[file] += len(own)
            self.lines[file] += len(np.unique(lines))
            self.pairs[file].append((lines, batch["line"][winner[own]]))
            resource, metric = batch.resource[own[0]], batch.metric[own[0]]
            self.example[file] = batch.resources[resource].as_py(), batch.metrics[metric].as_py()
        return batch.where(~displaced)

    def refusal(self, delivery: Delivery) -> str | None:
        if 3 * self.lines[delivery.id] <= delivery.lines:
            return None
        resource, metric = self.example[delivery.id]
        first, second = (int(lines[0]) for lines in self.pairs[delivery.id][-1])
        return (
            f"{self.lines[delivery.id]:,} of its {delivery.lines:,} rows clash with a later row "
            f"for the same resource, metric and time, so its key columns are wrong. Lines {first} "
            f"and {second} both give {metric!r} of {resource!r}. Name the columns that tell them "
            "apart in conf/channel.toml:\n\n"
            '[[source]]\nmatch = "FILE NAME"\nresource = ["COLUMN", "COLUMN"]'
        )

    def report(self, delivery: Delivery) -> None:
        for lines, winners in self.pairs.get(delivery.id, ()):
            order = np.argsort(lines, kind="stable")
            reasons = pc.binary_join_element_wise(
                "line ",
                pa.array(winners[order]).cast(pa.string()),
                " gives another value for the same resource, metric and time; the later row wins",
                "",
            )
            delivery.set_aside(lines[order], reasons)
