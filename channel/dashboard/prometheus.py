"""The channel's own condition, in Prometheus's text format."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from channel.api import Channel
from channel.dashboard.answers import newest_reading, open_violations
from channel.manager.overview import overview
from channel.units import SECOND

_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})

# For each kind of row: a gauge's name, the field that it shows, and its help.
_WHOLE = (
    ("healthy", "healthy", "1 if no component is dead, failing or paused and conf/ is right."),
    ("plan", "plan", "The number of the plan in force."),
    ("newest_reading_timestamp_seconds", "newest", "The time of the newest reading."),
    ("refused_files", "refused_files", "Refused files in staging/failed."),
    ("files_with_rejects", "files_with_rejects", "Files with rows set aside in staging/failed."),
)
_COMPONENT = (
    ("component_up", "up", "1 if the component is running."),
    ("component_restarts", "restarts", "Restarts since the supervisor started."),
    ("backlog_files", "waiting", "Files that wait for the component."),
    ("backlog_bytes", "waiting_bytes", "The size of the files that wait."),
    ("backlog_oldest_seconds", "oldest", "How long the oldest file has waited."),
)
_SITE = (
    ("site_up", "up", "1 unless the link to the site is down."),
    ("site_summaries_to_load", "summaries_to_load", "Summaries fetched and not yet loaded."),
    ("site_report_age_seconds", "report_age_seconds", "The age of the site's last report."),
)
_CANISTER = (
    ("canister_up", "up", "1 unless the canister is out of reach."),
    ("canister_backlog_files", "waiting", "Files that wait at a canister on this host."),
)
_TOPIC = (("kafka_source_up", "up", "1 unless the Kafka source is out of reach."),)
_RECEIVER = (("alert_events_waiting", "events_waiting", "Events not yet sent to the receiver."),)
_THRESHOLD = (("open_violations", "count", "Violations that have not ended."),)


def exposition(channel: Channel) -> str:
    report, newest = overview(channel.home), newest_reading(channel)
    components = [
        row | {"up": row["state"] == "running", "oldest": row["oldest_seconds"] or 0}
        for row in report["components"]
    ]
    counts = {(rule.name, rule.severity): 0 for rule in channel.plan.thresholds}
    counts |= {(r["threshold"], r["severity"]): r["count"] for r in open_violations(channel)}
    rules = [{"threshold": t, "severity": s, "count": n} for (t, s), n in counts.items()]

    def places(kind: str, label: str) -> list[dict[str, Any]]:
        return [row | {label: row["name"], "up": not row["trouble"]} for row in report[kind]]

    lines = [
        *_gauges(_WHOLE, [report | {"newest": newest and newest / SECOND}]),
        *_gauges(_COMPONENT, components, "component"),
        *_gauges(_SITE, places("sites", "site"), "site"),
        *_gauges(_CANISTER, places("canisters", "canister"), "canister"),
        *_gauges(_TOPIC, places("topics", "source"), "source"),
        *_gauges(_RECEIVER, report["receivers"], "receiver"),
        *_gauges(_THRESHOLD, rules, "threshold", "severity"),
    ]
    return "\n".join(lines) + "\n"


def _gauges(
    gauges: Iterable[tuple[str, str, str]], rows: Iterable[Mapping[str, Any]], *labels: str
) -> Iterator[str]:
    for name, field, meaning in gauges:
        if known := [row for row in rows if row[field] is not None]:
            yield f"# HELP channel_{name} {meaning}"
            yield f"# TYPE channel_{name} gauge"
        for row in known:
            pairs = ",".join(f'{label}="{row[label].translate(_ESCAPES)}"' for label in labels)
            yield f"channel_{name}{pairs and '{' + pairs + '}'} {row[field] + 0}"
