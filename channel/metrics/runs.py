"""Arrays cut into runs of consecutive rows, each run known by the index at which it starts."""

from collections.abc import Iterator

import numpy as np

from channel.arrays import Array, Flags, Floats, Ints

_BLOCK = 1 << 18


def changes(*keys: Array) -> Flags:
    """True at the first row, and wherever any key differs from the row before."""
    changed = np.ones(len(keys[0]), bool)
    np.not_equal(keys[0][1:], keys[0][:-1], out=changed[1:])
    for key in keys[1:]:
        changed[1:] |= key[1:] != key[:-1]
    return changed


def changes_within(key: Array, starts: Ints | list[int]) -> Flags:
    """True at the start of each run, and wherever the key differs from the row before."""
    changed = changes(key)
    changed[starts] = True
    return changed


def starts_of(*keys: Array) -> Ints:
    return np.flatnonzero(changes(*keys))


def ends_of(starts: Ints, total: int) -> Ints:
    return np.append(starts[1:], total)[: len(starts)]


def lengths_of(starts: Ints, total: int) -> Ints:
    return ends_of(starts, total) - starts


def common_length(lengths: Ints) -> int:
    """The length of every run, or 0 if they differ or there are none."""
    return int(lengths[0]) if len(lengths) and (lengths == lengths[0]).all() else 0


def offsets_of(lengths: Ints) -> Ints:
    """Where runs of these lengths start when laid end to end, and then where the last ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def rows_of(starts: Ints, lengths: Ints) -> Ints:
    """The index of every row of these runs, run after run."""
    offsets = offsets_of(lengths)
    rows = np.repeat(starts - offsets[:-1], lengths)
    for part in blocks(len(rows)):
        rows[part] += np.arange(part.start, part.stop)
    return rows


def grouped(key: Ints) -> tuple[Ints, Ints]:
    """The stable order of keys from 0 up, and where each run of equal keys then starts.

    Packing the row's number beside its key lets NumPy use its far faster plain sort.
    """
    bits = len(key).bit_length()
    highest = int(key.max(initial=0))
    if highest < 256 or highest.bit_length() + bits > 63:
        key = key.astype(np.uint8) if highest < 256 else key  # single bytes get a radix sort
        order = np.argsort(key, kind="stable")
        return order, starts_of(key[order])
    packed: Ints = np.empty(len(key), np.int64)
    changed = np.ones(len(key), bool)
    for part in blocks(len(key)):
        np.left_shift(key[part], bits, out=packed[part], dtype=np.int64)
        packed[part] |= np.arange(part.start, part.stop)
    packed.sort()
    before = -1
    for part in blocks(len(key)):
        keys = packed[part] >> bits
        np.not_equal(keys[1:], keys[:-1], out=changed[part][1:])
        changed[part.start], before = keys[0] != before, keys[-1]
        packed[part] &= (1 << bits) - 1
    return packed, np.flatnonzero(changed)


def blocks(total: int) -> Iterator[slice]:
    """Stretches that stay in the processor's cache through several passes."""
    return (slice(start, min(start + _BLOCK, total)) for start in range(0, total, _BLOCK))


def pack(*pairs: tuple[Ints, Ints]) -> list[Ints]:
    """One integer for each (major, minor) pair, ordered as the pairs are, across all the sets."""
    filled = [(major, minor) for major, minor in pairs if len(major)]
    minors = [minor for _, minor in pairs]
    low = min((int(minor.min()) for _, minor in filled), default=0)
    span = max((int(minor.max()) for _, minor in filled), default=0) - low + 1
    majors = max((int(major.max()) for major, _ in filled), default=0) + 1
    if span * majors >= 2**63:
        distinct = np.unique(np.concatenate(minors))
        minors = [np.searchsorted(distinct, minor) for minor in minors]
        low, span = 0, len(distinct)
    return [
        np.multiply(major, span, dtype=np.int64) + (minor - low)
        for (major, _), minor in zip(pairs, minors, strict=True)
    ]


def locate(sought: Ints, among: Ints) -> Ints:
    """Where each sought key stands among sorted keys, or -1."""
    if not len(among):
        return np.full(len(sought), -1)
    if np.array_equal(sought, among):
        return np.arange(len(sought))
    place = np.minimum(np.searchsorted(among, sought), len(among) - 1)
    return np.where(among[place] == sought, place, -1)


def pick(values: Array, places: Ints, missing: float) -> Array:
    """`values[places]`, with `missing` where the place is -1."""
    return np.append(values, np.array(missing, values.dtype)).take(places)


def extremes(values: Floats, starts: Ints) -> tuple[Floats, Floats]:
    """Each run's lowest and highest value. None may be NaN."""
    # Doubles with no sign bit are ordered as their bits are, and integers reduce twice as fast.
    for kind in (np.int64, np.float64):
        lowest = np.minimum.reduceat(values.view(kind), starts)
        if lowest.min(initial=0) >= 0:
            break
    return lowest.view(np.float64), np.maximum.reduceat(values.view(kind), starts).view(np.float64)


def first_highest(values: Floats, starts: Ints, tolerance: float = 0) -> tuple[Floats, Ints]:
    """Each run's highest value, and the first row that has it, within a relative tolerance."""
    highest = np.fmax.reduceat(values, starts)
    with np.errstate(invalid="ignore"):
        enough = np.fmin(highest, highest - np.abs(highest) * tolerance)
    rows = np.flatnonzero(~(values < np.repeat(enough, lengths_of(starts, len(values)))))
    return highest, rows.take(np.searchsorted(rows, starts))


def sorted_within(values: Array, starts: Ints) -> Array:
    """Each run sorted. Runs of like length are padded into a matrix and sorted as its rows."""
    lengths = lengths_of(starts, len(values))
    if common_length(lengths):
        return np.sort(values.reshape(len(starts), -1), axis=1).ravel()
    size_class = np.frexp(lengths)[1]
    result = values.copy()
    padding = np.inf if values.dtype.kind == "f" else np.iinfo(values.dtype).max
    for size in np.unique(size_class[lengths > 1]):
        chosen = size_class == size
        rows = slice(None) if chosen.all() else np.repeat(chosen, lengths)
        own = lengths[chosen].astype(np.int32)
        used = np.arange(own.max(), dtype=np.int32) < own[:, None]
        matrix = np.full(used.shape, padding, values.dtype)
        matrix[used] = values[rows]
        matrix.sort(axis=1)
        result[rows] = matrix[used]
    return result
