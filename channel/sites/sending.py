"""Which part of a site's backlog is due, and sending it as the next summary."""

import time
from collections import Counter
from typing import Any

import numpy as np

from channel.metrics.calendar import Calendar
from channel.plan.model import Plan
from channel.sites import export, mail
from channel.sites.backlog import NOTHING, Backlog, read_scope
from channel.sites.statistics import Counts
from channel.spool import parcels
from channel.spool.commit import Commit, observe
from channel.spool.home import Home
from channel.spool.parcels import WHOLE
from channel.units import ALWAYS, now


class Sending:
    """Violations and finished hours are always due. Under --watch, the rest is once an hour.

    `memory` is the preaggregator's.
    """

    def __init__(
        self, site: Home, name: str, plan: Plan, memory: dict[str, Any], watching: bool
    ) -> None:
        self._site, self._name, self._plan, self._memory = site, name, plan, memory
        self._newest = min(max(site.memory("collector").get("newest", 0), 0), now())
        self._hour = hour = int(Calendar(plan.timezone).hour(np.array([self._newest]))[0])
        self._flush = (
            not watching
            or hour > memory.get("hour", ALWAYS)
            or now() - memory.get("flushed", 0) >= plan.every(name)
        )
        backlog = Backlog.stored(site).without(read_scope(site, "departed"))
        if self._flush:
            self._due, self._rest = backlog, Backlog()
        else:
            self._due = Backlog(backlog.changed.clipped(end=hour), backlog.covered)
            self._rest = Backlog(backlog.changed.clipped(start=hour), NOTHING, backlog.history)

    def is_due(self) -> bool:
        return bool(self._due or self._memory.get("news"))

    def send(self, commit: Commit, central_plan: int) -> list[Counts]:
        """Gives what the summary stands for, and what it holds."""
        began, label = now(), self._label(central_plan)
        files = export.troubled_files(self._site, label["files"])
        items, before, after = export.summary(
            commit, self._site, self._plan, self._due, files, label
        )
        totals = Counter(self._memory.get("totals", {}))
        totals.update(samples=before.aggregates, rows=after.aggregates)
        totals.update(bytes=sum(item.path.stat().st_size for item in items))
        # Numbers rise even if the site is set up afresh.
        number = max(self._memory.get("sent", 0) + 1, int(time.time()))
        parcels.send(commit, number, WHOLE, items)
        self._rest.store(commit, self._site)
        sent = {"sent": number, "files": began, "news": False, "replayed": False, "totals": totals}
        flushed = {"hour": self._hour, "flushed": began} if self._flush else {}
        commit.remember(self._memory | sent | flushed)
        return [before, after]

    def _label(self, central_plan: int) -> dict[str, Any]:
        own = self._plan.tenures_of(self._name)
        reported = observe(self._site, lambda: self._site.memory(mail.SOURCES)).get("reported", {})
        # An hour is complete only once its summary has gone.
        limit = self._newest if self._flush else self._hour
        return {
            "site": self._name,
            "plan": central_plan,
            "tenures": own,
            "newest": self._newest,
            "replayed": self._memory.get("replayed", False),
            "files": self._memory.get("files", 0),
            "reported": {name: min(reported[name], limit) for name in own if name in reported},
        }
