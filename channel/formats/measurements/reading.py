"""A measurement file's objects as readings. A reading's `line` is the number of its measValue."""

from collections.abc import Callable, Iterator
from functools import cached_property
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from channel.arrays import Flags, Ints, to_arrow
from channel.formats.buffers import distinct, join, take, text_array
from channel.formats.content import to_utf8
from channel.formats.measurements import periods, results
from channel.formats.measurements.batch import Batch
from channel.formats.measurements.document import Document
from channel.formats.measurements.naming import resource_names
from channel.formats.measurements.results import Cells, Counters
from channel.formats.measurements.scanner import Scanner
from channel.formats.names import Names, read_names
from channel.formats.readings import REJECTS, Readings
from channel.formats.tabular import Context
from channel.plan.model import matches

# A rule with this as its `metric` tells apart counters that share a name.
BLOCK_ID = "measInfoId"
_SHOWN = 300  # characters of a name or a value in a reject


class MeasurementReader:
    def __init__(self, blocks: Callable[[], Iterator[bytes]], context: Context) -> None:
        self._blocks = blocks
        self._context = context
        self._zone = ZoneInfo(context.rule.timezone or context.timezone)
        self._header: dict[str, str] = {}

    def __iter__(self) -> Iterator[Readings]:
        for batch in self._batches():
            yield _Objects(batch, self._context).read(self._zone)

    def texts(self, lines: Ints) -> pa.StringArray:
        """What names the measValues with these numbers, in the order asked."""
        found, index = [text_array([""])], np.zeros(len(lines), np.int64)
        count, last = 1, lines.max(initial=0)
        for batch in self._batches():
            end = batch.first + len(batch.objects)
            here = np.flatnonzero((lines >= batch.first) & (lines < end))
            found.append(_Objects(batch, self._context).texts(lines[here] - batch.first))
            index[here] = count + np.arange(len(here))
            count += len(here)
            if end > last:
                break
        return take(pa.concat_arrays(found), index)

    def describe(self) -> dict[str, str]:
        """How the file has been read so far."""
        facts = {
            "format": "3gpp",
            "version": self._header.get("fileFormatVersion"),
            "vendor": self._header.get("vendorName"),
            "timestamp": "endTime less duration",
            "resource": "dnPrefix, localDn, measObjLdn",
            "metric": f"{BLOCK_ID}/measType" if _by_block(self._context) else "measType",
            "time zone": str(self._zone),
        }
        return {key: text for key, text in facts.items() if text}

    def _batches(self) -> Iterator[Batch]:
        encoding, blocks = self._context.rule.encoding, self._blocks()
        document = Document("utf-8" if encoding else None, self._context.resource)
        for batch in Scanner(document).batches(to_utf8(blocks, encoding) if encoding else blocks):
            self._header = document.header
            yield batch


def _by_block(context: Context) -> bool:
    return context.rule.metric == BLOCK_ID


class _Objects:
    """Reads one batch."""

    def __init__(self, batch: Batch, context: Context) -> None:
        self._batch = batch
        self._context = context
        self._names, self._lists, self._indexed, self._suspect = zip(*batch.objects, strict=True)
        self._block = np.repeat(np.arange(len(batch.blocks)), batch.counts)
        self._rejects: list[pa.Table] = []
        self._empty = 0

    @cached_property
    def _counters(self) -> Counters:
        return Counters(self._batch.blocks)

    def read(self, zone: ZoneInfo) -> Readings:
        starts, faults = periods.starts(self._batch.blocks, zone)
        timed = np.array([not fault for fault in faults])[self._block]
        if len(untimed := np.flatnonzero(~timed)):
            self._reject(untimed, take(text_array(faults), self._block[untimed]))
        cells, bins = results.split_bins(self._wanted(self._cells(timed)))
        metrics = self._metrics(cells.counter, bins)
        numbers = results.numbers(cells.text)
        owner, value, exact = cells.owner, numbers.value, numbers.exact
        bad = np.flatnonzero([] if numbers.bad is None else numbers.bad)
        if len(bad):
            texts = text_array(repr(text[:_SHOWN]) for text in take(cells.text, bad).to_pylist())
            names = take(metrics.names, metrics.index[bad])
            self._reject(owner[bad], join(texts, " in ", names, " is not a number such as 1234.5"))
        kept: Ints | slice = slice(None)
        if not (finite := np.isfinite(value)).all():
            kept = np.flatnonzero(finite)
            self._empty += len(value) - len(kept) - len(bad)
            owner, value = owner[kept], value[kept]
            exact = exact[kept] if exact is not None and exact[kept].any() else None
        metrics = _used(metrics.names, metrics.index[kept])
        counts = np.diff(np.searchsorted(owner, np.arange(len(timed) + 1)))
        filled = np.flatnonzero(counts)
        resources = self._resources().only(filled)
        return Readings(
            resources=resources.names,
            resource=np.repeat(resources.index, counts[filled]),
            metrics=metrics.names,
            metric=metrics.index,
            time=np.repeat(starts[self._block], counts),
            value=value,
            exact=exact,
            line=owner + self._batch.first,
            texts=lambda lines: self.texts(lines - self._batch.first),
            empty=self._empty,
            rejects=pa.concat_tables(self._rejects).sort_by("line") if self._rejects else None,
            suspect=int(counts[np.fromiter(map(bool, self._suspect), bool)].sum()),
        )

    def texts(self, objects: Ints) -> pa.StringArray:
        def text(at: int) -> str:
            block = self._batch.blocks[self._block[at]]
            where = f" in measInfo {block.id[:_SHOWN]!r}" if block.id else ""
            return (
                f"measValue {self._names[at].decode()[:_SHOWN]!r}{where} "
                f"of {block.node[:_SHOWN]}, ending {block.end[:_SHOWN] or 'at no stated time'}"
            )

        unique, index = np.unique(objects, return_inverse=True)
        return take(text_array(map(text, unique.tolist())), index)

    def _reject(self, objects: Ints, reasons: pa.StringArray) -> None:
        columns = [to_arrow(objects + self._batch.first), self.texts(objects), reasons]
        self._rejects.append(pa.Table.from_arrays(columns, schema=REJECTS))

    def _cells(self, timed: Flags) -> Cells:
        """The results that have a period and a counter, in the file's order."""
        if not any(self._indexed):
            return self._listed_cells(timed)
        indexed = self._indexed_cells(timed)
        if self._lists.count(None) == len(timed):
            return indexed
        listed = self._listed_cells(timed)
        both = Cells(
            pa.concat_arrays([listed.text, indexed.text]),
            np.concatenate([listed.owner, indexed.owner]),
            np.concatenate([listed.counter, indexed.counter]),
        )
        return both.only(np.argsort(both.owner, kind="stable"))

    def _listed_cells(self, timed: Flags) -> Cells:
        text, counts = results.split_lists([listed or b"" for listed in self._lists])
        expected = self._counters.counts[self._block]
        blank = [at for at in np.flatnonzero(timed & (counts == 0)) if self._lists[at] is not None]
        self._empty += int(expected[blank].sum())
        if len(odd := np.flatnonzero(timed & (counts != expected) & (counts > 0))):
            reasons = (f"it has {counts[at]:,} results for {expected[at]:,} counters" for at in odd)
            self._reject(odd, text_array(reasons))
        owner = np.repeat(np.arange(len(counts)), counts)
        cells = Cells(text, owner, results.ranks(counts, self._counters.starts[self._block]))
        good = (timed & (counts == expected)) | (counts == 0)
        return cells if good.all() else cells.only(np.flatnonzero(good[owner]))

    def _indexed_cells(self, timed: Flags) -> Cells:
        text, p, counts = results.split_indexed(self._indexed)
        owner = np.repeat(np.arange(len(counts)), counts)
        cells = Cells(text, owner, self._counters.find(self._block[owner], p))
        known, dated = cells.counter >= 0, timed[owner]
        if len(odd := np.flatnonzero(dated & ~known)):
            reasons = (
                f'no measType has p="{n}"' if n >= 0 else "an r has no whole number as its p"
                for n in p[odd].tolist()
            )
            self._reject(owner[odd], text_array(reasons))
        good = known & dated
        return cells if good.all() else cells.only(np.flatnonzero(good))

    def _wanted(self, cells: Cells) -> Cells:
        """Without the cells whose counter has no name or is left out by the rule."""
        names, patterns = self._counters.names, self._context.rule.metrics
        if patterns is None and all(names):
            return cells
        named = np.array([bool(name) for name in names], bool)[cells.counter]
        if len(odd := cells.owner[~named]):
            reason = "a result's measType is empty, or shares its p with another"
            self._reject(odd, text_array([reason] * len(odd)))
        wanted = np.array([patterns is None or matches(name, *patterns) for name in names], bool)
        return cells.only(np.flatnonzero(named & wanted[cells.counter]))

    def _metrics(self, counter: Ints, bins: Ints | None) -> Names:
        names = self._counters.names
        if _by_block(self._context):
            ids = (block.id for block in self._batch.blocks for _ in block.counters)
            names = [f"{id}/{name}" if id else name for id, name in zip(ids, names, strict=True)]
        if bins is not None:
            binned = np.flatnonzero(bins)
            pairs, index = distinct(to_arrow(counter[binned] << 32 | bins[binned] - 1))
            counter = counter.copy()
            counter[binned] = len(names) + index
            names = names + [f"{names[n >> 32]}.{n & 0xFFFFFFFF}" for n in pairs.to_pylist()]
        metrics = read_names([text_array(names)])
        return Names(metrics.names, metrics.index.take(counter))

    def _resources(self) -> Names:
        names: list[bytes] = []
        for block, count in zip(self._batch.blocks, self._batch.counts, strict=True):
            names += resource_names(block.node, self._names[len(names) : len(names) + count])
        return self._context.memo.names([results.from_bytes(names)])


def _used(names: pa.StringArray, index: Ints) -> Names:
    return Names(names, index).only(np.arange(len(index)))
