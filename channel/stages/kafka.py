"""The Kafka source, `collector.NAME`: messages become raw files in staging/do/NAME."""

from channel.spool.home import Home
from channel.stages.base import Stage

POLL_SECONDS = 1.0


class KafkaStage(Stage):
    """Under --watch, set `watching` and step again by `due_in`. Call `close` at the end."""

    def __init__(self, home: Home, name: str) -> None:
        super().__init__(home, name)
        self.watching = False  # if not, it stops at the end offsets that it first saw
        self.trouble: str | None = None  # why the brokers cannot be read

    def work(self) -> bool:
        return False

    def due_in(self) -> float:
        return POLL_SECONDS

    def close(self) -> None:
        self.trouble = None
