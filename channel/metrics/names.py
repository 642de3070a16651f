"""Names as small integers: indices into a sorted array of the distinct names."""

from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from channel.arrays import Flags, Ints, Wholes

# Batch after batch has the same resources, so the last few lists' hashes are kept.
_hashed: deque[tuple[pa.StringArray, Wholes]] = deque(maxlen=4)


def names_of(names: Sequence[str]) -> pa.StringArray:
    return pa.array(sorted(set(names)), pa.string())


def codes_in(names: pa.StringArray, vocabulary: pa.StringArray) -> Ints:
    """Each name's index in the vocabulary, or -1."""
    if names is vocabulary or names.equals(vocabulary):
        return np.arange(len(names), dtype=np.int32)
    codes: Ints = pc.index_in(names, value_set=vocabulary).fill_null(-1).to_numpy()
    return codes


def names_between(names: pa.StringArray, lowest: str, highest: str) -> tuple[int, int]:
    """The range of sorted names that lie between these two, both included."""
    text = pa.StringScalar.as_py
    return bisect_left(names, lowest, key=text), bisect_right(names, highest, key=text)


def unite(
    lists: Sequence[pa.StringArray], in_order: bool = True
) -> tuple[pa.StringArray, list[Ints | None]]:
    """The sorted union of lists of distinct names, and each list's codes in it.

    The codes are None for a list that is the union already. `in_order` says that each is sorted.
    """
    distinct: list[pa.StringArray] = []
    places: dict[int, int] = {}  # of each list, or of an equal one just before it
    for names in lists:
        if id(names) not in places:
            if not distinct or not names.equals(distinct[-1]):
                distinct.append(names)
            places[id(names)] = len(distinct) - 1
    if in_order and len(distinct) == 1:
        return distinct[0], [None] * len(lists)
    encoded = pa.concat_arrays(distinct).dictionary_encode()
    order = pc.sort_indices(encoded.dictionary).to_numpy()
    rank = np.empty(len(order), np.int32)
    rank[order] = np.arange(len(order))
    cuts = np.cumsum([len(names) for names in distinct[:-1]], dtype=np.int64)
    parts = np.split(rank[encoded.indices.to_numpy()], cuts)
    return encoded.dictionary.take(order), [parts[places[id(names)]] for names in lists]


def which(names: pa.StringArray, test: Callable[[str], bool]) -> Flags:
    return np.fromiter(map(test, names.to_pylist()), bool, len(names))


def hashes(names: pa.StringArray) -> Wholes:
    """XXH3-64 of each name: the same on every machine, so it may be stored."""
    for known, found in list(_hashed):
        if known.equals(names):
            return found
    texts = names.cast(pa.binary()).to_pylist()
    found = np.fromiter(map(xxhash.xxh3_64_intdigest, texts), np.uint64, len(texts))
    _hashed.appendleft((names, found))
    return found


def subchannels_of(resources: pa.StringArray, subchannels: int) -> Ints:
    """The number, from 1, of the subchannel that owns each resource."""
    if subchannels == 1:
        return np.ones(len(resources), np.int32)
    return (hashes(resources) % np.uint64(subchannels)).astype(np.int32) + 1
