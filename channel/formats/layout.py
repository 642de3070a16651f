"""Which of a table's columns hold the time, the resource, the metric and the values."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, timedelta, timezone, tzinfo
from functools import lru_cache
from itertools import zip_longest
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import pyarrow as pa

from channel.errors import RefusedFileError
from channel.formats import vocabulary
from channel.formats.advice import NeedsRuleError
from channel.formats.buffers import distinct, matching, text_array
from channel.formats.numbers import count_numbers
from channel.formats.table import Header, Rows
from channel.formats.vocabulary import METRIC, VALUE, plain
from channel.plan.model import Column, Source, matches
from channel.spelling import plain_spaces

_PERFMON_COUNTER = re.compile(r"\\\\([^\\]+)\\(.+)")
_SADF_KEY = re.compile(r"[A-Z]+")
_HEADER_OFFSET = re.compile(r"(?i)(?<![a-z])(?:utc|gmt)(?![a-z]) ?(?:([-+])(\d\d?):?([0-5]\d)?)?")
_HEADER_ZONE = re.compile(r"[(\[]([A-Z]\w+/[A-Z][\w/-]+|[CEW]ET)[)\]]")


@dataclass(frozen=True)
class Layout:
    """Columns by their index."""

    names: tuple[str, ...]
    time: int
    date: int | None = None  # for when `time` has only the time of day
    resource: tuple[int, ...] = ()  # none: the file's name, or `hosts`
    labels: tuple[str, ...] | None = None  # for a name of the form k=v,k=v
    metric: int | None = None  # none: each of `values` is a metric
    values: tuple[int, ...] = ()
    metrics: tuple[str, ...] = ()  # for each of `values`, where there is no metric column
    hosts: tuple[str, ...] = ()  # for each of `values`, where the header names the resource
    undecided: tuple[int, ...] = ()  # whose role depends on their cells
    zone: tzinfo | None = None  # as the header states it
    time_format: str | None = None  # as the header implies it

    def title(self, column: int) -> str:
        return self.names[column] or f"column {column + 1}"

    def describe(self) -> dict[str, str]:
        roles = {
            "timestamp": (self.date, self.time),
            "resource": self.resource,
            "metric": (self.metric,),
            "metrics" if self.metric is None else "value": self.values,
        }
        used = {column for columns in roles.values() for column in columns}
        roles["ignored"] = tuple(c for c in range(len(self.names)) if c not in used)
        titles = {r: [self.title(c) for c in cs if c is not None] for r, cs in roles.items()}
        titles["resource"] = titles["resource"] or ["(header)" if self.hosts else "(file name)"]
        shape = {"layout": "wide" if self.metric is None else "long"}
        return shape | {role: ", ".join(names) for role, names in titles.items() if names}


def find_layout(header: Header, rule: Source, whole_table: Callable[[], Iterable[Rows]]) -> Layout:
    """The rule decides first, then the columns' names, then all of their cells."""
    layout = _from_header(header, rule)
    if layout.undecided:
        return _finish(_from_cells(layout, rule, whole_table()), rule)
    return layout


@lru_cache(maxsize=64)
def _from_header(header: Header, rule: Source) -> Layout:
    names = header.names
    if not any(names) and rule.value is None and rule.metrics is None:
        raise _no_header(header)
    layout = _with_time(header, rule)
    if rule.resource is None and rule.metrics is None and rule.value is None:
        if names[:3] == vocabulary.SADF:
            return _finish(_sadf(layout), rule)
        if vocabulary.PERFMON.match(names[0]):
            return _finish(_perfmon(layout), rule)

    resource = tuple(_column(names, "resource", column) for column in rule.resource or ())
    taken = {layout.time, layout.date, *resource}
    metric, values = _metric_and_values(names, rule, taken)
    taken |= {metric, *values}
    free = [column for column in range(len(names)) if column not in taken]
    if rule.resource is None:
        named = [column for column in free if plain(names[column]) in vocabulary.RESOURCE]
        resource = tuple([c for c in named if plain(names[c]) == "resource"] or named)
    layout = replace(layout, resource=resource, metric=metric, values=values)
    if _takes_names(layout, rule) or _takes_numbers(layout, rule):
        # A first column with no name numbers the rows, as pandas and R write them.
        undecided = (c for c in free if c not in resource and (c or names[c] or not any(names)))
        layout = replace(layout, undecided=tuple(undecided))
    return layout if layout.undecided else _finish(layout, rule)


def _no_header(header: Header) -> NeedsRuleError:
    time, width = (header.dated or 0) + 1, len(header.names)
    others = [column for column in range(1, width + 1) if column != time]
    guess: dict[str, int | list[int]] = {"timestamp": time}
    if width > 2:
        guess["resource"] = others[:1]
    if width > 3:
        guess["metric"] = others[1]
    return NeedsRuleError(
        "The table has no header, so a rule must give its columns' positions.",
        **guess,
        value=others[-1] if others else 2,
    )


def _column(names: tuple[str, ...], key: str, wanted: Column) -> int:
    if isinstance(wanted, int):
        found = [wanted - 1] if 1 <= wanted <= len(names) else []
    else:
        found = [at for at, name in enumerate(names) if name == wanted]
        found = found or [at for at, n in enumerate(names) if n.casefold() == wanted.casefold()]
    if len(found) != 1:
        raise RefusedFileError(
            f"The file's [[source]] rule has {wanted!r} for `{key}`, but the file has "
            f"{'several such columns' if found else 'no such column'}. Its {len(names)} columns "
            f"are {_listed(names)}."
        )
    return found[0]


def _listed(names: tuple[str, ...]) -> str:
    return ", ".join(map(repr, names[:30])) + (" and more" if len(names) > 30 else "")


def _with_time(header: Header, rule: Source) -> Layout:
    names = header.names
    if rule.timestamp is not None:
        time: int | None = _column(names, "timestamp", rule.timestamp)
    elif (time := vocabulary.time_column(names)) is None:
        time = header.dated
    if time is None:
        raise NeedsRuleError(
            f"None of the columns {_listed(names)} is known to hold the time. Say which does.",
            timestamp=names[0] or 1,
        )
    date = vocabulary.find(names, vocabulary.DATE)
    if date == time:
        clock = vocabulary.find(names, vocabulary.CLOCK)
        time, date = (time, None) if clock is None else (clock, date)
    layout = Layout(names, time, date, zone=_stated_zone(names[time]))
    if perfmon := vocabulary.PERFMON.match(names[time]):
        # The header gives the minutes to add to reach UTC.
        zone = timezone(timedelta(minutes=-int(perfmon[1]))) if perfmon[1] else None
        return replace(layout, zone=zone, time_format="month-first")
    return layout


def _stated_zone(name: str) -> tzinfo | None:
    if found := _HEADER_OFFSET.search(name):
        offset = timedelta(hours=int(found[2] or 0), minutes=int(found[3] or 0))
        if offset < timedelta(days=1):
            return timezone(-offset if found[1] == "-" else offset) if offset else UTC
    if found := _HEADER_ZONE.search(name):
        with suppress(ZoneInfoNotFoundError, ValueError, OSError):
            return ZoneInfo(found[1])
    return None


def _sadf(layout: Layout) -> Layout:
    """Columns in capitals, such as CPU and IFACE, say what a row is about."""
    if "atmptf/s" in layout.names:
        # TCP's retransmissions would share a name with those of NFS.
        names = ("retrseg/s" if name == "retrans/s" else name for name in layout.names)
        layout = replace(layout, names=tuple(names))
    rest = range(len(vocabulary.SADF), len(layout.names))
    keys = tuple(column for column in rest if _SADF_KEY.fullmatch(layout.names[column]))
    return replace(layout, resource=(0, *keys), values=tuple(c for c in rest if c not in keys))


def _perfmon(layout: Layout) -> Layout:
    r"""A column `\\host\object\counter` is the metric `object\counter` of that host."""
    found = {at: m for at, n in enumerate(layout.names) if (m := _PERFMON_COUNTER.fullmatch(n))}
    hosts, metrics = (tuple(m[part] for m in found.values()) for part in (1, 2))
    return replace(layout, values=tuple(found), hosts=hosts, metrics=metrics)


def _metric_and_values(
    names: tuple[str, ...], rule: Source, taken: set[int | None]
) -> tuple[int | None, tuple[int, ...]]:
    free = ["" if at in taken else name for at, name in enumerate(names)]
    metric = None if rule.metric is None else _column(names, "metric", rule.metric)
    value = None if rule.value is None else _column(names, "value", rule.value)
    if rule.metrics is not None and metric is None and value is None:
        values = tuple(
            at
            for at, name in enumerate(names)
            if at not in taken and matches(name or f"column {at + 1}", *rule.metrics)
        )
        is_long = all(vocabulary.find(free, usual) is not None for usual in (METRIC, VALUE))
        if values and not is_long:
            return None, values
        if not is_long:
            raise RefusedFileError(
                f"The file's [[source]] rule has metrics = {list(rule.metrics)}, which matches "
                f"none of its columns: {_listed(names)}."
            )
    if value is None:
        value = vocabulary.find(free, VALUE)
    if metric is None:
        # Other names, such as "counter", may be a metric's own unless a value goes with them.
        metric = vocabulary.find(free, ("metric",) if value is None else METRIC)
    if metric is not None and rule.value is None and value is not None:
        twins = [name for name in free if plain(name) == plain(names[value])]
        if len(twins) > 1:
            raise NeedsRuleError(
                f"The columns {_listed(tuple(twins))} may each be the value. Say which is.",
                value=value + 1,
            )
    return (None if metric == value else metric), (() if value is None else (value,))


def _takes_names(layout: Layout, rule: Source) -> bool:
    """Whether columns of text join the resource's name. One called `resource` is all of it."""
    return rule.resource is None and all(
        plain(layout.names[column]) != "resource" for column in layout.resource
    )


def _takes_numbers(layout: Layout, rule: Source) -> bool:
    if layout.metric is not None:
        return not layout.values
    return rule.metrics is None and rule.value is None


def _from_cells(layout: Layout, rule: Source, stretches: Iterable[Rows]) -> Layout:
    numbers: Counter[int] = Counter()
    texts: Counter[int] = Counter()
    times: Counter[int] = Counter()
    states: Counter[int] = Counter()
    for rows in stretches:
        for at in layout.undecided:
            column = rows.cells(at)
            if pa.types.is_timestamp(column.type):
                texts[at] += len(column)
                times[at] += len(column)
            elif column.type != pa.string():
                numbers[at] += len(column) - column.null_count
            else:
                number_count, text_count = count_numbers(column)
                numbers[at] += number_count
                texts[at] += text_count
                if text_count:
                    look = f"{vocabulary.DATE_LOOK}|{vocabulary.CLOCK_LOOK}"
                    spellings, index = distinct(column)
                    times[at] += int(matching(spellings, look)[index].sum())
                    states[at] += int(matching(spellings, vocabulary.STATE_LOOK)[index].sum())

    resource, values = list(layout.resource), list(layout.values)
    for at in layout.undecided:
        is_remark = plain(layout.names[at]) in vocabulary.REMARK
        if is_remark or 2 * times[at] > texts[at] + numbers[at]:
            continue
        if texts[at] > numbers[at] and _takes_names(layout, rule):
            if not _is_state(layout.names[at], 2 * states[at] > texts[at]):
                resource.append(at)
        elif _takes_numbers(layout, rule) and (numbers[at] or (layout.names[at] and not texts[at])):
            values.append(at)
    return replace(
        layout, resource=tuple(sorted(resource)) if rule.resource is None else layout.resource,
        values=tuple(sorted(values)), undecided=(),
    )  # fmt: skip


def _is_state(name: str, by_cells: bool) -> bool:
    if by_cells:
        return not vocabulary.DIRECTION.fullmatch(plain(name))
    return bool(vocabulary.STATE_NAME.fullmatch(plain(name)))


def _finish(layout: Layout, rule: Source) -> Layout:
    """Check that the layout can give readings, and name its metrics and labels."""
    titles = tuple(layout.title(column) for column in layout.values)
    if not titles:
        raise NeedsRuleError(
            f"None of the columns {_listed(layout.names)} holds numbers. If one should, name it "
            "to see what is wrong with its cells.",
            value=layout.names[-1] or len(layout.names),
        )
    if layout.metric is not None and len(titles) > 1:
        raise NeedsRuleError(
            f"The columns {_listed(titles)} may each be the value. Say which is.", value=titles[0]
        )
    if layout.metric is None and not layout.metrics:
        named = (layout.names[at] or ("" if titles[1:] else "value") for at in layout.values)
        metrics = (
            "value" if name.casefold() == "value" else name or title
            for name, title in zip(named, titles, strict=True)
        )
        layout = replace(layout, metrics=tuple(metrics))
    layout = replace(layout, metrics=_spelled(layout.metrics), hosts=_spelled(layout.hosts))
    series = Counter(zip_longest(layout.metrics, layout.hosts))
    for (metric, _), count in series.items():
        if count > 1:
            raise RefusedFileError(f"{count} columns are named {metric!r}. Give each its own name.")
    if rule.resource is None and len(layout.resource) > 1:
        labels = (layout.title(column).lstrip("# ") for column in layout.resource)
        layout = replace(layout, labels=_spelled(tuple(labels)))
    return layout


def _spelled(names: tuple[str, ...]) -> tuple[str, ...]:
    """Names from the header, with the spaces and accents that they would have in a cell."""
    if all(map(str.isascii, names)):
        return names
    spaced = plain_spaces(text_array(names)).to_pylist()
    return tuple(unicodedata.normalize("NFC", name) for name in spaced)
