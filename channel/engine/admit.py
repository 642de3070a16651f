"""New readings into the store: one for each series and instant, and the later file wins."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from channel import parallel
from channel.arrays import Flags, Ints
from channel.metrics import runs
from channel.metrics.frame import Frame
from channel.metrics.merging import merge
from channel.metrics.repeats import same_values
from channel.metrics.scope import Scope
from channel.store import slices, tiles
from channel.store.draft import Draft
from channel.store.tables import READINGS
from channel.store.tiles import Tile


@dataclass
class Admitted:
    """Where readings changed, and by raw file's id how many were there already."""

    changed: list[Scope] = field(default_factory=list)
    repeated: Counter[int] = field(default_factory=Counter)
    replaced: Counter[int] = field(default_factory=Counter)


def admit(draft: Draft, batch: Sequence[Tile]) -> Admitted:
    """A batch's rows for one key are in the order of their files."""
    admitted = Admitted()
    for tile in batch:
        if tile.rows:
            _admit(draft, tile, admitted, [other for other in batch if other.table != tile.table])
    return admitted


def _admit(draft: Draft, tile: Tile, admitted: Admitted, unrelated: list[Tile]) -> None:
    new = tile.whole(())
    first = new.new_instants()
    touched = Scope.around(new)
    near = [other for other in draft.covering(READINGS, touched) if other not in unrelated]
    near = [o for o in near if o.may_share_metrics(tile) and any(o.groups_in(touched))]
    stored = _stored(near, new.where(first), touched) if near else None
    if first.all() and not stored:
        draft.add([tile])
        admitted.changed.append(touched)
        return

    new = tile.whole()
    heads, rows = np.flatnonzero(first), np.arange(len(new))
    winners = runs.ends_of(heads, len(new)) - 1
    known, repeat = ~first, ~first & same_values(new, rows, new, rows - 1)
    changes = np.ones(len(heads), bool)
    if stored:
        place = new.take(heads).rows_in(stored)
        known[heads] = place >= 0
        repeat[heads] = (place >= 0) & same_values(new, heads, stored, place)
        changes = (place < 0) | ~same_values(new, winners, stored, place)
        displaced = stored.take(place[changes & (place >= 0)])
        for table in READINGS if len(displaced) else ():
            draft.delete(table, Scope.around(displaced), lambda old: old.rows_in(displaced) >= 0)
    admitted.repeated.update(_by_file(new["file"], repeat))
    admitted.replaced.update(_by_file(new["file"], known & ~repeat))
    kept = new.take(winners[changes])
    draft.add(draft.write(tile.table, kept))
    admitted.changed.append(Scope.around(kept))


def _stored(near: list[Tile], keys: Frame, touched: Scope) -> Frame | None:
    """The stored readings that have these keys."""

    def matching(part: Scope) -> Frame:
        old = tiles.read(READINGS[0], near, part, ("value", "exact"))
        place = keys.recoded(part.resources).rows_in(old)
        return old.take(place[place >= 0])

    return merge(parallel.each(matching, slices.by_resource(near, touched))) or None


def _by_file(file: Ints, chosen: Flags) -> dict[int, int]:
    ids, counts = np.unique(file[chosen], return_counts=True)
    return dict(zip(ids.tolist(), counts.tolist(), strict=True))
