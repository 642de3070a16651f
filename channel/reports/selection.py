"""Which resources a report or an export covers, and when."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from channel.errors import ConfigError
from channel.metrics.calendar import Calendar
from channel.metrics.scope import Scope
from channel.plan.globs import matching
from channel.plan.model import Plan
from channel.plan.profiles import profiles_of
from channel.reporting.reader import Channel
from channel.spool.commit import observe
from channel.store import slices, tiles
from channel.store.tables import SITE_HOURS
from channel.units import ALWAYS


def resource_names(channel: Channel) -> pa.StringArray:
    return channel.resources()["resource"].combine_chunks()


def named(names: pa.StringArray, patterns: Sequence[str], noun: str) -> pa.StringArray:
    """Those that match, or all if there is no pattern. A pattern that finds none is a mistake."""
    for pattern in patterns:
        if not matching(names, [pattern]).any():
            raise ConfigError(f"There is no {noun} {pattern!r}.")
    return names.filter(matching(names, patterns)) if patterns else names


def in_groups(plan: Plan, names: pa.StringArray, groups: Sequence[str], globs: bool) -> Scope:
    """The stretches in which each resource is in any of these groups."""
    profiles = profiles_of(plan, names)
    inside = np.zeros(len(profiles.resource), bool)
    for pattern in groups:
        found = np.zeros_like(inside)
        for known, group_of in profiles.groups():
            wanted = matching(known, [pattern]) if globs else np.array(known) == pattern
            found |= np.append(wanted, False)[group_of]
        if not found.any():
            raise ConfigError(f"There is no group {pattern!r} with members.")
        inside |= found
    return Scope.of(names, profiles.resource[inside], profiles.start[inside], profiles.end[inside])


def one(channel: Channel, resource: str | None, group: str | None) -> Scope:
    """One resource or one group's members, over all time. Names are taken letter for letter."""
    if (resource is None) == (group is None):
        raise ConfigError("Give either a resource or a group.")
    names = resource_names(channel)
    if group is not None:
        return in_groups(channel.plan, names, [group], globs=False)
    if names.index(resource).as_py() < 0:
        raise ConfigError(f"There is no resource {resource!r}.")
    return Scope.between(pa.array([resource], pa.string()))


def horizon(channel: Channel) -> int:
    """The instant before which retention has purged readings and samples."""
    memory = observe(channel.home, lambda: channel.home.memory("collector"))
    return int(memory.get("horizon", ALWAYS))


def at_sites(channel: Channel, scope: Scope) -> pa.StringArray:
    """The resources whose readings are at a site for any of the time in scope."""
    found = channel.read(lambda store: store.tiles([SITE_HOURS]))
    if not found:
        return scope.resources[:0]
    calendar = Calendar(channel.plan.timezone)
    first, last = min(t.first for t in found), max(t.last for t in found)
    near = scope.clipped(first, int(calendar.hour_end(np.array([last]))[0]))
    hours = near.mapped(calendar.hour, lambda time: time + 1)
    sent = np.zeros(len(scope.resources), bool)
    for piece in tiles.pieces(slices.within(found, hours), hours, ()):
        sent[piece.resource] = True
    return scope.resources.filter(sent)
