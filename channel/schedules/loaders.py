"""Whether the loaders have caught up."""

from channel.intake import arrivals
from channel.spool import parcels
from channel.spool.commit import observe
from channel.spool.home import Home


class Backlog:
    """What waited to be loaded at one moment. Later files do not count, so that a steady stream
    cannot hold a report back."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._raw = self._raw_files()
        self._last_batch: int | None = None

    def is_loaded(self) -> bool:
        if self._raw:
            self._raw &= self._raw_files()
        return not self._raw and observe(self._home, self._batches_are_loaded)

    def _raw_files(self) -> set[tuple[str, int]]:
        found = set()
        for arrival in arrivals.waiting(self._home.trays("collector").do):
            try:
                if not arrivals.is_being_written(arrival):
                    found.add((arrival.relative, arrival.status.st_mtime_ns))
            except OSError:  # it has been taken, or never can be
                continue
        return found

    def _batches_are_loaded(self) -> bool:
        home = self._home
        if self._last_batch is None:
            self._last_batch = int(home.memory("collector").get("batch", 0))
        inner = [home.trays(name) for name in (*home.subchannels(), "ldr")]
        queues = [home.trays("collector").output, home.trays("dldr").do]
        queues += [folder for trays in inner for folder in (trays.do, trays.output)]
        return all(p.batch > self._last_batch for queue in queues for p in parcels.listed(queue))
