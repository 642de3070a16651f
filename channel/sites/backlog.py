"""What a site has yet to tell the centre, kept as stretches of each resource's time."""

from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np

from channel.metrics import runs
from channel.metrics.names import codes_in
from channel.metrics.scope import Scope
from channel.spool.commit import Commit
from channel.spool.home import Home
from channel.spool.parcels import WHOLE, Parcel
from channel.store.staged import scope_in, scope_item
from channel.store.tables import SCOPES
from channel.store.tiles import Tile
from channel.units import NEVER

NOTHING = Scope.union([])


@dataclass(frozen=True)
class Backlog:
    changed: Scope = NOTHING  # hours to summarise
    covered: Scope = NOTHING  # violations to send, by their ends
    history: Scope = NOTHING  # EWMA rows to send, by their intervals' ends

    @staticmethod
    def after(changed: Scope) -> "Backlog":
        """What follows from changed samples: a change may carry on to the newest reading."""
        firsts = changed.where(runs.changes(changed.resource))
        onward = replace(firsts, end=np.full(len(firsts), NEVER + 1))
        return Backlog(changed, onward, onward)

    @staticmethod
    def of(summary: Parcel) -> "Backlog":
        return Backlog(*(scope_in(summary, part.name) for part in fields(Backlog)))

    @staticmethod
    def stored(site: Home) -> "Backlog":
        return Backlog(*(read_scope(site, part.name) for part in fields(Backlog)))

    def __bool__(self) -> bool:
        return any(map(len, vars(self).values()))

    def __or__(self, other: "Backlog") -> "Backlog":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Backlog(*map(Scope.union, pairs))

    def without(self, departed: Scope) -> "Backlog":
        def rest(scope: Scope) -> Scope:
            return scope.where((codes_in(scope.resources, departed.resources) < 0)[scope.resource])

        return Backlog(*(rest(scope).compact() for scope in vars(self).values()))

    def store(self, commit: Commit, site: Home) -> None:
        for name, scope in vars(self).items():
            write_scope(commit, site, name, scope)


def read_scope(site: Home, name: str) -> Scope:
    if not _path(site, name).exists():
        return NOTHING
    return Scope.from_frame(Tile.staged(SCOPES[name], _path(site, name), WHOLE).whole()).compact()


def write_scope(commit: Commit, site: Home, name: str, scope: Scope) -> None:
    commit.put(scope_item(commit, name, scope, {}).path, _path(site, name))


def _path(site: Home, name: str) -> Path:
    return site.store / "_backlog" / f"{name}.parquet"
