"""The Kafka source, `collector.NAME`: messages become raw files in staging/do/NAME.

The offsets that count are those in the stage's memory, which is committed with each file. The
group's are a copy, made afterwards, so no message is ever staged twice.
"""

import os
import time
from typing import TYPE_CHECKING

from channel.errors import ConfigError, missing_extra
from channel.faults import disk, trimming
from channel.formats import KeyMemo
from channel.kafka import settings
from channel.kafka.messages import Message, Partition
from channel.plan.model import Plan
from channel.spool.commit import Commit
from channel.spool.home import Home
from channel.stages.base import Stage
from channel.store import plans

if TYPE_CHECKING:
    from channel.kafka.client import Client
    from channel.plan.kafka import Topic

POLL_SECONDS = 1.0
BATCH_MESSAGES = 100_000
BATCH_BYTES = 8 << 20

_SURVEY_SECONDS = 30.0  # between looks for new partitions
_RETRY_SECONDS = 5.0
_SILENCE_SECONDS = 10.0  # the longest wait for a message that is known to be there
_GATHER_SECONDS = 2.0  # the longest that a message waits for its batch to fill


class KafkaStage(Stage):
    """Under --watch, set `watching` and step again by `due_in`. Call `close` at the end."""

    def __init__(self, home: Home, name: str) -> None:
        super().__init__(home, name)
        self.watching = False  # if not, it stops at the end offsets that it first saw
        self.trouble: str | None = None  # why the brokers cannot be read
        self._source = name.partition(".")[2]
        self._memo = KeyMemo()
        self._client: Client | None = None
        self._positions: dict[Partition, int] = {}  # the next offsets that the client gives
        self._known: dict[Partition, int] | None = None  # the staged offsets that go with them
        self._ends: dict[Partition, int] = {}  # of the partitions that are still behind
        self._unreported = False  # whether the group may lack the staged offsets
        self._limits: dict[Partition, int] | None = None  # the first ends that were seen
        self._due = 0.0  # the next survey, or the next try at connecting

    def work(self) -> bool:
        plan = plans.current(self.home)
        topic = next((topic for topic in plan.topics if topic.name == self._source), None)
        if self._client and self._client.topic != topic:
            self.close()
        if topic is None or not self._has_room(plan):
            return False
        try:
            return self._serve(plan, topic)
        except ConfigError as error:
            raise ConfigError(f'[[kafka]] name = "{topic.name}": {error}') from None

    def due_in(self) -> float:
        """Seconds until the next step."""
        return POLL_SECONDS

    def close(self) -> None:
        client, self._client, self._known, self._due = self._client, None, None, 0.0
        if client:
            client.close()

    def _serve(self, plan: Plan, topic: "Topic") -> bool:
        try:
            from channel.kafka.client import BrokerError, Client
        except ModuleNotFoundError as error:
            if error.name != "confluent_kafka":
                raise
            raise ConfigError(missing_extra("A Kafka topic", "kafka", error)) from None
        if not self._client and time.monotonic() < self._due:
            return False
        client = self._client or Client(topic, settings.given(self.home.conf, topic))
        self._client, worked = client, False
        try:
            staged = self._staged(client)
            if staged != self._known or (self.watching and time.monotonic() >= self._due):
                self._survey(client)
            # If this step fails, the next starts again from what is staged.
            known, self._known = self._known, None
            if messages := self._gather(client):
                if not self._stage(plan, client, messages):
                    return False
                known, worked, self._unreported = self._staged(client), True, True
            self._known = known
            if self._unreported and self._positions:
                client.commit(self._positions)
                self._unreported = False
        except BrokerError as error:
            self._complain(f"{', '.join(topic.brokers)}: {error}")
            self.close()
            self._due = time.monotonic() + _RETRY_SECONDS if self.watching else float("inf")
        return worked

    def _staged(self, client: "Client") -> dict[Partition, int]:
        """Offsets mean nothing in another cluster, so each has its own."""
        offsets = self.home.memory(self.name).get("offsets", {}).get(client.cluster, ())
        return {(topic, partition): offset for topic, partition, offset in offsets}

    def _survey(self, client: "Client") -> None:
        """Find the partitions and their ends, and read on from what has been staged."""
        spans, faults = client.survey()
        staged = self._staged(client)
        if staged != self._known or spans.keys() != self._positions.keys():
            starts = client.committed([one for one in spans if one not in staged]) | staged
            self._positions = {p: self._start(p, starts.get(p), *spans[p]) for p in spans}
            self._unreported = bool(staged)
            client.assign(self._positions)
            ends = {partition: end for partition, (_, end) in spans.items()}
            if not self.watching:
                ends = self._limits = ends if self._limits is None else self._limits
            self._ends = {p: end for p, end in ends.items() if self._positions.get(p, end) < end}
        self._known, self._due = staged, time.monotonic() + _SURVEY_SECONDS
        if faults:
            self._complain("; ".join(faults))
        elif self.trouble:
            self.trouble = None
            self.say(f'Kafka source "{self._source}" is being read again.')

    def _start(self, partition: Partition, offset: int | None, first: int, end: int) -> int:
        if offset is None or first <= offset <= end:
            return first if offset is None else offset
        place = f'Partition {partition[1]} of "{partition[0]}"'
        if offset < first:
            self.say(f"{place} dropped offsets {offset} to {first - 1} before they were read.")
        else:
            self.say(f"{place} now ends before offset {offset}, so it is read from its start.")
        return first

    def _gather(self, client: "Client") -> list[Message]:
        from channel.kafka.client import BrokerError

        messages: list[Message] = []
        size, began = 0, time.monotonic()
        while (self._ends or self.watching) and not self.should_stop():
            waited = time.monotonic() - began
            full = len(messages) >= BATCH_MESSAGES or size >= BATCH_BYTES
            if full or (messages and waited > _GATHER_SECONDS):
                break
            if waited > _SILENCE_SECONDS:
                raise BrokerError("the brokers do not send the messages that they hold")
            taken = client.take(0.1 if self._ends else 0)
            if isinstance(taken, Message):
                partition = taken.topic, taken.partition
                end = self._ends.get(partition, 0)
                if self.watching or taken.offset < end:
                    messages.append(taken)
                    size += len(taken.value)
                    self._positions[partition] = taken.offset + 1
                if taken.offset + 1 >= end:
                    self._ends.pop(partition, None)
            elif taken:
                # The last offsets may be a transaction's marks, or have been compacted away.
                self._ends.pop(taken[0], None)
            elif not self._ends:
                break
        return messages

    def _stage(self, plan: Plan, client: "Client", messages: list[Message]) -> bool:
        from channel.kafka import bundle, reading  # the line formats are slow to import

        batch = reading.read(messages, client.topic, plan.timezone, self._memo)
        size = sum(len(message.value) for message in messages)
        if not self._has_room(plan, size + disk.cost(sum(map(len, batch.readings)))):
            return False
        if declared := batch.counters - {*plan.declared}:
            plans.declare(self.home, declared)
        memory, offsets = self.home.memory(self.name), self._staged(client) | self._positions
        memory["offsets"] = memory.get("offsets", {}) | {
            client.cluster: [[*partition, offset] for partition, offset in offsets.items()]
        }
        memory["file"] = memory.get("file", 0) + 1
        # Files apply in order of time, which must rise even if the clock is set back.
        memory["modified"] = max(time.time_ns(), memory.get("modified", 0) + 1000)
        name, trays = bundle.bundle_name(self._source, memory["file"]), self.home.trays("collector")
        note = f"{name.removesuffix('.tar')}.rejects.csv"
        with Commit(self.home, self.name) as commit:
            aside = commit.aside()
            bundle.write(aside, self._source, messages, batch.readings)
            os.utime(aside, ns=(memory["modified"],) * 2)
            commit.put(aside, (trays.do if batch.readings else trays.done) / name)
            if batch.faults:
                commit.put_bytes(bundle.listed(batch.faults), self.home.failed / note)
            commit.remember(memory)
            self.finish(commit)
        self.tally["messages"] += len(messages)
        self.tally["cells with no value"] += batch.empty
        if batch.faults:
            self.tally["rows set aside"] += len(batch.faults)
            (topic, partition, offset, *_), *_, reason = batch.faults[0]
            self.say(
                f"Messages set aside in staging/failed/{note}, first {topic}, "
                f"partition {partition}, offset {offset}: {reason}"
            )
        return True

    def _has_room(self, plan: Plan, cost: int = disk.cost(0)) -> bool:
        if disk.room(self.home, plan) < cost:
            trimming.release(self.home)
            if disk.room(self.home, plan) < cost:
                self.hold_off(
                    "the disk is nearly full: free some space, or lower [staging] reserve"
                )
                return False
        return True

    def _complain(self, trouble: str) -> None:
        if not self.trouble:
            self.say(f'Kafka source "{self._source}" waits: {trouble}')
        self.trouble = trouble
