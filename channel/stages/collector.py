"""The collector: raw files become Parquet batches, cut by subchannel."""

from collections.abc import Sequence
from contextlib import closing
from itertools import accumulate, islice
from typing import Any

from channel import parallel
from channel.engine import retention
from channel.faults import disk, trimming
from channel.faults.receipts import Receipt
from channel.formats import KeyMemo
from channel.intake import arrivals, batches, delivery, growth, notes, parcelling, reading, sorting
from channel.intake.arrivals import Arrival
from channel.intake.clashes import Clashes
from channel.intake.delivery import Delivery
from channel.metrics.calendar import Calendar
from channel.plan.model import Plan
from channel.sites import mail
from channel.spool import parcels
from channel.spool.commit import Commit, identity, observe, working
from channel.spool.home import Home
from channel.stages.base import Stage
from channel.store import plans
from channel.store.staged import label_of
from channel.units import ALWAYS, NEVER, now

# Replays that a site which is away can still hear of.
_REPLAYS_KEPT = 50


class Collector(Stage):
    def __init__(self, home: Home, name: str) -> None:
        super().__init__(home, name)
        self._memo, self._sorter = KeyMemo(), sorting.Sorter()
        self.in_mid_hour = False  # whether the next batch adds to hours that were reached
        self._unfit: tuple[str, int] | None = None  # the file that found no room, and its cost

    def work(self) -> bool:
        # Summaries come last: they must follow any files of a canister that has just left.
        replayed = self._follow_zone() | self._reclaim()
        return (replayed | self._collect() | self._take_summaries()) or self._move_horizon()

    def replay(self, start: int, end: int) -> int:
        """Send a batch that asks for a range to be recomputed. Gives where it can start."""
        with working(self.home, self.name):
            return self._replay(plans.current(self.home), start, end)

    def _replay(self, plan: Plan, start: int, end: int, **noted: str) -> int:
        memory: dict[str, Any] = self.recall() | noted
        start = max(start, retention.first_open_day(plan, memory.get("horizon", ALWAYS)))
        if memory and start < end:
            request = memory["batch"] + 1, plan.number, start, end
            memory["replays"] = [*memory.get("replays", ()), request][-_REPLAYS_KEPT:]
            with Commit(self.home, self.name) as commit:
                self._announce(commit, plan, memory, replay=(start, end))
        return start

    def _follow_zone(self) -> bool:
        """Replay everything under a new time zone. Its hours and days overlap the old zone's, so
        the two side by side would count samples twice."""
        plan = plans.current(self.home)
        if self.recall().get("timezone", plan.timezone) == plan.timezone:
            return False
        self.say(f"Replaying everything stored, in the time zone {plan.timezone}.")
        self._replay(plan, ALWAYS, NEVER, timezone=plan.timezone)
        return True

    def _reclaim(self) -> bool:
        """Replay the canisters that have come back from a site. The site's rows stand in the
        tables, and a reading that is here already would never replace them."""
        memory = self.home.memory(self.name)
        if not (known := memory.get("tenures")):
            return False
        plan = plans.current(self.home)
        back = {
            n: since for n, since in plan.tenures_of(None).items() if known.get(n, since) < since
        }
        if not back:
            return False
        start = retention.first_open_day(plan, memory.get("horizon", ALWAYS))
        memory["tenures"] = known | back
        with Commit(self.home, self.name) as commit:
            self._announce(commit, plan, memory, replay=(start, NEVER, list(back)))
        return True

    def _take_summaries(self) -> bool:
        """Give each site's summary a batch of its own, which tells the ldr when to load it."""
        plan, worked = plans.current(self.home), False
        for site in plan.preaggregators:
            trays = mail.at_centre(self.home, site.name)
            for summary in parcels.waiting(self.home, trays.do):
                memory = self.home.memory(self.name)
                newest = label_of(summary)["newest"] if summary.is_sound() else ALWAYS
                memory["newest"] = max(memory.get("newest", ALWAYS), newest)
                memory["summaries"] = memory.get("summaries", {}) | {site.name: summary.batch}
                with Commit(self.home, self.name) as commit:
                    summary.move(commit, trays.output)
                    self._announce(commit, plan, memory, summary=(site.name, summary.batch))
                self.tally["summaries"] += 1
                worked = True
        return worked

    def _move_horizon(self) -> bool:
        """Readings are purged behind a horizon that travels with the batches, so every stage has
        finished with them first. It moves only between backlogs, which may come in any order."""
        plan, memory = plans.current(self.home), self.home.memory(self.name)
        horizon = retention.horizon(plan, min(memory.get("newest", ALWAYS), now()))
        if horizon <= memory.get("horizon", ALWAYS):
            return False
        with Commit(self.home, self.name) as commit:
            self._announce(commit, plan, memory | {"horizon": horizon})
        return True

    def _announce(self, commit: Commit, plan: Plan, memory: dict[str, Any], **news: object) -> None:
        """Send a batch with no readings, for what its label says."""
        memory.setdefault("timezone", plan.timezone)
        memory |= {
            "subchannels": self._subchannels(plan, memory),
            "batch": memory.get("batch", 0) + 1,
        }
        parcelling.send(
            commit, memory, [], Receipt(parcelling.label(plan, memory, []) | news, [], ALWAYS, 0, 0)
        )
        commit.remember(memory)
        self.finish(commit)

    def _collect(self) -> bool:
        found = observe(self.home, lambda: arrivals.waiting(self.trays.do))
        if self._take_back(found):
            return True
        if self.limit:
            found = list(islice(filter(reading.is_ready, found), self.limit))
        if not found:
            return False
        for folder in {self.trays.done, self.home.failed, *(one.path.parent for one in found)}:
            arrivals.check_movable(folder)
        plan = plans.current(self.home)
        if not plan.number:
            self.hold_off("the pbl has not built a plan yet")
            return False
        # While there is no room, the same files are not read over and over.
        unfit, cost = self._unfit or ("", 0)
        known = cost and any(_key(one) == unfit for one in found)
        if not self._affordable(plan, [cost if known else disk.cost(0)]):
            return False
        self.take_up(map(_key, found))
        notes.clear_stale(self.home.failed, found)
        return self.load_all(plan, found)

    def recall(self) -> dict[str, Any]:
        return self.home.memory(self.name)

    def new_commit(self) -> Commit:
        return Commit(self.home, self.name)

    def load_all(self, plan: Plan, found: Sequence[Arrival]) -> bool:
        """Read these files, and commit them batch by batch."""
        worked = False
        horizon = retention.first_open_day(plan, self.recall().get("horizon", ALWAYS))
        with Commit(self.home, self.name) as scratch:
            first = self.recall().get("file", 0) + 1
            with closing(
                reading.in_order(found, first, plan, horizon, self._memo, scratch)
            ) as read:
                for group, goes_on in batches.grouped(read, Calendar(plan.timezone)):
                    if not self.in_mid_hour:
                        self.pace()
                    self.in_mid_hour |= goes_on
                    if declared := {m for one in group for m in one.counters} - {*plan.declared}:
                        plan = plans.declare(self.home, declared)
                    count = self._affordable(plan, [disk.cost(one.readings) for one in group])
                    if not count:
                        self._unfit = _key(group[0].arrival), disk.cost(group[0].readings)
                        break
                    while not self._load(plan, group[:count]):
                        continue
                    worked, self.in_mid_hour = True, goes_on
                    if self.stopping.is_set() or count < len(group):
                        break
        self.in_mid_hour = False
        return worked

    def _affordable(self, plan: Plan, costs: list[int]) -> int:
        """How many of these files there is room for. With room for none, the stage pauses."""
        room = disk.room(self.home, plan)
        if room < costs[0] and trimming.release(self.home):
            room = disk.room(self.home, plan)
        if room < costs[0]:
            self.hold_off("the disk is nearly full: free some space, or lower [staging] reserve")
        return sum(total <= room for total in accumulate(costs))

    def set_aside(self, suspect: str, reason: str) -> None:
        plan, number = plans.current(self.home), self.home.memory(self.name).get("file", 0) + 1
        for arrival in arrivals.waiting(self.trays.do):
            if _key(arrival) == suspect:
                with Commit(self.home, self.name) as scratch:
                    one = delivery.unread(arrival, number, plan, ALWAYS, self._memo, scratch)
                    one.refuse(reason)
                    self._load(plan, [one])

    def _take_back(self, found: Sequence[Arrival]) -> bool:
        memory, root, do = self.home.memory(self.name), self.home.root, self.trays.do
        taken = growth.watched(memory)
        again: dict[growth.Taken, Arrival | None] = dict.fromkeys(growth.grown(root, do, taken))
        rests = growth.continued(root, found, taken)
        again |= {one: rest for one, rest in rests.items() if not arrivals.is_being_written(rest)}
        if not again:
            return False
        with Commit(self.home, self.name) as commit:
            back = {one for one, rest in again.items() if growth.take_back(commit, do, one, rest)}
            commit.remember(memory | {"taken": [one for one in taken if one not in back]})
            self.finish(commit)
        self.tally["files that grew"] += len(back)
        return True

    def _load(self, plan: Plan, group: Sequence[Delivery]) -> bool:
        """Commit a group. False, with nothing done, if one of its files has to be refused first."""
        memory = self.recall()
        memory["subchannels"] = self._subchannels(plan, memory)
        memory["file"] = group[-1].id
        memory.setdefault("timezone", plan.timezone)
        memory["newest"] = max(memory.get("newest", ALWAYS), *(one.latest for one in group))
        folders = {one.arrival.relative.partition("/")[0] for one in group}
        if tenures := {name: since for name, since in plan.tenures if name in folders}:
            memory["tenures"] = tenures | memory.get("tenures", {})
        clashes = Clashes()
        names = self._names(group)
        pieces = batches.pieces(group, Calendar(plan.timezone))
        cuts = (self._sorter.cut(plan, piece, memory["subchannels"]) for piece in pieces)
        with (
            self.new_commit() as commit,
            closing(parallel.ahead(cuts) if group[0].spilled else cuts) as ready,
        ):
            for number, parts in enumerate(ready):
                before, readings = clashes.readings.copy(), sum(map(len, parts.values()))
                batch = [(*place, clashes.removed_from(rows)) for place, rows in parts.items()]
                ledger = []
                for one in group:
                    entry = parcelling.entry(one, names[one], first=number == 0)
                    entry["rows"] += readings if one.spilled else one.readings
                    entry["rejected"] += clashes.readings[one.id] - before[one.id]
                    ledger.append(entry)
                memory["batch"] = memory.get("batch", 0) + 1
                files = [(one.arrival.relative, names[one]) for one in group]
                label = parcelling.label(plan, memory, ledger)
                receipt = Receipt(label, files, group[0].horizon, number, readings)
                parcelling.send(commit, memory, batch, receipt)
            refused = {one: why for one in group if not one.error and (why := clashes.refusal(one))}
            for one, why in refused.items():
                one.refuse(why)
            if refused:
                return False
            for one in group:
                clashes.report(one)
            taken = [self._retire(commit, one, names[one]) for one in group]
            memory["taken"] = growth.watched(memory, taken)
            commit.remember(memory)
            self.finish(commit)
        for one in group:
            self._count(one, names[one], clashes.readings[one.id])
        return True

    def _subchannels(self, plan: Plan, memory: dict[str, Any]) -> int:
        """A resource must not change owner while its old one still has work, so a new number of
        subchannels waits until they have all caught up."""
        before: int = memory.get("subchannels", plan.subchannels)
        if before == plan.subchannels:
            return before
        queues = [self.trays.output, *(self.home.trays(n).do for n in self.home.subchannels())]
        busy = observe(self.home, lambda: any(any(q.glob("*.parquet")) for q in queues))
        return before if busy else plan.subchannels

    def _names(self, group: Sequence[Delivery]) -> dict[Delivery, str]:
        return {
            one: arrivals.free_name(
                one.arrival,
                one.id,
                self.home.failed if one.error else self.trays.done,
                self.home.failed,
            )
            for one in group
        }

    def _retire(self, commit: Commit, one: Delivery, name: str) -> growth.Taken:
        if one.rejects.count:
            commit.put(commit.borrow(one.rejects.path), self.home.failed / f"{name}.rejects.csv")
        if one.error:
            note = f"{one.arrival.name} was not loaded.\n\n{arrivals.as_text(one.error)}\n"
            commit.put_bytes(note.encode(), self.home.failed / f"{name}.error.txt")
        folder = self.home.failed if one.error else self.trays.done
        commit.retire(one.arrival.path, folder / name, identity(one.arrival.status))
        path = f"staging/{folder.name}/{name}"
        return growth.Taken(one.arrival.relative, path, one.arrival.status.st_size, now())

    def _count(self, one: Delivery, name: str, clashes: int) -> None:
        self.tally["files"] += 1
        self.tally["readings"] += one.readings - clashes
        self.tally["cells with no value"] += one.empty
        name = arrivals.as_text(name)
        if one.error:
            self.tally["files refused"] += 1
            self.say(f"Refused staging/failed/{name}: {arrivals.as_text(one.error)}")
        elif one.rejects.count:
            self.tally["rows set aside"] += one.rejects.count
            self.say(
                f"Rows set aside in staging/failed/{name}.rejects.csv, first {one.rejects.first}"
            )


def _key(arrival: Arrival) -> str:
    """Names a file as it now is, so that a mended one starts with a clean record."""
    return f"{arrival.relative} {identity(arrival.status)}"
