"""The query layer that every interface shares."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt

from channel.errors import ConfigError
from channel.metrics.calendar import Calendar
from channel.metrics.names import names_of
from channel.metrics.scope import Scope
from channel.plan.model import Plan, Threshold, matches
from channel.plan.profiles import Profiles, profiles_of
from channel.reporting import parts, ranking
from channel.reporting.query import result_of
from channel.reporting.ranking import Measure
from channel.reporting.series import Grain, series
from channel.reporting.spans import Moment, Span, instant
from channel.spool.commit import ConflictError, observe
from channel.spool.home import Home
from channel.store import plans, tables
from channel.store.compaction import keys_in
from channel.store.snapshot import Snapshot
from channel.units import ALWAYS, DAY, NEVER, iso, now

T = TypeVar("T")


class Channel:
    """Read-only access to a home's tables. Each call sees the store as it stands at one moment.

    A range includes `start` and excludes `end`. A date means its start, and a time with no offset
    is in the channel's zone. `end` defaults to just after the newest reading, and `start` to a day
    before `end`. Mistakes raise `channel.errors.ConfigError`.
    """

    def __init__(self, home: str | PathLike[str] = ".") -> None:
        self.home = Home(Path(home).resolve())
        if not self.home.root.is_dir():
            raise ConfigError(f"{home} is not a folder.")

    @property
    def plan(self) -> Plan:
        return plans.current(self.home)

    def sql(self, sql: str, parameters: Mapping[str, Any] | None = None) -> pa.Table:
        """Any query, in DuckDB's dialect. `$name` stands for a parameter."""
        with result_of(self.home, sql, parameters) as rows:
            return rows.to_arrow_table()

    @contextmanager
    def stream(
        self, sql: str, parameters: Mapping[str, Any] | None = None
    ) -> Iterator[pa.RecordBatchReader]:
        """The same in batches, for results that do not fit in memory."""
        with result_of(self.home, sql, parameters) as rows:
            yield rows.to_arrow_reader()

    def span(self, start: Moment | None = None, end: Moment | None = None) -> Span:
        zone = self.plan.timezone
        newest = observe(self.home, lambda: self.home.memory("collector")).get("newest", ALWAYS)
        last = instant(end, zone) if end else (newest if newest > ALWAYS else now()) + 1
        first = instant(start, zone) if start else last - DAY
        if first >= last and end:
            raise ConfigError(f"The range must end after it starts, at {iso(first)}.")
        return Span(first, max(last, first + 1), Calendar(zone))

    def series(
        self,
        metric: str,
        *,
        resource: str | None = None,
        group: str | None = None,
        start: Moment | None = None,
        end: Moment | None = None,
        grain: Grain | None = None,
    ) -> pa.Table:
        """`time, count, min, max, mean` for a resource or a group. Unless one is given, the grain
        is chosen to suit the range; the schema's metadata names it."""
        if (resource is None) == (group is None):
            raise ConfigError("Give either a resource or a group.")
        if group is not None and grain == "sample":
            raise ConfigError("A group has no samples of its own. Its finest grain is the hour.")
        span, name = self.span(start, end), resource or group or ""
        return self.read(
            lambda store: series(store, self.plan, name, resource is None, metric, span, grain)
        )

    def top(
        self,
        metric: str,
        *,
        by: Measure = "mean",
        count: int = 10,
        start: Moment | None = None,
        end: Moment | None = None,
        group: str | None = None,
        of_groups: bool = False,
        lowest: bool = False,
    ) -> pa.Table:
        """The resources with the highest `value`, perhaps among those that were in a group at any
        time in the range. With `of_groups`, the groups."""
        if of_groups and group is not None:
            raise ConfigError("Rank either the groups, or one group's members.")
        span = self.span(start, end)
        summed = self._summed("group_daily" if of_groups else "resource_daily")
        members = None
        if group is not None:
            stretches = self.members(group, start=iso(span.start), end=iso(span.end))
            members = stretches["resource"].to_pylist()
        query = ranking.top_query(
            span,
            metric,
            by=by,
            count=count,
            of_groups=of_groups,
            members=members,
            lowest=lowest,
            summed=summed,
        )
        return self.gather(query)

    def resources(self, containing: str = "") -> pa.Table:
        """The name of every resource that has had readings, in any letter case."""
        return pa.table({"resource": _containing(self._resource_names(), containing)})

    def groups(self, containing: str = "") -> pa.Table:
        names = self.read(
            lambda store: keys_in(
                store.tiles([tables.GROUP_PERIODS["month"], *self._unsummed(store)])
            )
        )
        return pa.table({"group_name": _containing(names, containing)})

    def members(
        self, group: str, *, start: Moment | None = None, end: Moment | None = None
    ) -> pa.Table:
        """`resource, since, until`: each stretch of membership, null where it has no bound.
        With no range, those of all time."""
        plan, names = self.plan, self._resource_names()
        profiles = profiles_of(plan, names)
        first = instant(start, plan.timezone) if start else ALWAYS
        last = instant(end, plan.timezone) if end else NEVER
        for groups, group_of in profiles.groups():
            if (code := pc.index(groups, group).as_py()) >= 0:
                own = (group_of == code) & (profiles.start < last) & (profiles.end > first)
                since, until = (
                    pa.array(times, tables.INSTANT, mask=np.abs(times) >= NEVER)
                    for times in (profiles.start[own], profiles.end[own])
                )
                return pa.table(
                    {"resource": names.take(profiles.resource[own]), "since": since, "until": until}
                )
        raise ConfigError(f"There is no group {group!r} with members.")

    def metrics(
        self, *, resource: str | None = None, group: str | None = None, hourly: bool = False
    ) -> pa.Table:
        """The metrics that have samples: all of them, or one resource's or group's. They come from
        the monthly tables, or the `hourly` ones, which are slower but do not wait for the dldr."""
        if resource is None and group is not None:
            table = tables.GROUP_HOURLY if hourly else tables.GROUP_PERIODS["month"]
        else:
            table = tables.RESOURCE_HOURLY if hourly else tables.RESOURCE_PERIODS["month"]
        if resource is None and group is None:
            return self.sql(f"select distinct metric from {table.name} order by metric")
        scope = Scope.between(names_of([resource or group or ""]))
        used = self.read(lambda store: store.read(table, scope, ())).metrics_used()
        return pa.table({"metric": names_of(list(used))})

    def thresholds(self, metric: str, resource: str | None = None) -> list[Threshold]:
        """The plan's thresholds on a metric, less those of groups that the resource is never in."""
        plan = self.plan
        own = Profiles(plan, names_of([resource or ""])).groups()
        groups = {name for names, of in own for name in names.take(of[of >= 0]).to_pylist()}
        rules = [rule for rule in plan.thresholds if matches(metric, rule.metric)]
        return [rule for rule in rules if resource is None or rule.group in (None, *groups)]

    def violations(
        self,
        *,
        is_open: bool | None = None,
        resource: str | None = None,
        metric: str | None = None,
        start: Moment | None = None,
        end: Moment | None = None,
        count: int | None = None,
    ) -> pa.Table:
        """Those that overlap the range, newest first. With no range, those of all time."""
        zone = self.plan.timezone
        tests = {
            "(ended is null) = $open": ("open", is_open),
            "resource = $resource": ("resource", resource),
            "metric = $metric": ("metric", metric),
            "(ended is null or ended > $start::timestamptz)": (
                "start",
                start and iso(instant(start, zone)),
            ),
            "started < $end::timestamptz": ("end", end and iso(instant(end, zone))),
        }
        given = {test: parameter for test, parameter in tests.items() if parameter[1] is not None}
        sql = f"""from violations where {" and ".join(["true", *given])}
                  order by started desc, resource, metric, threshold limit $count"""
        return self.sql(sql, dict(given.values()) | {"count": count})

    def _summed(self, table: str) -> tuple[int, int]:
        """The instants between which a daily table has been loaded and not purged."""
        newest = observe(self.home, lambda: self.home.memory("dldr")).get("newest", ALWAYS)
        keep = self.plan.keeps(table)
        return newest - keep if keep else ALWAYS, newest

    def _unsummed(self, store: Snapshot) -> list[tables.Table]:
        """Until the dldr first runs, groups have only their hours."""
        return [] if store.tiles([tables.GROUP_PERIODS["month"]]) else [tables.GROUP_HOURLY]

    def _resource_names(self) -> pa.StringArray:
        return self.read(lambda store: keys_in(store.tiles([tables.RESOURCES])))

    def gather(self, query: parts.Query) -> pa.Table:
        """A report's rows, from the cluster if there is one. Each part sees its own moment."""
        return parts.gather(self.home, query, self.read(lambda store: parts.cut(store, query)))

    def read(self, read: Callable[[Snapshot], T]) -> T:
        """Work on the stored files themselves, again if a commit gets in the way."""
        again = Retrying(retry=retry_if_exception_type(ConflictError), stop=stop_after_attempt(20))
        return again(lambda: read(Snapshot(self.home)))


def _containing(names: pa.StringArray, text: str) -> pa.StringArray:
    return names.filter(pc.match_substring(names, text, ignore_case=True)) if text else names
