"""Every table and key that `channel.toml` may have, and where each goes in the plan.

A new key is a field in the model and a line here. Reading, compiling and comparing follow.
"""

from collections.abc import Mapping
from typing import Any

from channel.plan import formulas, thresholds, values
from channel.plan.alerts import RECEIVERS
from channel.plan.database import DATABASES
from channel.plan.durations import duration
from channel.plan.exports import EXPORTS
from channel.plan.kafka import TOPICS
from channel.plan.model import FORMATS, Formula, Group, Metric, Source, Threshold
from channel.plan.reports import REPORT_SETS, SMTP
from channel.plan.rules import Rules, Settings
from channel.plan.sites import CANISTERS, PREAGGREGATORS
from channel.plan.sizes import size
from channel.plan.values import BadValueError, one_of, several, text

# Each subchannel is a process and a file in every batch; more than this is surely a slip.
MOST_SUBCHANNELS = 256

MOST_BASELINE_DAYS = 60  # each is carried in every series' state

_PERIODS = ("hourly", "daily", "weekly", "monthly")
_RETAINED = (
    "readings",
    *(f"{scope}_{period}" for scope in ("resource", "group") for period in _PERIODS),
    "violations",
    "files",
    *(f"ewma_{tier}" for tier in ("day", "week", "month", "year")),
    "done",
)


def _check_metric(entry: Mapping[str, Any]) -> None:
    for key in ("bits", "max_rate", "max_gap", "uptime"):
        if key in entry and entry.get("kind") != "counter":
            raise BadValueError(
                f'`{key}` is only for counters. Set kind = "counter", or remove it.'
            )
    if entry.get("bits") == 32 and "max_rate" not in entry:
        raise BadValueError(
            "bits = 32 needs `max_rate`, or every reset would pass for a wrap. Add the highest "
            'possible rate per second, such as max_rate = 1.25e7 or "resource.speed / 8".'
        )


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


SETTINGS = {
    "channel": Settings(
        {
            "timezone": values.time_zone,
            "subchannels": values.whole(1, MOST_SUBCHANNELS),
            "wait": duration,
        }
    ),
    "history": Settings(
        {"metrics": several(text, may_be_empty=True)},
        renamed={"metrics": "history"},
    ),
    "retention": Settings(
        dict.fromkeys(_RETAINED, duration),
        gathered="retention",
        refused={
            "samples": "`samples` follows `readings`. Set `readings` instead.",
            "last_hour": "`last_hour` is always the newest hour of `samples`. Remove the key.",
        },
    ),
    "staging": Settings({"reserve": size, "done_age": duration, "done_size": size}),
    "smtp": SMTP,
}

RULES = {
    "source": Rules(
        "sources",
        Source,
        {
            "match": text,
            "format": one_of(*FORMATS),
            "encoding": values.encoding,
            **values.READING_KEYS,
        },
        named_by=("match",),
        required={},
        check=lambda source: values.check_pattern(source.format, source.pattern),
    ),
    "metric": Rules(
        "metrics",
        Metric,
        {
            "match": text,
            "kind": one_of("gauge", "counter"),
            "bits": values.bits,
            "max_rate": formulas.max_rate,
            "max_gap": duration,
            "uptime": text,
            "interval": duration,
        },
        named_by=("match",),
        required={"match": "*_octets"},
        check_keys=_check_metric,
    ),
    "formula": Rules(
        "formulas",
        Formula,
        {"name": text, "expr": formulas.expr},
        named_by=("name",),
        required={"name": "in_bits", "expr": "8 * in_octets"},
        ordered=False,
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
            "group": text,
            "clear": values.number,
            "for": duration,
            "average": duration,
            "allowance": duration,
            "per": one_of("day", "week", "month"),
            "baseline": values.positive,
            "days": values.whole(1, MOST_BASELINE_DAYS),
            "side": one_of("above", "below", "both"),
        },
        named_by=("name",),
        required={"name": "hot", "metric": "utilization"},
        check=thresholds.check,
        check_keys=thresholds.check_keys,
        renamed=(("for", "lasting"),),
    ),
    "alert": RECEIVERS,
    "canister": CANISTERS,
    "preaggregator": PREAGGREGATORS,
    "kafka": TOPICS,
    "database": DATABASES,
    "export": EXPORTS,
    "report": REPORT_SETS,
}
