"""Counting the steps of a stage that never ended. Use it only under the stage's lock."""

from channel.spool.home import Home


class Marker:
    """.work/STAGE.busy gains a byte when a step takes up work, and goes when a step ends.

    It is not synced: it has to outlive a process, but not the machine.
    """

    def __init__(self, home: Home, stage: str) -> None:
        self._path = home.work / f"{stage}.busy"
        self.is_set = False

    def unclean_ends(self) -> int:
        try:
            return self._path.stat().st_size
        except FileNotFoundError:
            return 0

    def set(self) -> None:
        if not self.is_set:
            self.is_set = True
            with self._path.open("ab", buffering=0) as file:
                file.write(b".")

    def end_step(self) -> None:
        if self.is_set:
            self.clear()

    def clear(self) -> None:
        self.is_set = False
        self._path.unlink(missing_ok=True)
