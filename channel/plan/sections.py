"""Every table and key that `channel.toml` may have, and where each goes in the plan.

A new key is a field in the model and a line here. Reading, compiling and comparing follow.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from channel.plan import values
from channel.plan.model import Group, Metric, Source, Threshold
from channel.plan.values import BadValueError, Check, one_of, several, text

# Each subchannel is a process and a file in every batch; more than this is surely a slip.
MOST_SUBCHANNELS = 256


@dataclass(frozen=True)
class Settings:
    """A `[table]`. Each key sets the plan's field of that name, or the one in `renamed`."""

    keys: Mapping[str, Check]
    renamed: Mapping[str, str] = field(default_factory=dict)

    def field_of(self, key: str) -> str:
        return self.renamed.get(key, key)


@dataclass(frozen=True)
class Rules:
    """A `[[table]]`. Each entry becomes a `model` in the plan's `field`."""

    field: str
    model: Callable[..., Any]
    keys: Mapping[str, Check]
    named_by: tuple[str, ...]  # the first of these keys that is set tells entries apart
    required: Mapping[str, str]  # each with a value to suggest
    check: Callable[[Any], None] = lambda rule: None  # for keys that depend on each other

    def name_of(self, entry: Mapping[str, Any]) -> str:
        """How messages refer to an entry, such as `name = "hot"`."""
        key = next((key for key in self.named_by if entry.get(key)), None)
        return f"{key} = {values.shown(entry[key])}" if key else ""


def _check_group(group: Group) -> None:
    if group.by and (group.name or group.match or group.where):
        raise BadValueError(
            "`by` makes a group for each value of a property, and takes no other key. "
            "Put `name`, `match` and `where` in a [[group]] of their own."
        )
    if not group.by and not group.name:
        raise BadValueError('`name` or `by` is missing. Add name = "core", or by = "site".')
    if group.name and not (group.match or group.where):
        raise BadValueError(
            'nothing says who belongs. Add match = "core-*" or where = { role = "core" }; '
            'match = "*" takes every resource.'
        )


def _check_threshold(threshold: Threshold) -> None:
    if threshold.above is None and threshold.below is None:
        raise BadValueError("the limit is missing. Add `above` or `below`, such as above = 90.")
    if threshold.above is not None and threshold.below is not None:
        raise BadValueError("`above` and `below` are both set. Give each a [[threshold]].")


SETTINGS = {
    "channel": Settings(
        {
            "timezone": values.time_zone,
            "subchannels": values.whole(1, MOST_SUBCHANNELS),
        }
    ),
    "history": Settings(
        {"metrics": several(text, may_be_empty=True)},
        renamed={"metrics": "history"},
    ),
}

RULES = {
    "source": Rules(
        "sources",
        Source,
        {
            "match": text,
            "format": one_of("csv", "parquet"),
            "encoding": values.encoding,
            "timezone": values.time_zone,
            "time_format": text,
            "decimal": one_of(".", ","),
            "timestamp": values.column,
            "resource": several(values.column, may_be_empty=True),
            "metric": values.column,
            "value": values.column,
            "metrics": several(text),
        },
        named_by=("match",),
        required={},
    ),
    "metric": Rules(
        "metrics",
        Metric,
        {
            "match": text,
            "kind": one_of("gauge", "counter"),
        },
        named_by=("match",),
        required={"match": "*_octets"},
    ),
    "group": Rules(
        "groups",
        Group,
        {
            "by": values.label,
            "name": values.label,
            "match": several(text),
            "where": values.properties,
        },
        named_by=("by", "name"),
        required={},
        check=_check_group,
    ),
    "threshold": Rules(
        "thresholds",
        Threshold,
        {
            "name": text,
            "metric": text,
            "above": values.number,
            "below": values.number,
            "severity": text,
        },
        named_by=("name",),
        required={"name": "hot", "metric": "utilization"},
        check=_check_threshold,
    ),
}
