"""A preaggregator: a whole channel at a site, of which only summaries go to the centre."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from channel.errors import ChannelError
from channel.metrics.scope import Scope
from channel.plan.model import Plan
from channel.sites import canisters, handover, mail, statistics
from channel.sites.backlog import NOTHING, Backlog
from channel.sites.sending import Sending
from channel.sites.statistics import Counts
from channel.spool import parcels
from channel.spool.commit import Commit, working
from channel.spool.home import Home
from channel.spool.parcels import Parcel
from channel.stages.base import Stage
from channel.store import plans
from channel.store.staged import label_of, scope_in
from channel.units import MINUTE, now

# Under --watch: the least time between summaries, and the time between statistics lines.
_BEAT = MINUTE


class Preaggregator(Stage):
    """`pipeline` gives the site's own stages, the dldr last; `replay` recomputes a range."""

    def __init__(
        self,
        home: Home,
        name: str,
        pipeline: Callable[[Home], Sequence[Stage]],
        replay: Callable[[Home, int, int], object],
    ) -> None:
        super().__init__(home, name)
        self.watching = False  # if so, the open hour is not summarised again for every poll
        self.troubles: dict[str, str] = {}  # by canister
        self._name = name.partition(".")[2]
        self._site = mail.site_home(home, self._name)
        self._stages, self._replay = pipeline(self._site), replay
        self._since, self._last_sent = now(), 0
        self._read, self._written = 0, [Counts(), Counts()]

    def work(self) -> bool:
        worked = self._adopt_plan()
        plan = plans.current(self._site)
        if not plan.number:
            return False
        worked |= self._read_receipt(plan)
        if plan.is_active(self._name):
            worked |= self._fetch(plan)
        worked |= self._drain()
        worked |= self._send(plan)
        if self.watching and now() - self._since >= _BEAT:
            self.report()
        return worked

    def report(self) -> None:
        """Write the statistics line. The rows read and written are those since the last one."""
        read, held = statistics.read_and_held(self._site, self._read, self._since)
        counts = {"read": read, "before": self._written[0], "after": self._written[1], "held": held}
        for key, folder in (("to_collect", self.trays.output), ("to_trim", self.trays.done)):
            sound = filter(Parcel.is_sound, parcels.waiting(self.home, folder))
            counts[key] = Counts.total([Counts(), *(label_of(p)["holds"] for p in sound)])
        self.say(f"{self.name} {statistics.line(counts)}")
        memory = self.home.memory(self.name)
        report = {"time": now(), "troubles": self.troubles, "totals": memory.get("totals", {})}
        report |= {key: value._asdict() for key, value in counts.items()}
        with (
            working(self.home, f"{self.name}.report"),
            Commit(self.home, f"{self.name}.report") as commit,
        ):
            commit.put_bytes(json.dumps(report).encode(), self.trays.root / mail.REPORT)
            commit.finish()
        self._since, self._read, self._written = now(), 0, [Counts(), Counts()]

    def _adopt_plan(self) -> bool:
        """The site numbers its own plans, since its files may declare counters too."""
        path = self.trays.root / mail.PLAN
        if not path.exists() or (plan := plans.read(path)).number <= self._central_plan():
            return False
        self._drain()  # what was taken under the old plan decides which resources leave
        with working(self._site, "pbl"), Commit(self._site, "pbl") as commit:
            old = plans.current(self._site)
            declared = tuple(sorted({*old.declared, *plan.declared}))
            own = replace(
                plan, number=old.number + 1, declared=declared, subchannels=1, receivers=()
            )
            plans.publish(commit, own)
            commit.remember({"plan": own.number, "central": plan.number})
            commit.finish()
        return True

    def _central_plan(self) -> int:
        number: int = self._site.memory("pbl").get("central", 0)
        return number

    def _read_receipt(self, plan: Plan) -> bool:
        """Trim what the centre has acknowledged, and send again what it refused."""
        memory, receipt = self.home.memory(self.name), mail.read(self.trays.root / mail.RECEIPT)
        dealt = [
            p
            for p in parcels.waiting(self.home, self.trays.output)
            if p.batch <= receipt.get("through", 0)
        ]
        replays = [
            r
            for r in receipt.get("replays", ())
            if r[0] > memory.get("replay", 0) and r[1] <= self._central_plan()
        ]
        tenures = plan.tenures_of(self._name)
        if not dealt and not replays and memory.get("tenures", {}) == tenures:
            return False
        for number, _, start, end in replays:
            self._replay(self._site, start, end)
            memory |= {"replay": number, "replayed": True}
        backlog = Backlog.stored(self._site)
        with Commit(self.home, self.name) as commit:
            if (before := memory.get("tenures", {})) != tenures:
                gained = [name for name in tenures if before.get(name) != tenures[name]]
                memory |= {"tenures": tenures, "gained": dict.fromkeys(gained, 0)}
                handover.note_departed(commit, self._site, tenures)
                # One that returns is sent whole: another owner's rows may stand at the centre.
                backlog |= handover.all_of(self._site, plan, gained)
            for parcel in dealt:
                if parcel.batch not in receipt["refused"]:
                    parcel.move(commit, self.trays.done)
                    continue
                if parcel.is_sound():
                    backlog |= Backlog.of(parcel)
                    memory["files"] = min(memory["files"], label_of(parcel)["files"])
                    memory["replayed"] |= label_of(parcel)["replayed"]
                else:
                    backlog |= handover.all_of(self._site, plan, tenures)
                    memory |= {"files": 0, "replayed": True}
                memory["news"] = True
                for item in parcel.items:
                    commit.remove(item.path)
            backlog.store(commit, self._site)
            commit.remember(memory)
            self.finish(commit)
        return True

    def _fetch(self, plan: Plan) -> bool:
        memory, worked = self.home.memory(self.name), False
        gained = dict(memory.get("gained", {}))
        for canister in plan.canisters:
            if canister.preaggregator != self._name:
                continue
            try:
                count = canisters.fetch(self._site, self.home.root, plan, canister, self.say)
                self.troubles.pop(canister.name, None)
            except ChannelError as error:
                if self.troubles.get(canister.name) != str(error):
                    self.say(f"{self.name}: {error}")
                self.troubles[canister.name] = str(error)
                continue
            worked |= count > 0
            if canister.name in gained and canisters.is_behind(self._site, canister):
                gained[canister.name] = 1
            else:
                gained.pop(canister.name, None)
        if gained != memory.get("gained", {}):
            with Commit(self.home, self.name) as commit:
                commit.remember(memory | {"gained": gained})
                commit.finish()
        return worked

    def _drain(self) -> bool:
        """Run the site's stages until idle. What changed is noted before the dldr takes it."""
        *hourly, daily = self._stages
        worked = False
        for stage in self._stages:
            stage.stopping, stage.say = self.stopping, lambda news: self.say(f"{self.name}: {news}")
        while plans.current(self._site).number and any([stage.step() for stage in hourly]):  # noqa: C419
            worked = True
            if self.stopping.is_set():
                break
        noted = self._note_changes()
        if noted and self._has_rested(plans.current(self._site)):
            while daily.step() and not self.stopping.is_set():
                continue
        for stage in self._stages:
            if stage.paused:
                self.hold_off(stage.paused)
        collected, hourly[0].tally = hourly[0].tally, Counter()
        self.tally.update(collected)
        self._read += collected["readings"]
        return worked

    def _note_changes(self) -> bool:
        """True if the dldr has anything waiting, all of which is then in the backlog."""
        memory = self.home.memory(self.name)
        waiting = parcels.waiting(self._site, self._site.trays("dldr").do)
        new = [parcel for parcel in waiting if parcel.batch > memory.get("noted", 0)]
        if new:
            plan = plans.current(self._site)
            changed, backlog = NOTHING, Backlog.stored(self._site)
            for parcel in new:
                if parcel.is_sound():
                    changed = Scope.union([changed, scope_in(parcel, "changed")])
                else:
                    backlog |= handover.all_of(self._site, plan, plan.tenures_of(self._name))
            with Commit(self.home, self.name) as commit:
                (backlog | Backlog.after(changed)).store(commit, self._site)
                statistics.note_series(commit, self._site, changed)
                commit.remember(memory | {"noted": new[-1].batch, "news": True})
                commit.finish()
        return bool(waiting)

    def _send(self, plan: Plan) -> bool:
        memory = self.home.memory(self.name)
        # Until a canister's past is loaded, a summary would replace whole rows with partial ones.
        if any(memory.get("gained", {}).values()) or not self._has_rested(plan):
            return False
        sending = Sending(self._site, self._name, plan, memory, self.watching)
        if not sending.is_due():
            return False
        with Commit(self.home, self.name) as commit:
            written = sending.send(commit, self._central_plan())
            self.finish(commit)
        self._last_sent = now()
        self._written = [Counts.total(pair) for pair in zip(self._written, written, strict=True)]
        self.tally["summaries"] += 1
        return True

    def _has_rested(self, plan: Plan) -> bool:
        return not self.watching or now() - self._last_sent >= min(_BEAT, plan.every(self._name))
