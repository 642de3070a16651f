"""A batch of messages, read in their stated format."""

import codecs
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from channel.arrays import Ints
from channel.errors import RefusedFileError
from channel.formats import KeyMemo, Readings, linewise, vocabulary
from channel.formats.lines import MAX_LINE_BYTES
from channel.formats.linewise.json_lines import JsonLines
from channel.formats.linewise.pattern import Matches
from channel.formats.linewise.readers import STRETCH_BYTES
from channel.formats.linewise.text import Text
from channel.formats.table import Header, Rows, Table
from channel.formats.tabular import Context, TableReader
from channel.kafka import shapes
from channel.kafka.messages import Fault, Message
from channel.plan.kafka import Topic

MAX_MESSAGE_BYTES = MAX_LINE_BYTES

_UNSTAMPED = -(1 << 62)  # stands for the time of a line's message


@dataclass
class Batch:
    # timestamp, resource, metric, value, exact, and `order`, which rises with the lines.
    readings: list[pa.Table] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    counters: set[str] = field(default_factory=set)
    empty: int = 0


def read(messages: Sequence[Message], topic: Topic, timezone: str, memo: KeyMemo) -> Batch:
    reading = _Reading(messages, Context(topic.rule, timezone, topic.name, memo, _UNSTAMPED))
    if reading.lines:
        for places in shapes.groups(reading.lines, topic.rule):
            reading.read(np.array(places))
    reading.batch.faults.sort(key=lambda fault: (fault.message[:3], fault.line))
    return reading.batch


class _Reading:
    def __init__(self, messages: Sequence[Message], context: Context) -> None:
        self.batch = Batch()
        self.lines: list[bytes] = []
        self._origins: list[tuple[Message, int]] = []
        self._context = context
        for message in messages:
            if reason := _unreadable(message.value):
                self.batch.faults.append(Fault(message, 0, message.value, reason))
                continue
            text = message.value.removeprefix(codecs.BOM_UTF8)
            lines = text.splitlines()
            if len(lines) > 1 and context.rule.format == "jsonl" and shapes.is_object(text):
                lines = [b" ".join(lines)]
            for number, line in enumerate(lines, 1):
                if line.strip():
                    self.lines.append(line)
                    self._origins.append((message, number))
        self._times = np.array([message.time for message, _ in self._origins], np.int64)

    def read(self, places: Ints) -> None:
        try:
            chunks = self._parse(places)
        except RefusedFileError as error:
            reason = str(error).replace("file's [[source]] rule", "[[kafka]] entry")
            for place in places.tolist():
                self._set_aside(place, reason.partition(" Compare it with line")[0])
        except (OSError, MemoryError):
            raise
        except Exception as error:
            # One line must not stop a topic for good, so it is sought out.
            if len(places) == 1:
                self._set_aside(places[0], f"the reader failed: {type(error).__name__}: {error}")
            else:
                for half in np.array_split(places, 2):
                    self.read(half)
        else:
            for chunk in chunks:
                self._take(chunk, places)

    def _parse(self, places: Ints) -> list[Readings]:
        block, rule = b"\n".join([self.lines[at] for at in places.tolist()]), self._context.rule

        def blocks() -> Iterator[bytes]:
            yield block

        if rule.format not in ("jsonl", "pattern"):
            return list(linewise.reader(rule.format or "", blocks, self._context))
        text = Text(blocks, None, STRETCH_BYTES)
        table: Table = Matches(text, rule.pattern) if rule.pattern else JsonLines(text)
        if rule.timestamp is None:
            table = _Stamped(table, self._times[places])
        return list(TableReader(table, self._context))

    def _take(self, chunk: Readings, places: Ints) -> None:
        self.batch.empty += chunk.empty
        self.batch.counters.update(chunk.counters)
        for reject in chunk.rejects.to_pylist() if chunk.rejects else ():
            self._set_aside(places[reject["line"] - 1], reject["reason"])
        if len(chunk):
            order = places[chunk.line - 1]
            columns = {
                "timestamp": np.where(chunk.time == _UNSTAMPED, self._times[order], chunk.time),
                "resource": chunk.resources.take(chunk.resource),
                "metric": chunk.metrics.take(chunk.metric),
                "value": chunk.value,
                "exact": np.zeros(len(chunk), np.uint64) if chunk.exact is None else chunk.exact,
                "order": order,
            }
            self.batch.readings.append(pa.table(columns))

    def _set_aside(self, place: int, reason: str) -> None:
        self.batch.faults.append(Fault(*self._origins[place], self.lines[place], reason))


class _Stamped:
    """A table that, if it has no column of times, gets one from its messages."""

    point_is_decimal = True

    def __init__(self, table: Table, times: Ints) -> None:
        self._table = table
        self._times = times
        self.facts = table.facts

    def __iter__(self) -> Iterator[Rows]:
        for rows in self._table:
            names, dated = rows.header.names, rows.header.dated
            if len(rows) and dated is None and vocabulary.time_column(names) is None:
                times = pa.array(self._times[rows.lines - 1], pa.timestamp("us", "UTC"))
                header = Header((*names, "timestamp"), len(names))
                yield replace(rows, header=header, columns=[*rows.columns, times])
            else:
                yield rows


def _unreadable(value: bytes) -> str | None:
    if len(value) > MAX_MESSAGE_BYTES:
        return f"the message is longer than the limit of {MAX_MESSAGE_BYTES >> 20} MiB"
    try:
        value.decode()
    except UnicodeDecodeError as error:
        return f"the message is not UTF-8 (byte 0x{value[error.start]:02x})"
    return None
