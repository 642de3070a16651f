"""`[[kafka]]` entries: topics whose messages are in a line format.

Plans are stored, so an entry holds no client settings. It names the file or the environment
variables that do.
"""

import re
from dataclasses import dataclass, fields

from channel.plan import values
from channel.plan.model import Interpretation, Source
from channel.plan.rules import Rules
from channel.plan.values import BadValueError, one_of, several, shown, text

LINE_FORMATS = ("jsonl", "influx", "prometheus", "graphite", "pattern")


@dataclass(frozen=True)
class Topic(Interpretation):
    name: str
    brokers: tuple[str, ...]
    topics: tuple[str, ...]
    format: str
    group: str | None = None  # None: "channel.NAME"
    settings_file: str | None = None  # from conf/
    settings_env: str | None = None  # how the variables' names begin

    @property
    def rule(self) -> Source:
        """How the messages are read."""
        shared = {field.name: getattr(self, field.name) for field in fields(Interpretation)}
        return Source(format=self.format, **shared)


def _broker(value: object) -> str:
    found = re.fullmatch(r"(?:[\w.-]+|\[[\da-fA-F:.]+\])(?::(\d{1,5}))?", broker := text(value))
    if not found or not 0 < int(found[1] or 1) < 1 << 16:
        # The value is not repeated: it may hold a password.
        raise BadValueError(
            'expected a host and port for each, such as ["kafka-1:9092", "kafka-2:9092"]. '
            "TLS and passwords go in the file that `settings_file` names."
        )
    return broker


def _topic(value: object) -> str:
    if not re.fullmatch(r"[A-Za-z0-9._-]{1,249}", topic := text(value)):
        raise BadValueError(
            f'expected a topic\'s name, of letters, digits, ".", "-" and "_", found {shown(value)}.'
        )
    return topic


def _prefix(value: object) -> str:
    if not isinstance(value, str) or not re.fullmatch(r"[A-Z][A-Z0-9_]*_", value):
        raise BadValueError(
            'expected how the variables\' names begin, in capitals and with a last "_", '
            'such as "BUS_" for BUS_SASL_PASSWORD.'
        )
    return value


TOPICS = Rules(
    "topics",
    Topic,
    {
        "name": values.safe_name("bus"),
        "brokers": several(_broker),
        "topics": several(_topic),
        "format": one_of(*LINE_FORMATS),
        "group": text,
        "settings_file": text,
        "settings_env": _prefix,
        **values.READING_KEYS,
    },
    named_by=("name",),
    required={"name": "bus", "brokers": "kafka-1:9092", "topics": "metrics", "format": "influx"},
    check=lambda topic: values.check_pattern(topic.format, topic.pattern),
)
