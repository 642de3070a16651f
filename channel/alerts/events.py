"""Events as JSON objects, and the alerts that Alertmanager's API v2 takes for them."""

import json
import math
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import pyarrow as pa
import xxhash

from channel.alerts.changes import IDENTITY, SERIES
from channel.units import HOUR, from_datetime, iso

Event = dict[str, Any]

# Alertmanager resolves an alert that is not sent again by its `endsAt`. This outlasts an hourly
# cron job that misses a turn.
LEASE = 3 * HOUR

_CHUNK = 4096  # rows held as Python objects at a time


def events_of(rows: pa.Table, clock: int) -> Iterator[Event]:
    """An event for each row. One with no `event` column gives its raise."""
    for name in ("started", "ended"):
        rows = rows.set_column(rows.schema.get_field_index(name), name, rows[name].cast(pa.int64()))
    at = iso(clock)
    for chunk in rows.to_batches(_CHUNK):
        for row in chunk.to_pylist():
            identity, kind = [row[name] for name in IDENTITY], row.get("event", "raise")
            yield {
                "id": _digest([*identity, kind, row["cause"]]),
                "event": kind,
                "violation": _digest(identity),
                **{name: row[name] for name in (*SERIES, "severity")},
                "started": iso(row["started"]),
                "ended": None if row["ended"] is None else iso(row["ended"]),
                "samples": row["samples"],
                "peak": row["peak"] if math.isfinite(row["peak"]) else None,
                "at": at,
            }


def labels_of(event: Event) -> tuple[str, ...]:
    """What tells alerts apart. The start is left out, so that late data does not page again."""
    return event["threshold"], event["resource"], event["metric"], event["severity"]


def alert_of(event: Event, clock: int) -> dict[str, Any]:
    # A device's clock may be ahead. Alertmanager takes an end in the future to mean "firing",
    # and refuses an end before the start.
    def no_later(text: str | None) -> int:
        return min(from_datetime(datetime.fromisoformat(text)), clock) if text else clock

    names = ("alertname", "resource", "metric", "severity")
    notes = {name: str(event[name]) for name in ("event", "violation", "started", "peak")}
    summary = f"{event['metric']} on {event['resource']} violates {event['threshold']}"
    return {
        "labels": dict(zip(names, labels_of(event), strict=True)),
        "annotations": {"summary": summary, **notes},
        "startsAt": iso(no_later(event["started"])),
        "endsAt": iso(clock + LEASE if event["event"] == "raise" else no_later(event["ended"])),
    }


def _digest(parts: list[Any]) -> str:
    return xxhash.xxh3_128_hexdigest(json.dumps(parts).encode())
