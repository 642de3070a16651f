"""The connection to the brokers. Only this module imports confluent_kafka."""

import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from channel.errors import ConfigError
from channel.kafka.messages import Message, Partition
from channel.kafka.settings import without_secrets
from channel.plan.kafka import Topic
from channel.units import now

WAIT = 5.0  # seconds, for an answer

_DEFAULTS = {
    "client.id": "channel",
    "fetch.wait.max.ms": 100,  # other requests queue behind a fetch
    "queued.max.messages.kbytes": 32 << 10,
    "session.timeout.ms": 6_000,  # also how long a commit waits for a broker that has gone
    "socket.timeout.ms": 10_000,
}
_FIXED = {
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "enable.partition.eof": True,
    "auto.offset.reset": "error",
    "allow.auto.create.topics": False,
}

# The library logs every failed attempt to connect. The stage says so once.
_UNHEARD = logging.Logger(__name__)
_UNHEARD.addHandler(logging.NullHandler())


class BrokerError(Exception):
    """The brokers cannot be read for now."""


class Client:
    """Reads every partition itself. The group is only where offsets are committed."""

    def __init__(self, topic: Topic, settings: dict[str, str]) -> None:
        self.topic = topic
        self.cluster = ""
        self._settings = settings
        self._complaint = ""
        self._down = False
        own = {
            "bootstrap.servers": ",".join(topic.brokers),
            "group.id": topic.group or f"channel.{topic.name}",
            "error_cb": self._note,
            "logger": _UNHEARD,
        }
        try:
            self._consumer: Any = Consumer({**_DEFAULTS, **settings, **_FIXED, **own})
        except KafkaException as error:
            why = without_secrets(error.args[0].str(), settings)
            raise ConfigError(f"the client's settings are refused: {why}") from None

    def survey(self) -> tuple[dict[Partition, tuple[int, int]], list[str]]:
        """Each partition's first and end offsets, and what is wrong with those left out."""
        spans, faults = {}, []
        for name in self.topic.topics:
            listing = self._listing(name)
            self.cluster = listing.cluster_id or ""
            if error := listing.topics[name].error:
                faults.append(f'the topic "{name}" cannot be read: {error.str()}')
            for number, partition in listing.topics[name].partitions.items():
                if partition.leader < 0:
                    faults.append(f'partition {number} of "{name}" has no leader')
                    continue
                with self._asking():
                    span = self._consumer.get_watermark_offsets(TopicPartition(name, number), WAIT)
                if span is None:
                    raise BrokerError("the brokers do not answer")
                spans[name, number] = span
        return spans, faults

    def committed(self, partitions: list[Partition]) -> dict[Partition, int]:
        """The group's offsets, where it has any."""
        if not partitions:
            return {}
        with self._asking():
            found = self._consumer.committed([TopicPartition(*p) for p in partitions], WAIT)
            _check(found)
        return {(one.topic, one.partition): one.offset for one in found if one.offset >= 0}

    def assign(self, offsets: Mapping[Partition, int]) -> None:
        with self._asking():
            self._consumer.assign(_listed(offsets))

    def take(self, wait: float) -> Message | tuple[Partition, int] | None:
        """The next message, or a partition that has no more with its end, or None for now."""
        with self._asking():
            found = self._consumer.poll(wait)
            if found is None:
                if self._down:
                    raise BrokerError(self._complaint)
                return None
            if error := found.error():
                if error.code() != KafkaError._PARTITION_EOF:
                    raise KafkaException(error)
                return (found.topic(), found.partition()), found.offset()
        self._down = False
        millis = found.timestamp()[1]
        instant = millis * 1000 if 0 < millis < 1 << 53 else now()
        value = found.value() or b""
        return Message(found.topic(), found.partition(), found.offset(), instant, value)

    def commit(self, offsets: Mapping[Partition, int]) -> None:
        with self._asking():
            _check(self._consumer.commit(offsets=_listed(offsets), asynchronous=False))

    def close(self) -> None:
        self._consumer.close()

    def _listing(self, name: str) -> Any:
        """Asks in short spells, so that a refused connection does not cost the whole wait."""
        deadline, spell = time.monotonic() + WAIT, 0.5
        while True:
            try:
                with self._asking():
                    return self._consumer.list_topics(name, spell)
            except BrokerError as error:
                # This serves the callback. A message that it takes goes with the connection.
                if not self._consumer.assignment():
                    self._consumer.poll(0)
                spell = min(2 * spell, deadline - time.monotonic())
                if self._down or spell < 0.1:
                    raise BrokerError(self._complaint or str(error)) from None

    def _note(self, error: Any) -> None:
        if error.code() == KafkaError._ALL_BROKERS_DOWN:
            self._down = True
            self._complaint = self._complaint or error.str()
        else:
            self._complaint = without_secrets(error.str(), self._settings)

    @contextmanager
    def _asking(self) -> Iterator[None]:
        try:
            yield
        except KafkaException as error:
            raise BrokerError(without_secrets(error.args[0].str(), self._settings)) from None


def _listed(offsets: Mapping[Partition, int]) -> list[Any]:
    return [TopicPartition(*partition, offset) for partition, offset in offsets.items()]


def _check(partitions: list[Any]) -> None:
    for one in partitions:
        if one.error:
            raise KafkaException(one.error)
