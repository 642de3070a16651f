"""Durations, and the local periods that hold an instant."""

from datetime import UTC, datetime, time, timedelta

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
DAY = timedelta(days=1)
UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


def duration(text):
    return timedelta(**{UNITS[text[-1]]: int(text[:-1])})


def period(length, instant, zone):
    """An "hour" as the instant of its start; a "day", "week" or "month" as its first date."""
    local = instant.astimezone(zone)
    if length == "hour":
        return local.replace(minute=0, second=0, microsecond=0).astimezone(UTC)
    back = {"day": 0, "week": local.weekday(), "month": local.day - 1}[length]
    return local.date() - back * DAY


def bounds(length, first, zone):
    """The instants at which a period from `period` starts and ends."""
    if length == "hour":
        return first, first + timedelta(hours=1)
    after = {"day": first + DAY, "week": first + 7 * DAY}.get(length)
    after = after or (first + 31 * DAY).replace(day=1)
    return tuple(datetime.combine(date, time(), zone).astimezone(UTC) for date in (first, after))
