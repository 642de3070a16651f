"""What the stages that take parcels share: replacing one that is damaged or cannot be worked on."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

from channel.errors import ChannelError
from channel.faults import dispatches, receipts
from channel.faults.dispatches import Dispatch
from channel.spool import parcels
from channel.spool.commit import Commit
from channel.spool.home import Home
from channel.spool.parcels import DamagedParcelError, Item, Parcel, Shard
from channel.stages.base import Stage
from channel.store import plans
from channel.store.staged import label_of
from channel.units import ALWAYS, DAY, NEVER, iso


class Replacement(NamedTuple):
    items: list[Item]
    loss: str | None = None  # what is missing from it, and how to get that back


class InnerStage(Stage):
    """A replacement takes the old parcel's place in the order, so later corrections still win."""

    def work(self) -> bool:
        try:
            return self.take()
        except DamagedParcelError as error:
            self._mend(error.parcel, str(error))
            return True

    @abstractmethod
    def take(self) -> bool: ...

    @abstractmethod
    def remake(self, commit: Commit, parcel: Parcel) -> Replacement:
        """The parcel again, or as much of it as its sources still give."""

    @abstractmethod
    def stand_in(self, commit: Commit, parcel: Parcel) -> Replacement:
        """A parcel with no rows, so that nothing waits for this one."""

    def waiting(self) -> list[Parcel]:
        """On trial, only the oldest few batches."""
        due = dispatches.due(self.home, self.name)
        batches = set(sorted({parcel.batch for parcel in due})[: self.limit])
        return [parcel for parcel in due if parcel.batch in batches]

    def begin(self, taken: Sequence[Parcel]) -> None:
        self.take_up(dict.fromkeys(str(parcel.batch) for parcel in taken))

    def set_aside(self, suspect: str, reason: str) -> None:
        guilty = [parcel for parcel in self.waiting() if str(parcel.batch) == suspect]
        if any(parcel.is_sound() and label_of(parcel).get("stand_in") for parcel in guilty):
            raise ChannelError(f"{self.name} fails even on an empty batch. {reason}")
        with Commit(self.home, self.name) as commit:
            news = [self._replace(commit, p, self.stand_in(commit, p), reason) for p in guilty]
            self.finish(commit)
        self.tally["files refused"] += len(news)
        for sentence in news:
            self.say(sentence)

    def _mend(self, parcel: Parcel, fault: str) -> None:
        self.begin([parcel])
        self.say(fault)  # now, since a kill just after the commit would leave no word of it
        with Commit(self.home, self.name) as commit:
            new = self.remake(commit, parcel)
            news = self._replace(commit, parcel, new, fault)
            self.finish(commit)
        self.tally["files refused" if new.loss else "parcels made again"] += 1
        self.say(news)

    def _replace(self, commit: Commit, old: Parcel, new: Replacement, fault: str) -> str:
        """Gives a sentence for the log."""
        parcels.send(commit, old.batch, old.shard, new.items, self.trays.do)
        present = [item.path for item in old.items if item.path.exists()]
        if not new.loss:
            for path in present:
                commit.remove(path)
            return f"Parcel {old} was made again."
        # With the prefix no stage takes them for a parcel, which would apply out of order.
        for path in present:
            commit.retire(path, self.home.failed / f"{self.name}-{path.name}")
        name = f"{self.name}-{present[0].name if present else old}.error.txt"
        note = f"Batch {old.batch} was set aside by {self.name}.\n\n{fault}\n\n{new.loss}\n"
        commit.put_bytes(note.encode(), self.home.failed / name)
        return f"Set aside batch {old.batch}: {fault} See staging/failed/{name}"


def batch_label(home: Home, parcel: Parcel, shard: Shard) -> dict[str, Any]:
    """The label that the collector gave a batch; failing that, one that claims nothing."""
    subchannels = receipts.listed(home).get(parcel.batch, shard.of)
    if receipt := receipts.read(home, parcel.batch, subchannels):
        return receipt.label_for(shard)
    loaded = home.memory("dldr")
    return {
        "batch": parcel.batch,
        "plan": plans.current(home).number,
        "newest": loaded.get("newest", ALWAYS),
        "horizon": loaded.get("horizon", ALWAYS),
        "replay": None,
        "sources": [],
        "ledger": [],
    }


def replay_advice(home: Home, sent: Dispatch | None) -> str:
    advice = "Its readings are stored, but the tables that follow from them are out of date. Run:"
    if sent is None:
        return f"{advice}\n\n    channel replay --from FIRST_DAY --to LAST_DAY"
    if sent.first >= NEVER:
        return "It changed no table, so there is nothing to replay."
    # A violation or an average carries a change on to the newest reading. The days to spare
    # cover every time zone.
    last = max(sent.last, home.memory("collector").get("newest", sent.last))
    start, end = iso(sent.first - DAY)[:10], iso(last + 2 * DAY)[:10]
    return f"{advice}\n\n    channel replay --from {start} --to {end}"
