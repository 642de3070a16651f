"""What `conf/` says, checked and immutable. Durations are microseconds."""

import re
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import pyarrow as pa

from channel.units import DAY, HOUR, MINUTE

if TYPE_CHECKING:
    from channel.plan.alerts import Receiver
    from channel.plan.database import Database
    from channel.plan.exports import Export
    from channel.plan.kafka import Topic
    from channel.plan.reports import ReportSet

Column = str | int  # a name, or a position from 1

FORMATS = (
    *("csv", "parquet", "xlsx", "3gpp"),
    *("jsonl", "influx", "prometheus", "graphite", "pattern"),
)
INVENTORY_KEYS = ("resource", "valid_from")  # the inventory's other columns are properties
NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"  # a property that expressions can use
SAFE_NAME = r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}"  # for a folder, and as part of a component's name

# A Kafka source's bundle, or a member of one, as channel/kafka/bundle.py names them.
_KAFKA_FILE = re.compile(r"(?P<source>[^/]+)/(?:\d{12}\.tar(?:\.\d+)*|readings\.\d\d\.parquet)")


@dataclass(frozen=True, kw_only=True)
class Interpretation:
    """What a file's or a message's fields mean. What is left out is worked out from them."""

    timezone: str | None = None
    time_format: str | None = None
    decimal: Literal[".", ","] | None = None
    timestamp: Column | None = None
    resource: tuple[Column, ...] | None = None
    metric: Column | None = None
    value: Column | None = None
    metrics: tuple[str, ...] | None = None
    pattern: str | None = None  # for log lines: a regular expression with named groups


@dataclass(frozen=True)
class Source(Interpretation):
    """How to read raw files whose names match. What is left out is worked out from the file."""

    match: str = "*"
    format: str | None = None
    encoding: str | None = None


@dataclass(frozen=True)
class Metric:
    match: str = "*"
    kind: Literal["gauge", "counter"] | None = None  # None: a gauge, unless a file declares it
    bits: Literal[32, 64] = 64
    max_rate: float | str | None = None  # per second; text is an expression over properties
    max_gap: int | None = None
    uptime: str | None = None  # the name of the resource's uptime metric
    interval: int | None = None


@dataclass(frozen=True)
class Formula:
    name: str
    expr: str


@dataclass(frozen=True)
class Group:
    """Either `by`, or `name` with `match`, `where` or both."""

    by: str | None = None
    name: str | None = None
    match: tuple[str, ...] = ()
    where: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Threshold:
    """One of `above`, `below` and `baseline` is set. `metric` is a name or a glob."""

    name: str
    metric: str
    above: float | None = None
    below: float | None = None
    severity: str = "warning"
    group: str | None = None  # a group's name, such as "core" or "site=ams"
    clear: float | None = None
    lasting: int | None = None  # the key `for`
    average: int | None = None
    allowance: int | None = None
    per: Literal["day", "week", "month"] = "day"
    baseline: float | None = None  # standard deviations
    days: int = 7
    side: Literal["above", "below", "both"] = "both"


@dataclass(frozen=True)
class Canister:
    name: str
    path: str
    preaggregator: str | None = None  # None: it reports straight to the collector


@dataclass(frozen=True)
class Preaggregator:
    name: str
    active: bool = True
    path: str | None = None  # its home, as the centre reaches it; None: the centre's own
    every: int = HOUR  # the longest that the open hour goes unsent under --watch


@dataclass(frozen=True)
class Plan:
    number: int = 0
    timezone: str = "UTC"
    subchannels: int = 1
    sources: tuple[Source, ...] = ()
    metrics: tuple[Metric, ...] = ()
    declared: tuple[str, ...] = ()  # metrics that raw files have declared to be counters
    formulas: tuple[Formula, ...] = ()  # each after those that it uses
    groups: tuple[Group, ...] = ()
    thresholds: tuple[Threshold, ...] = ()
    receivers: tuple["Receiver", ...] = ()
    history: tuple[str, ...] = ("*",)
    retention: tuple[tuple[str, int], ...] = ()  # by table's name, or "done"
    canisters: tuple[Canister, ...] = ()
    preaggregators: tuple[Preaggregator, ...] = ()
    topics: tuple["Topic", ...] = ()
    databases: tuple["Database", ...] = ()
    exports: tuple["Export", ...] = ()
    reports: tuple["ReportSet", ...] = ()
    smtp: tuple[tuple[str, str | int], ...] = ()  # the keys of `[smtp]` that are set
    # For each canister, the number of the plan that gave it its owner. The pbl fills this in.
    tenures: tuple[tuple[str, int], ...] = ()
    wait: int = 15 * MINUTE  # after an hour's end, before `hours` names the missing sources
    reserve: int | None = None  # bytes of disk that intake leaves free; None suits the disk
    done_age: int = 2 * DAY  # limits on the inner done/ folders
    done_size: int = 1_000_000_000
    # `resource`, `valid_from` (null: always), then a text column for each property (null: none).
    # Rows are sorted by resource and then by time.
    inventory: pa.Table | None = field(default=None, compare=False)

    def source_rule(self, file_name: str) -> Source:
        """A file in a sub-folder matches by its path below do/, or by its name alone.

        No rule applies to a Kafka source's bundles, whose layout is the channel's own.
        """
        staged = _KAFKA_FILE.fullmatch(file_name)
        if staged and any(topic.name == staged["source"] for topic in self.topics):
            return Source()
        names = file_name, file_name.rpartition("/")[2]
        return next((s for s in self.sources if any(matches(n, s.match) for n in names)), Source())

    def tenures_of(self, preaggregator: str | None) -> dict[str, int]:
        tenures = dict(self.tenures)
        return {c.name: tenures[c.name] for c in self.canisters if c.preaggregator == preaggregator}

    def is_active(self, preaggregator: str) -> bool:
        return any(site.name == preaggregator and site.active for site in self.preaggregators)

    def every(self, preaggregator: str) -> int:
        return next((s.every for s in self.preaggregators if s.name == preaggregator), HOUR)

    def keeps(self, table: str) -> int | None:
        """How long a table's rows are kept, if `[retention]` says."""
        return dict(self.retention).get(table)

    def kind(self, metric: str) -> Literal["gauge", "counter", "formula"]:
        """Delivered readings that have a formula's name are stored, but give no samples."""
        if any(formula.name == metric for formula in self.formulas):
            return "formula"
        return self.metric_rule(metric).kind or ("counter" if metric in self._declared else "gauge")

    @cached_property
    def _declared(self) -> frozenset[str]:
        return frozenset(self.declared)

    def metric_rule(self, metric: str) -> Metric:
        return next((m for m in self.metrics if matches(metric, m.match)), Metric())


def matches(name: str, *patterns: str) -> bool:
    """Whether a name is one of the patterns, as a glob or letter for letter."""
    return any(name == pattern or fnmatchcase(name, pattern) for pattern in patterns)
