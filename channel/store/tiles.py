"""A tile is one file of a table: some resources over some time. No row is in two tiles.

In the store it is named FIRST_LAST_ROWS_sKofN_TOKEN.parquet, by its first and last instants and
the subchannel that wrote it. The token is random, and begins with `p` once the tile is packed.
A name is never used twice, and a tile never changes.
"""

import re
import secrets
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from channel import tuning
from channel.arrays import Ints
from channel.durable import begin_sync
from channel.errors import ChannelError
from channel.metrics import runs
from channel.metrics.frame import NO_NAMES, Frame
from channel.metrics.merging import merge
from channel.metrics.names import codes_in, names_between
from channel.metrics.scope import Scope
from channel.spool.commit import Commit
from channel.spool.parcels import Shard
from channel.store import parquet, recent
from channel.store.tables import READINGS, SAMPLED, Table
from channel.units import DAY, HOUR

_FEW_STRETCHES = 4
_FEW_RESOURCES = 512
_FEW_EACH = 8  # rows for a resource
_NAME = re.compile(r"(-?\d+)_(-?\d+)_(\d+)_s(\d+)of(\d+)_(p?)[0-9a-f]+\.parquet")


@dataclass(eq=False)
class Tile:
    table: Table
    location: str  # a listing makes thousands of tiles, and few of them need a Path
    first: int
    last: int
    rows: int
    shard: Shard
    packed: bool = False

    @staticmethod
    def named(table: Table, folder: Path, name: str) -> "Tile | None":
        facts = _parsed(name)
        return Tile(table, f"{folder}/{name}", *facts) if facts else None

    @staticmethod
    def staged(table: Table, path: Path, shard: Shard) -> "Tile":
        with decoding(path):
            return _described(table, path, parquet.read_footer(path).groups, shard)

    def __getstate__(self) -> dict[str, Any]:
        """Another process opens the file for itself."""
        return {key: value for key, value in vars(self).items() if key not in ("file", "footer")}

    @cached_property
    def path(self) -> Path:
        return Path(self.location)

    @cached_property
    def file(self) -> pa.NativeFile:
        """Once open, the tile can be read even after a commit has removed it."""
        return pa.OSFile(self.location)

    @cached_property
    def footer(self) -> parquet.Footer:
        with decoding(self.location):
            return parquet.read_footer(self.file)

    def home_in(self, store: Path) -> Path:
        token = ("p" if self.packed else "") + secrets.token_hex(6)
        name = f"{self.first}_{self.last}_{self.rows}_{self.shard}_{token}.parquet"
        return store / self.table.folder / self.table.partition_name(self.first) / name

    def groups_in(self, scope: Scope) -> Iterator[tuple[int, tuple[int, int]]]:
        """The row groups that may hold rows in scope, each with the range of codes it spans."""
        for number, group in enumerate(self.footer.groups):
            codes = scope.codes_between(group.lowest, group.highest)
            if codes[0] < codes[1] and scope.meets(codes, group.first, group.last):
                yield number, codes

    def may_share_metrics(self, other: "Tile") -> bool:
        ours, theirs = self.footer.metrics, other.footer.metrics
        return ours is None or theirs is None or not set(ours).isdisjoint(theirs)

    def frames(self, groups: Collection[int], columns: Collection[str] | None) -> list[Frame]:
        if not groups:
            return []
        with decoding(self.location):
            return list(parquet.read(self.file, self.footer, self.table, groups, columns))

    def revisited(self, group: int, columns: Collection[str] | None) -> Frame:
        """A row group, kept in memory: each stage in turn reads it for a late reading."""
        wanted = [f.name for f in self.table.columns if columns is None or f.name in columns]
        key = f"{self.footer.id} {group} {[n for n in wanted if n not in self.footer.blank]}"
        if (frame := recent.find(key)) is None:
            (frame,) = self.frames([group], wanted)
            recent.keep(key, frame)
        return frame

    def names(self) -> pa.StringArray:
        """The sorted names of the resources or groups that have rows."""
        if self.table.columns:
            with decoding(self.location):
                return parquet.names_in(self.file, self.footer, self.table)
        rows = self.whole()  # as quick, and kept for the next step
        return rows.resources.take(rows.resource[runs.starts_of(rows.resource)])

    def remembered(self, columns: Collection[str] | None) -> Frame | None:
        frame = recent.find(self.footer.id)
        return frame if frame is None or columns is None else frame.only(*columns)

    def whole(self, columns: Collection[str] | None = None) -> Frame:
        if frame := self.remembered(columns):
            return frame
        frames = self.frames(range(len(self.footer.groups)), columns)
        frame = merge([parquet.no_frame(self.table, NO_NAMES), *frames])
        if self.table.read_soon and not self.table.columns:
            recent.keep(self.footer.id, frame)
        return frame


@contextmanager
def decoding(path: Path | str) -> Iterator[None]:
    """Name the file if what is read from it makes no sense."""
    try:
        yield
    except (OSError, ValueError, KeyError, TypeError, SystemError) as error:
        if isinstance(error, OSError) and error.errno:
            raise
        raise ChannelError(f"{path} is damaged ({error}). Restore it from a backup.") from error


def write(
    commit: Commit,
    table: Table,
    frame: Frame,
    shard: Shard,
    label: dict[str, Any] | None = None,
    packed: bool = False,
) -> list[Tile]:
    """Write a frame aside, as tiles that each lie in one partition."""
    tiles = []
    is_fresh = table in SAMPLED and not packed
    most = max(tuning.BATCH_ROWS * is_fresh, tuning.TILE_ROWS) // table.weight
    for part in _by_partition(table, frame):
        for start, stop in pairwise(parquet.cuts(part, most)):
            path = commit.aside()
            groups = parquet.write(path, table, part.part(start, stop), label, packed)
            begin_sync(path)
            tiles.append(_described(table, path, groups, shard, packed))
    return tiles


def write_all(
    commit: Commit, table: Table, frames: Sequence[Frame], shard: Shard, label: dict[str, Any]
) -> list[Tile]:
    """Write frames that share their names. Merging them saves a file and its names, which pays
    only for few rows."""
    filled = [frame for frame in frames if len(frame)]
    if filled and sum(map(len, filled)) < max(
        _FEW_EACH * len(filled[0].resources), tuning.ROW_GROUP_ROWS // 2
    ):
        filled = [merge(filled)]
    return [tile for frame in filled for tile in write(commit, table, frame, shard, label)]


def read(
    table: Table, tiles: Sequence[Tile], scope: Scope, columns: Collection[str] | None = None
) -> Frame:
    """The rows in scope, coded by the scope's names."""
    found = list(pieces(tiles, scope, columns))
    if len(found) > 1:
        return merge(found)
    return found[0] if found else parquet.no_frame(table, scope.resources)


def pieces(tiles: Sequence[Tile], scope: Scope, columns: Collection[str] | None) -> Iterator[Frame]:
    """The rows in scope, a row group at a time, oldest tile first."""
    for tile in sorted(tiles, key=lambda tile: tile.first):
        spans = dict(tile.groups_in(scope))
        if spans and (frame := tile.remembered(columns)):
            found = [_inside(frame, scope, (0, len(scope.resources)), tile.first, tile.last)]
        else:
            groups = [tile.footer.groups[number] for number in spans]
            is_few = len(spans) == 1 and len(scope.resources) <= _FEW_RESOURCES
            is_late = is_few and (tile.packed or tile.table in SAMPLED)
            frames = (
                [tile.revisited(min(spans), columns)] if is_late else tile.frames(spans, columns)
            )
            parts = zip(frames, spans.values(), groups, strict=True)
            found = [_inside(part, scope, span, g.first, g.last) for part, span, g in parts]
        yield from filter(None, found)


def _inside(frame: Frame, scope: Scope, span: tuple[int, int], first: int, last: int) -> Frame:
    """The rows in scope of a frame whose names lie in a span of its codes, coded as it is."""
    wanted = scope.resources[span[0] : span[1]]
    skipped, stop = 0, len(frame.resources)
    if stop > len(wanted):
        skipped, stop = names_between(frame.resources, wanted[0].as_py(), wanted[-1].as_py())
    if scope.covers_all(first, last) and frame.resources[skipped:stop].equals(wanted):
        return frame.of_resources(skipped, stop).shifted(scope.resources, span[0] - skipped)
    codes = codes_in(frame.resources[skipped:stop], wanted)
    known = np.flatnonzero(codes >= 0)
    if not len(known):
        return frame.part(0, 0)
    codes = np.where(codes < 0, -1, codes + span[0]).astype(np.int32)[known[0] : known[-1] + 1]
    low, high = skipped + int(known[0]), skipped + int(known[-1]) + 1
    frame = frame.of_resources(low, high).renamed(scope.resources, codes, low)
    if scope.covers(codes, first, last) or scope.covers_series(frame, frame.series.resource):
        return frame
    return frame.where(scope.holds(frame.resource, frame.time))


def _by_partition(table: Table, frame: Frame) -> Iterator[Frame]:
    if not len(frame):
        return
    first, last = frame.span
    starts = table.partition_starts(frame.time, first, last)
    # A few late rows must not make a big tile look as if it covered their day too.
    if table in READINGS and first // DAY < last // DAY and len(frame) > tuning.TILE_ROWS // 8:
        starts = next((s for s in _stretches(frame) if len(s) <= _FEW_STRETCHES), starts)
    if len(starts) == 1:
        yield frame
        return
    heads, partition = frame.periods(lambda time: np.searchsorted(starts, time, side="right"))
    lengths = runs.lengths_of(heads, len(frame))
    order, firsts = runs.grouped(partition)
    for own in np.split(order, firsts[1:]):
        yield frame.take(runs.rows_of(heads[own], lengths[own]))


def _stretches(frame: Frame) -> tuple[Ints, Ints]:
    """The first hours with rows: after each gap or UTC midnight, and after each midnight alone."""
    hours = np.unique(frame.periods(lambda time: time // HOUR)[1])
    new_day = runs.changes(hours * HOUR // DAY)
    new_stretch = new_day | runs.changes(hours - np.arange(len(hours)))
    return hours[new_stretch] * HOUR, hours[new_day] * HOUR


def _described(
    table: Table, path: Path, groups: list[parquet.RowGroup], shard: Shard, packed: bool = False
) -> Tile:
    first = min((group.first for group in groups), default=0)
    last = max((group.last for group in groups), default=0)
    return Tile(table, str(path), first, last, sum(group.rows for group in groups), shard, packed)


@lru_cache(maxsize=1 << 15)
def _parsed(name: str) -> tuple[int, int, int, Shard, bool] | None:
    match = _NAME.fullmatch(name)
    if not match:
        return None
    first, last, rows, number, of = map(int, match.groups()[:5])
    return first, last, rows, Shard(number, of), bool(match[6])
