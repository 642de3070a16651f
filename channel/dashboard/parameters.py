"""A request's parameters, each checked and bounded."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from channel.api import Channel
from channel.errors import ConfigError
from channel.metrics.calendar import period, period_end
from channel.reporting.spans import Span, instant
from channel.units import DAY, HOUR

MOST_ROWS = 1000

_LONGEST_TEXT = 4096
_LONGEST_RANGE = 3660 * DAY
_LATEST = 84_006 * DAY  # the year 2200
_HOURS = {"1h": 1, "6h": 6, "24h": 24}
_DAYS = {"7d": 7, "30d": 30, "90d": 90, "1y": 365}
_PERIODS = ("day", "week", "month")


class Parameters:
    """An empty value is the same as none, as a form sends it."""

    def __init__(self, given: Mapping[str, Sequence[str]], known: Collection[str]) -> None:
        for name, values in given.items():
            if name not in known:
                raise ConfigError(f"The parameters here are: {', '.join(known) or 'none'}.")
            if len(values) > 1 or len(values[0]) > _LONGEST_TEXT:
                raise ConfigError(f"Give {name} once, in at most {_LONGEST_TEXT} characters.")
        self._given = {name: values[0] for name, values in given.items() if values[0]}

    def text(self, name: str) -> str | None:
        return self._given.get(name)

    def required(self, name: str) -> str:
        if name not in self._given:
            raise ConfigError(f"Give a {name}.")
        return self._given[name]

    def choice(self, name: str, choices: Sequence[str]) -> str:
        """The first is the default."""
        if (value := self._given.get(name, choices[0])) not in choices:
            raise ConfigError(f"{name} must be one of: {', '.join(choices)}.")
        return value

    def count(self, default: int) -> int:
        text = self._given.get("count", str(default))
        if not (text.isdecimal() and len(text) < 10 and 1 <= int(text) <= MOST_ROWS):
            raise ConfigError(f"count must be a whole number from 1 to {MOST_ROWS}.")
        return int(text)

    def has_span(self) -> bool:
        return any(name in self._given for name in ("range", "from", "to"))

    def span(self, channel: Channel) -> Span:
        """`from` and `to`, or a `range` that reaches the newest reading."""
        start, end = self.text("from"), self.text("to")
        if start is None and end is None:
            return _recent(self.choice("range", ["24h", "1h", "6h", *_DAYS, *_PERIODS]), channel)
        if "range" in self._given:
            raise ConfigError("Give either range, or from and to.")
        zone = channel.plan.timezone
        if not all(0 <= instant(moment, zone) < _LATEST for moment in (start, end) if moment):
            raise ConfigError("from and to must be in the years 1970 to 2199.")
        span = channel.span(start, end)
        if span.end - span.start > _LONGEST_RANGE:
            raise ConfigError("A range may be at most ten years long.")
        return span


def _recent(name: str, channel: Channel) -> Span:
    """A week or more is made of whole days, which the daily tables answer quickly."""
    latest = channel.span()
    calendar = latest.calendar
    if name in _HOURS:
        return Span(latest.end - _HOURS[name] * HOUR, latest.end, calendar)
    today = calendar.date(np.array([latest.end - 1]))
    if name in _DAYS:
        first, end = today - (_DAYS[name] - 1) * DAY, period_end(today, "day")
    else:
        first, end = period(today, name), period_end(period(today, name), name)
    return Span(int(calendar.instant(first)[0]), int(calendar.instant(end)[0]), calendar)
