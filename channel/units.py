"""Instants and durations are whole microseconds; instants count from the Unix epoch."""

import time
from datetime import UTC, datetime, timedelta

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

# Beyond every real instant, with room to add or subtract any duration in 64 bits.
NEVER = 2**61
ALWAYS = -NEVER

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def now() -> int:
    return time.time_ns() // 1000


def to_datetime(instant: int) -> datetime:
    return _EPOCH + timedelta(microseconds=instant)


def from_datetime(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(microseconds=1)


def iso(instant: int) -> str:
    return to_datetime(instant).isoformat().replace("+00:00", "Z")
