"""The fte's link to one site: the plan and receipts go out, and summaries come in."""

import filecmp
import json
import time
from collections import defaultdict
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import xxhash

from channel.plan.model import Plan, Preaggregator
from channel.sites import mail
from channel.spool import parcels
from channel.spool.commit import Commit, observe
from channel.spool.home import Home
from channel.stages.base import Stage
from channel.store import plans
from channel.transport import Entry, Folder, TransportError, open_folder

_COPIES = 4  # of one file, before the link is blamed for it

# In seconds.
_FIRST_RETRY, _LAST_RETRY = 1.0, 15.0
_REPORT_EVERY = 20.0  # from another host, while nothing else comes
_UNFINISHED = 600.0  # a summary that lacks a file for so long will never have it


class Link(Stage):
    """Named `fte.NAME`. It remembers what it left at the site, so as not to read it back."""

    def __init__(self, home: Home, name: str) -> None:
        super().__init__(home, name)
        self.trouble: str | None = None  # why the site cannot be reached
        self.remote = False
        self.fetches = True  # if not, it only hands over the plan and the receipt
        self._site = name.partition(".")[2]
        self._there = f"staging/preaggregator.{self._site}"
        self._here = mail.at_centre(home, self._site)
        self._held = ExitStack()
        self._open: tuple[str, Folder] | None = None
        self._delay, self._next_try, self._next_report = _FIRST_RETRY, 0.0, 0.0

    def work(self) -> bool:
        # The receipt is read first, so that it never speaks of a later plan than the one sent.
        receipt = observe(self.home, lambda: mail.receipt(self.home, self._site))
        plan = plans.current(self.home)
        left = _entry_in(plan, self._site) is None
        if time.monotonic() < self._next_try or (left and self.home.memory(self.name).get("left")):
            return False
        if (site := self._last_entry(plan)) is None:
            return False
        location = site.path or str(self.home.root.absolute())
        self.remote = "://" in location
        try:
            folder = self._reach(location)
            worked = self._push(folder, location, plan, receipt, left)
            if self.fetches and not left:
                fetched = self._pull(folder)
                worked |= self._copy_report(folder, fetched) | fetched
        except TransportError as error:
            self._note_trouble(str(error))
            return False
        if self.trouble:
            self.say(f"{self.name}: the link is up again.")
        self.trouble, self._delay = None, _FIRST_RETRY
        return worked

    def close(self) -> None:
        self._open = None
        with suppress(TransportError):
            self._held.close()

    def _last_entry(self, plan: Plan) -> Preaggregator | None:
        """A site that has left is found where the last plan that had it says."""
        entries = (
            _entry_in(plans.numbered(self.home, number), self._site)
            for number in range(plan.number, 0, -1)
        )
        return next(filter(None, entries), None)

    def _reach(self, location: str) -> Folder:
        if self._open is None or self._open[0] != location:
            self.close()
            self._open = location, self._held.enter_context(open_folder(location, self.home.root))
        return self._open[1]

    def _note_trouble(self, trouble: str) -> None:
        self.close()
        if self.trouble is None:
            self.say(f"{self.name}: the link is down, and will be tried again: {trouble}")
        self.trouble = trouble
        self._next_try = time.monotonic() + self._delay
        self._delay = min(2 * self._delay, _LAST_RETRY)

    def _push(
        self, folder: Folder, location: str, plan: Plan, receipt: dict[str, Any], left: bool
    ) -> bool:
        before = self.home.memory(self.name)
        letter = json.dumps(receipt, sort_keys=True).encode()
        editions = {mail.PLAN: plan.number, mail.RECEIPT: xxhash.xxh3_64_hexdigest(letter)}

        def standing() -> dict[str, list[object]]:
            found = {f"do/{entry.name}": entry for entry in folder.list(f"{self._there}/do")}
            return {
                name: [location, edition, found[name].size, found[name].modified_ns]
                for name, edition in editions.items()
                if name in found
            }

        there, sent = standing(), before.get("sent", {})
        due = [name for name in editions if name not in there or there[name] != sent.get(name)]
        if not due:
            return False
        size = 0
        for name in due:
            content = letter
            if name == mail.PLAN:
                content = plans.path_of(self.home, plan.number).read_bytes()
            folder.write(f"{self._there}/{name}", content)
            self.tally["bytes sent"] += len(content)
            size += len(content)
        self._here.create()
        memory = before | {"plan": plan.number, "left": left, "sent": standing()}
        with Commit(self.home, self.name) as commit:
            commit.remember(memory | {"bytes_sent": before.get("bytes_sent", 0) + size})
            self.finish(commit)
        return True

    def _pull(self, folder: Folder) -> bool:
        last = observe(self.home, lambda: last_fetched(self.home, self._site))
        summaries: dict[int, list[Entry]] = defaultdict(list)
        for entry in folder.list(f"{self._there}/output"):
            if parcels.is_staged(Path(entry.name)) and int(entry.name.split("-")[0]) > last:
                summaries[int(entry.name.split("-")[0])].append(entry)
        worked = False
        for number, entries in sorted(summaries.items()):
            if self.stopping.is_set() or (number == max(summaries) and _is_arriving(entries)):
                break
            with Commit(self.home, self.name) as commit:
                for entry in entries:
                    commit.put(self._copy(folder, entry, commit), self._here.do / entry.name)
                self._finish_receiving(commit, sum(entry.size for entry in entries))
            self.tally["summaries"] += 1
            worked = True
        return worked

    def _copy(self, folder: Folder, entry: Entry, commit: Commit) -> Path:
        """A true copy. Two alike that fail the checksum show that the site's own file does."""
        bad: list[Path] = []
        for _ in range(_COPIES):
            aside = commit.aside()
            copy = aside.with_name(f"{aside.name}-{entry.name}")
            folder.download(f"{self._there}/output/{entry.name}", copy)
            size = copy.stat().st_size
            self.tally["bytes received"] += size
            if parcels.is_intact(copy):
                return copy
            if size == entry.size and any(filecmp.cmp(copy, one, shallow=False) for one in bad):
                self.say(f"{self.name}: {entry.name} is damaged at the site, which will resend.")
                return copy
            bad.append(copy)
        raise TransportError(f"{entry.name} was damaged on the way {_COPIES} times in a row.")

    def _copy_report(self, folder: Folder, at_once: bool) -> bool:
        if self.remote and not at_once and time.monotonic() < self._next_report:
            return False
        content, copy = folder.read(f"{self._there}/{mail.REPORT}"), self._here.root / mail.REPORT
        self._next_report = time.monotonic() + _REPORT_EVERY
        if content is None or (copy.exists() and copy.read_bytes() == content):
            return False
        with Commit(self.home, self.name) as commit:
            commit.put_bytes(content, copy)
            self._finish_receiving(commit, len(content))
        self.tally["bytes received"] += len(content)
        return True

    def _finish_receiving(self, commit: Commit, size: int) -> None:
        memory = self.home.memory(self.name)
        commit.remember(memory | {"bytes_received": memory.get("bytes_received", 0) + size})
        self.finish(commit)


def last_fetched(home: Home, site: str) -> int:
    """The last summary that has reached the centre. Call this inside `observe`."""
    waiting = parcels.listed(mail.at_centre(home, site).do)
    return max([mail.last_taken(home, site), *(parcel.batch for parcel in waiting)])


def _entry_in(plan: Plan, name: str) -> Preaggregator | None:
    return next((site for site in plan.preaggregators if site.name == name), None)


def _is_arriving(entries: list[Entry]) -> bool:
    """Whether the site may still be putting the rest of a summary's files in place."""
    files = int(entries[0].name.split("-")[2].partition("of")[2])
    age = time.time() - max(entry.modified_ns for entry in entries) / 1e9
    return len(entries) < files and age < _UNFINISHED
