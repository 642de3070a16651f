"""Runs `channel run`, and kills the process as it is about to commit offsets to Kafka."""

import os
import signal

from channel.cli import cli
from channel.kafka.client import Client

if __name__ == "__main__":
    Client.commit = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
    cli(["run"])
