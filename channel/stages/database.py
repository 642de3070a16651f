"""The dldr's link to one PostgreSQL database, which it keeps equal to the store."""

from channel.spool.home import Home
from channel.stages.base import Stage


class DatabaseLoader(Stage):
    """Named `dldr.NAME`."""

    def __init__(self, home: Home, name: str) -> None:
        super().__init__(home, name)
        self.trouble: str | None = None  # why the database cannot be loaded

    def work(self) -> bool:
        return False

    def close(self) -> None:
        pass
