"""The properties of resources, and the groups that they belong to, over time.

A *version* is a resource during one stretch of time in which one inventory row holds, or none.
Versions are sorted by resource and then by start, and each resource's cover all of time.
"""

from collections import deque
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from channel.arrays import Floats, Ints
from channel.plan.directory import directory_of
from channel.plan.globs import matching
from channel.plan.model import NUMBER, Group, Plan
from channel.units import ALWAYS, NEVER


class _Versions(NamedTuple):
    resource: Ints
    start: Ints
    row: Ints  # in the inventory, or -1


class Profiles:
    """What a plan says about some resources, whose names are distinct and sorted.

    Everything is worked out on first use and then shared, so callers must not write to it.
    """

    def __init__(self, plan: Plan, resources: pa.StringArray) -> None:
        self._rules = plan.groups
        self._inventory = plan.inventory
        self._names = resources
        self._texts: dict[str, pa.StringArray] = {}

    @property
    def resource(self) -> Ints:
        """Each version's resource, as an index into the names."""
        return self._versions.resource

    @property
    def start(self) -> Ints:
        return self._versions.start

    @cached_property
    def end(self) -> Ints:
        following = np.roll(self.start, -1)
        return np.where(following == ALWAYS, NEVER, following)

    @property
    def dated(self) -> bool:
        """Whether any resource has several versions. If not, a version is its resource's index."""
        return len(self.resource) > len(self._names)

    def version(self, resource: Ints, time: Ints) -> Ints:
        """The version of each resource that holds at each instant."""
        if not self.dated:
            return resource
        moments, keys = self._timeline
        moment = np.searchsorted(moments, time, side="right") - 1
        sought = resource.astype(np.int64) * len(moments) + moment
        return np.searchsorted(keys, sought, side="right") - 1

    def groups(self) -> list[tuple[pa.StringArray, Ints]]:
        """For each group rule, its groups' sorted names, and each version's group or -1."""
        return list(self._groups)

    def text(self, property: str) -> pa.StringArray:
        """A property of each version, from the inventory or else the name. Null if missing."""
        if property not in self._texts:
            values = self._from_names(property)
            if self._inventory is not None:
                listed = directory_of(self._inventory).values(property, self._versions.row)
                values = pc.coalesce(listed, values)
            self._texts[property] = pc.if_else(pc.equal(values, ""), None, values)
        return self._texts[property]

    def number(self, property: str) -> Floats:
        """A property of each version. NaN where it is missing or no finite number."""
        encoded = self.text(property).dictionary_encode()
        distinct = encoded.dictionary
        numeric = pc.if_else(pc.match_substring_regex(distinct, NUMBER), distinct, None)
        numbers = numeric.cast(pa.float64()).take(encoded.indices).to_numpy(zero_copy_only=False)
        return np.where(np.isfinite(numbers), numbers, np.nan)

    @cached_property
    def _versions(self) -> _Versions:
        everyone = np.arange(len(self._names), dtype=np.int32)
        if self._inventory is None or not len(self._inventory):
            return _Versions(everyone, np.full(len(everyone), ALWAYS), np.full(len(everyone), -1))
        directory = directory_of(self._inventory)
        first_row, rows = directory.rows(self._names)
        bare_at_first = (rows == 0) | (directory.start[first_row] != ALWAYS)
        counts = rows + bare_at_first
        resource = np.repeat(everyone, counts)
        nth_row = np.arange(len(resource)) - (np.cumsum(counts) - rows)[resource]
        row = np.where(nth_row < 0, -1, first_row[resource] + nth_row)
        return _Versions(resource, np.where(row < 0, ALWAYS, directory.start[row]), row)

    @cached_property
    def _timeline(self) -> tuple[Ints, Ints]:
        """The distinct starts, and a sorted key for each version from its resource and start."""
        moments, moment = np.unique(self.start, return_inverse=True)
        return moments, self.resource.astype(np.int64) * len(moments) + moment

    @cached_property
    def _pairs(self) -> tuple[pa.StringArray, Ints]:
        """The `k=v` parts of the names that have only such parts, and the resource of each."""
        tagged = np.flatnonzero(pc.match_substring(self._names, "=").to_numpy(zero_copy_only=False))
        lists = pc.split_pattern(self._names.take(tagged), ",")
        parts, owner = lists.flatten(), tagged[pc.list_parent_indices(lists).to_numpy()]
        sound = np.ones(len(self._names), bool)
        sound[owner[~pc.match_substring(parts, "=").to_numpy(zero_copy_only=False)]] = False
        kept = sound[owner]
        return pc.utf8_trim_whitespace(parts.filter(kept)), owner[kept]

    def _from_names(self, property: str) -> pa.StringArray:
        parts, owner = self._pairs
        hits = np.flatnonzero(pc.starts_with(parts, f"{property}=").to_numpy(zero_copy_only=False))
        if not len(hits):
            return pa.nulls(len(self.resource), pa.string())
        last = np.full(len(self._names), -1)  # of a key that a name repeats, the last counts
        np.maximum.at(last, owner[hits], hits)
        part = last[self.resource]
        pairs = parts.take(pa.array(part, mask=part < 0))
        return pc.utf8_slice_codeunits(pairs, len(property) + 1)

    @cached_property
    def _groups(self) -> list[tuple[pa.StringArray, Ints]]:
        return [self._by(rule.by) if rule.by else self._named(rule) for rule in self._rules]

    def _by(self, property: str) -> tuple[pa.StringArray, Ints]:
        values = self.text(property)
        distinct = values.unique().drop_null().sort()
        names = pc.binary_join_element_wise(property, distinct, "=")
        return names, pc.index_in(values, distinct).fill_null(-1).to_numpy()

    def _named(self, rule: Group) -> tuple[pa.StringArray, Ints]:
        inside = np.ones(len(self.resource), bool)
        if rule.match:
            inside &= matching(self._names, rule.match)[self.resource]
        for property, wanted in rule.where:
            inside &= (
                pc.equal(self.text(property), wanted)
                .fill_null(False)
                .to_numpy(zero_copy_only=False)
            )
        return pa.array([rule.name], pa.string()), inside.astype(np.int32) - 1


def profiles_of(plan: Plan, resources: pa.StringArray) -> Profiles:
    """Batch after batch has the same resources, so the last few answers are kept."""
    for known_plan, names, profiles in list(_RECENT):
        if known_plan is plan and names.equals(resources):
            return profiles
    profiles = Profiles(plan, resources)
    _RECENT.appendleft((plan, resources, profiles))
    return profiles


_RECENT: deque[tuple[Plan, pa.StringArray, Profiles]] = deque(maxlen=4)
