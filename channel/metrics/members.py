"""Sets of resources, as strings of 64-bit name hashes.

A set merges where a count cannot: a resource that reports in two hours counts once in the day.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from channel.arrays import Ints, Wholes
from channel.metrics import runs
from channel.metrics.sketches import packed, unpacked


def of(owner: Ints, member: Ints, hashes: Wholes) -> pa.Array:
    """A set for each owner from 0 up. `member` indexes `hashes`, and may repeat."""
    owner, member = _distinct(owner, member, len(hashes))
    return packed(np.append(runs.starts_of(owner), len(owner)), hashes[member])


def merged(sets: pa.Array, starts: Ints) -> pa.Array:
    """The union of each run of sets."""
    if len(starts) == len(sets):
        return sets
    # A group's set is mostly the same hour after hour, so only distinct sets are opened.
    encoded = sets.dictionary_encode()
    owner = np.repeat(np.arange(len(starts)), runs.lengths_of(starts, len(sets)))
    owner, kept = _distinct(owner, encoded.indices.to_numpy(), len(encoded.dictionary))
    offsets, hashes = unpacked(encoded.dictionary.take(kept), np.uint64)
    members = pa.array(hashes).dictionary_encode()
    owner = np.repeat(owner, np.diff(offsets))
    return of(owner, members.indices.to_numpy(), members.dictionary.to_numpy())


def sizes(sets: pa.Array) -> Ints:
    lengths: Ints = pc.binary_length(sets).to_numpy()
    return lengths // 8


def _distinct(major: Ints, minor: Ints, span: int) -> tuple[Ints, Ints]:
    keys = np.multiply(major, span, dtype=np.int64) + minor
    keys.sort()
    return np.divmod(keys[runs.changes(keys)], span)
