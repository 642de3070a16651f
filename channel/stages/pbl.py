"""The plan builder: check `conf/`, and compile it into an immutable, numbered plan."""

from dataclasses import replace

from channel.plan import conf
from channel.plan.compiled import changes
from channel.plan.model import Plan
from channel.spool.commit import Commit
from channel.stages.base import Stage
from channel.store import plans


class PlanBuilder(Stage):
    def work(self) -> bool:
        fingerprint = conf.fingerprint(self.home.conf)
        if self.home.memory(self.name).get("conf") == fingerprint:
            return False
        old, new = plans.current(self.home), conf.load(self.home.conf)
        differences = changes(old, new) if old.number else []
        number = old.number + 1 if differences or not old.number else old.number
        with Commit(self.home, self.name) as commit:
            if number != old.number:
                tenures = _tenures(old, new, number)
                plans.publish(
                    commit, replace(new, number=number, declared=old.declared, tenures=tenures)
                )
            commit.remember({"plan": number, "conf": fingerprint})
            self.finish(commit)
        self.tally["plans"] += number - old.number
        if differences:
            self.say(f"Plan {number} applies to what is computed from now on:")
            for difference in differences:
                self.say(f"  {difference}")
            self.say("To apply it to the past: channel replay --from DATE --to DATE")
        return True


def _tenures(old: Plan, new: Plan, number: int) -> tuple[tuple[str, int], ...]:
    owners = {(canister.name, canister.preaggregator) for canister in old.canisters}
    before = dict(old.tenures)
    return tuple(
        (c.name, before[c.name] if (c.name, c.preaggregator) in owners else number)
        for c in new.canisters
    )
