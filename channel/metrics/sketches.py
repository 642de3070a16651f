"""DDSketches (Masson, Rim and Lee, 2019), many at a time.

A value's bin is floor(log_gamma |value|), moved clear of zero and given the value's sign; zero has
a bin of its own. A sketch is a string of little-endian 32-bit entries in bin order, each
`bin << 14 | count`. A larger count takes several entries. Counts are exact, so merged sketches
are the same whatever the order of merging.
"""

import numpy as np
import pyarrow as pa

from channel.arrays import Array, Floats, Ints
from channel.metrics import runs

# A little inside the promised 1%, which leaves room for rounding at a bin's edge.
ACCURACY = 0.0099
_GAMMA = (1 + ACCURACY) / (1 - ACCURACY)
_LOG_GAMMA = float(np.log(_GAMMA))

_BIN_BITS = 18
_COUNT_BITS = 14
_MOST = (1 << _COUNT_BITS) - 1
_ZERO = 1 << (_BIN_BITS - 1)
_TINY = np.finfo(float).tiny  # it and all smaller numbers share the bin of zero
_CLEAR = int(-np.log(_TINY) / _LOG_GAMMA)


def bins_of(values: Floats) -> Ints:
    """Bins sort as their values do."""
    bins = np.empty(len(values), np.int32)
    for part in runs.blocks(len(values)):
        own = values[part]
        signed = own.min() < 0
        size = np.maximum(np.abs(own) if signed else own, _TINY)
        np.log(size, out=size)
        size *= 1 / _LOG_GAMMA
        np.add(size, _ZERO + _CLEAR + 1, out=bins[part], casting="unsafe")
        if signed:
            np.subtract(2 * _ZERO, bins[part], out=bins[part], where=own < 0)
    return bins


def of_sorted(bins: Ints, starts: Ints) -> pa.Array:
    """A sketch of each run of bins, where each run is sorted."""
    firsts = np.flatnonzero(runs.changes_within(bins, starts))
    counts = runs.lengths_of(firsts, len(bins))
    return _encoded(bins.take(firsts), counts, np.searchsorted(firsts, starts))


def of_scattered(bins: Ints, lengths: Ints, owner: Ints) -> pa.Array:
    """A sketch for each owner from 0 up, of the runs of bins that it owns. Each owns some."""
    kind = np.int32 if int(owner.max()) < 1 << (31 - _BIN_BITS) else np.int64
    keys = np.repeat(np.left_shift(owner, _BIN_BITS, dtype=kind), lengths)
    keys |= bins
    keys.sort()
    firsts = runs.starts_of(keys)
    keys, counts = keys.take(firsts), runs.lengths_of(firsts, len(keys))
    return _encoded(keys & ((1 << _BIN_BITS) - 1), counts, runs.starts_of(keys >> _BIN_BITS))


def merged(sketches: pa.Array, starts: Ints) -> pa.Array:
    """One sketch for each run of sketches."""
    if len(starts) == len(sketches):
        return sketches
    offsets, entries = unpacked(sketches, np.uint32)
    firsts = offsets[starts]
    sizes = runs.lengths_of(firsts, len(entries))
    # A block at a time, since the temporaries are many times the entries' size.
    edges = np.unique(np.searchsorted(firsts, [0, *(b.stop for b in runs.blocks(len(entries)))]))
    blocks = zip(np.split(entries, firsts[edges[1:-1]]), np.split(sizes, edges[1:-1]), strict=True)
    return pa.concat_arrays([_summed(*block) for block in blocks])


def _summed(entries: Array, sizes: Ints) -> pa.Array:
    starts = runs.offsets_of(sizes)[:-1]
    entries = runs.sorted_within(entries, starts)
    bins = entries >> _COUNT_BITS
    firsts = np.flatnonzero(runs.changes_within(bins, starts))
    counts = np.diff(runs.offsets_of(entries & _MOST).take(np.append(firsts, len(bins))))
    return _encoded(bins.take(firsts), counts, np.searchsorted(firsts, starts))


def at_ranks(sketches: pa.Array, ranks: list[Ints]) -> list[Floats]:
    """For each array of ranks (from 1, one for each sketch), the values that stand there."""
    offsets, entries = unpacked(sketches, np.uint32)
    seen = runs.offsets_of(entries & _MOST)
    before = seen[offsets[:-1]]
    return [_value(entries[np.searchsorted(seen, before + r) - 1] >> _COUNT_BITS) for r in ranks]


def packed(offsets: Ints, items: Array) -> pa.Array:
    """Runs of numbers as one string of bytes each."""
    buffers = [None, pa.py_buffer(offsets * items.itemsize), pa.py_buffer(items)]
    return pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers)


def unpacked(strings: pa.Array, kind: type[np.generic]) -> tuple[Ints, Array]:
    _, offset_buffer, data = strings.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64, len(strings) + 1, strings.offset * 8)
    items = np.frombuffer(data[offsets[0] : offsets[-1]], kind)
    return (offsets - offsets[0]) // items.itemsize, items


def _value(bins: Array) -> Floats:
    signed = bins.astype(np.int64) - _ZERO
    lower_edge = np.exp((np.abs(signed) - _CLEAR - 1) * _LOG_GAMMA)
    with np.errstate(over="ignore"):
        value: Floats = np.sign(signed) * lower_edge * (1 + ACCURACY)
    return value


def _encoded(bins: Ints, counts: Ints, starts: Ints) -> pa.Array:
    offsets = np.append(starts, len(bins))
    if counts.max(initial=0) > _MOST:
        pieces = -(-counts // _MOST)
        places = runs.offsets_of(pieces)
        rest = counts - (pieces - 1) * _MOST
        bins, counts, offsets = np.repeat(bins, pieces), np.full(places[-1], _MOST), places[offsets]
        counts[places[:-1]] = rest
    entries = bins.astype(np.uint32)
    entries <<= _COUNT_BITS
    entries |= counts.astype(np.uint32)
    return packed(offsets, entries)
