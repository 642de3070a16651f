"""Every table that is kept on disk. Those whose folders begin with `_` are the channel's own."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa

from channel.arrays import Ints
from channel.metrics.ewma import TIERS
from channel.units import DAY, NEVER

INSTANT = pa.timestamp("us", "UTC")
_REAL, _COUNT, _TEXT, _BYTES = pa.float64(), pa.int64(), pa.string(), pa.large_binary()


def _required(**types: pa.DataType) -> tuple[pa.Field, ...]:
    return tuple(pa.field(name, kind, nullable=False) for name, kind in types.items())


def _optional(**types: pa.DataType) -> tuple[pa.Field, ...]:
    return tuple(pa.field(name, kind) for name, kind in types.items())


@dataclass(frozen=True, eq=False)
class Table:
    """A row has a time, a key (a resource or a group), perhaps a metric, and the `columns`."""

    name: str
    folder: str
    time: pa.Field
    columns: tuple[pa.Field, ...]
    key: str = "resource"
    has_metric: bool = True
    partition: Literal["month", "year"] = "month"
    # A row's size beside a reading's. Files and row groups hold that many times fewer rows.
    weight: int = 1
    # Whether new rows are worth keeping in memory, for the step that comes next.
    read_soon: bool = False
    # Whether rows are gone or written again too soon for compressing their numbers to pay.
    fleeting: bool = False

    def __reduce__(self) -> tuple[Callable[[str], "Table"], tuple[str]]:
        """Tables are told apart by identity, so another process must find its own."""
        return _stored, (self.name,)

    def partition_starts(self, time: Ints, first: int, last: int) -> Ints:
        """The start of each partition from the first of these instants to the last."""
        if last >= NEVER:
            dated = time[time < NEVER]
            starts = self.partition_starts(dated, first, int(dated.max())) if len(dated) else dated
            return np.append(starts, NEVER)
        unit = "datetime64[M]" if self.partition == "month" else "datetime64[Y]"
        low, high = np.array([first, last], "datetime64[us]").astype(unit).view(np.int64)
        return np.arange(low, high + 1).view(unit).astype("datetime64[us]").view(np.int64)

    def partition_start(self, instant: int) -> int:
        return int(self.partition_starts(np.array([instant]), instant, instant)[0])

    def partition_name(self, instant: int) -> str:
        if instant >= NEVER:
            return f"{self.partition}=open"
        unit: Literal["M", "Y"] = "M" if self.partition == "month" else "Y"
        return f"{self.partition}={np.datetime_as_string(np.datetime64(instant, 'us'), unit)}"


(_TIMESTAMP, _HOUR, _AT) = _required(timestamp=INSTANT, hour=INSTANT, at=INSTANT)
(_DAY,) = _required(day=pa.date32())

_READING = _required(value=_REAL) + _optional(exact=pa.uint64()) + _required(file=_COUNT)
_SUMMARY = _required(count=_COUNT, sum=_REAL, min=_REAL, max=_REAL)
_STATS = _SUMMARY + _required(mean=_REAL)
_INCREASE = _optional(increase=_REAL)
_PERCENTILES = _required(p50=_REAL, p95=_REAL, p99=_REAL)
_GROUP = _STATS + _required(resources=_COUNT) + _PERCENTILES

# A gauge's readings are its samples, so they are kept apart and never stored twice.
READINGS = GAUGES, COUNTERS = tuple(
    Table(f"{kind}s", f"readings/kind={kind}", _TIMESTAMP, _READING, read_soon=True, fleeting=True)
    for kind in ("gauge", "counter")
)

# A rate is `increase / seconds`: the two whole numbers take half the room of their quotient.
RATES = Table(
    "rates", "rates", _TIMESTAMP, _required(increase=_REAL, seconds=_REAL), read_soon=True
)
FORMULAS = Table("formulas", "formulas", _TIMESTAMP, _required(value=_REAL), read_soon=True)
DERIVED = (RATES, FORMULAS)
SAMPLES = (GAUGES, *DERIVED)
SAMPLED = (*READINGS, *DERIVED)  # the tables with a row for each poll

RESOURCE_HOURLY = Table("resource_hourly", "resource_hourly", _HOUR, _STATS + _INCREASE, weight=3)
GROUP_HOURLY = Table("group_hourly", "group_hourly", _HOUR, _GROUP, key="group_name", weight=4)

_PERIOD = (
    _STATS + _INCREASE + _PERCENTILES + _required(busy_hour=INSTANT) + _optional(coverage=_REAL)
)
_SUFFIXES = {"day": "daily", "week": "weekly", "month": "monthly"}
RESOURCE_PERIODS = {
    length: Table(f"resource_{suffix}", f"resource_{suffix}", _DAY, _PERIOD, weight=12)
    for length, suffix in _SUFFIXES.items()
}
GROUP_PERIODS = {
    length: Table(f"group_{suffix}", f"group_{suffix}", _DAY, _GROUP, key="group_name", weight=4)
    for length, suffix in _SUFFIXES.items()
}

EWMA = {
    tier.name: Table(
        tier.name, tier.name, _TIMESTAMP, _required(value=_REAL), fleeting=tier.keep <= DAY
    )
    for tier in TIERS
}

# Filed by its end, since later data cannot change a violation without changing how it ends.
VIOLATIONS = Table(
    "violations",
    "violations",
    pa.field("ended", INSTANT),
    _required(
        threshold=_TEXT, severity=_TEXT, started=INSTANT, samples=_COUNT, peak=_REAL, seconds=_REAL
    ),
    weight=4,
)

# A row for each batch that a raw file has readings in.
FILE_COUNTS = ("rows", "loaded", "repeated", "replaced", "empty", "rejected", "suspect")
FILES = Table(
    "files",
    "files",
    pa.field("received", INSTANT, nullable=False),
    _required(id=_COUNT, **dict.fromkeys(FILE_COUNTS, _COUNT), bytes=_COUNT, modified=INSTANT)
    + _optional(checksum=_TEXT, path=_TEXT, error=_TEXT, earliest=INSTANT, latest=INSTANT),
    key="name",
    has_metric=False,
    weight=8,
)

RESOURCES = Table(
    "resources", "_resources", _TIMESTAMP, (), has_metric=False, partition="year", read_soon=True
)

# The summaries that longer periods are made from. They are kept apart from the published tables,
# so that retention of those cannot shrink a longer period when late data revises it.
_POOLED = _SUMMARY + _required(sketch=_BYTES, members=_BYTES)
GROUP_HOURS = Table("group_hours", "_group_hours", _HOUR, _POOLED, key="group_name", weight=256)
GROUP_DAYS = Table("group_days", "_group_days", _DAY, _POOLED, key="group_name", weight=256)
RESOURCE_DAYS = Table(
    "resource_days",
    "_resource_days",
    _DAY,
    _SUMMARY + _INCREASE + _required(busy_hour=INSTANT, busy_mean=_REAL, sketch=_BYTES),
    weight=48,
    read_soon=True,
)

# Sites' hours, which stand in for samples. An hour is in two rows if its resource's properties
# change within it, each timed by when it begins.
SITE_HOURS = Table(
    "site_hours",
    "_site_hours",
    _TIMESTAMP,
    _SUMMARY + _INCREASE + _required(sketch=_BYTES),
    weight=24,
)

_MOMENTS = _required(count=_COUNT, mean_sum=_REAL, square_sum=_REAL)
MOMENTS = Table("moments", "_moments", _TIMESTAMP, _MOMENTS, weight=2)

# The instants at which each resource's carried state is kept, and that state.
MARKS = Table("marks", "_state/marks", _AT, (), has_metric=False, read_soon=True)
_SINCE = _required(since=INSTANT)
_LAST_READING = _required(value=_REAL) + _optional(exact=pa.uint64())
STATE = {
    part: Table(
        f"state_{part}",
        f"_state/{part}",
        _AT,
        _SINCE + columns,
        weight=8,
        read_soon=True,
        fleeting=True,
    )
    for part, columns in {
        "counters": _LAST_READING,
        "uptimes": _LAST_READING + _required(fell=_COUNT),
        "violations": _required(
            threshold=_TEXT, started=INSTANT, samples=_COUNT, worst=_REAL, peak=_REAL
        ),
        "allowances": _required(
            threshold=_TEXT, last=_REAL, spent=_COUNT, samples=_COUNT, worst=_REAL
        )
        + _optional(started=INSTANT),
        "windows": _required(value=_REAL),
        "moments": _MOMENTS,
        "ewma": _required(**{name: _REAL for tier in TIERS for name in tier.sums}),
    }.items()
}

# Only ever staged: the stretches of time that a parcel's rows replace.
(_START,), _UNTIL = _required(start=INSTANT), _optional(until=INSTANT)
SCOPES = {
    content: Table(content, "", _START, _UNTIL, key=key, has_metric=False, read_soon=True)
    for content, key in {
        "changed": "resource",
        "covered": "resource",
        "history": "resource",
        "departed": "resource",
        "groups": "group_name",
    }.items()
}

# At a site: when a reading last changed each series.
SERIES = Table("series", "", _TIMESTAMP, (), read_soon=True)

AGGREGATES = (RESOURCE_HOURLY, *RESOURCE_PERIODS.values(), GROUP_HOURLY, *GROUP_PERIODS.values())
STORED = (
    *READINGS,
    *DERIVED,
    *AGGREGATES,
    *EWMA.values(),
    VIOLATIONS,
    FILES,
    RESOURCES,
    GROUP_HOURS,
    GROUP_DAYS,
    RESOURCE_DAYS,
    SITE_HOURS,
    MOMENTS,
    MARKS,
    *STATE.values(),
)


def _stored(name: str) -> Table:
    return next(table for table in STORED if table.name == name)
