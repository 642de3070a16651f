"""A range of time as people give it, in a channel's zone."""

from dataclasses import dataclass
from datetime import date, datetime, time
from zoneinfo import ZoneInfo

import numpy as np

from channel.errors import ConfigError
from channel.metrics.calendar import Calendar, period, period_end
from channel.units import from_datetime

Moment = datetime | date | str


@dataclass(frozen=True)
class Span:
    """From `start` up to, but without, `end`."""

    start: int
    end: int
    calendar: Calendar

    def dates(self) -> tuple[int, int]:
        """The first date that it touches, and the one after its last."""
        first, last = self.calendar.date(np.array([self.start, self.end - 1]))
        return int(first), int(period_end(np.array([last]), "day")[0])

    def is_whole_days(self) -> bool:
        return np.array_equal(self.calendar.instant(np.array(self.dates())), [self.start, self.end])

    def is_one(self, length: str) -> bool:
        """Whether it is exactly one day, week or month."""
        first = np.array(self.dates()[:1])
        bounds = int(period(first, length)[0]), int(period_end(first, length)[0])
        return self.is_whole_days() and bounds == self.dates()


def parse_time(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise ConfigError(f"{text!r} is not like 2026-03-02 or 2026-03-02T10:00.") from None


def instant(moment: Moment, zone: str) -> int:
    """A date means its start, and a time with no offset is in the zone."""
    if isinstance(moment, str):
        moment = parse_time(moment)
    elif not isinstance(moment, datetime):
        moment = datetime.combine(moment, time())
    return from_datetime(moment.replace(tzinfo=moment.tzinfo or ZoneInfo(zone)))
