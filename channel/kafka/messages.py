"""A message as it came, and the ways in which one is at fault."""

from typing import NamedTuple

Partition = tuple[str, int]  # a topic and a partition's number


class Message(NamedTuple):
    topic: str
    partition: int
    offset: int
    time: int  # microseconds
    value: bytes


class Fault(NamedTuple):
    message: Message
    line: int  # within the message, from 1; 0 stands for all of it
    text: bytes
    reason: str
