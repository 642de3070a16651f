"""The alerter: turns changes in violations into events, and has couriers send them."""

import time
from typing import TYPE_CHECKING, Any

from channel.alerts import sorting
from channel.alerts.outbox import Outbox
from channel.plan.model import Plan
from channel.spool.commit import Commit, observe, working
from channel.spool.home import Home
from channel.stages.base import Stage
from channel.store import plans
from channel.units import NEVER, SECOND, now

if TYPE_CHECKING:
    from channel.alerts.courier import Courier

# The longest that a run stays for a receiver that answers, but has a long queue. In seconds.
LINGER = 30.0
_LOOK_AGAIN = 1.0  # seconds, while a courier is out


class Alerter(Stage):
    """`step` never waits for the network. Call it again by `due_in`, and `close` at the end."""

    def __init__(self, home: Home, name: str) -> None:
        super().__init__(home, name)
        self._couriers: dict[str, Courier] = {}

    def work(self) -> bool:
        plan, memory = plans.current(self.home), self.home.memory(self.name)
        self._appoint(plan)
        if self._forget(plan, memory):
            return True
        if work := sorting.find(self.home, plan, memory):
            # No other stage waits for this commit, so none is woken.
            with Commit(self.home, self.name) as commit:
                sorting.sort(commit, plan, memory, work)
                commit.finish()
        for courier in self._couriers.values():
            courier.start()
        return work is not None

    def due_in(self) -> float | None:
        """Seconds until a step has work even if no file arrives. None if it never will."""
        couriers = self._couriers.values()
        release = sorting.next_release(self.home.memory(self.name))
        due = min([release, *(courier.due() for courier in couriers if not courier.busy)])
        waits = [max(due - now(), 0) / SECOND] if due < NEVER else []
        return min(waits + [_LOOK_AGAIN for courier in couriers if courier.busy], default=None)

    def close(self, patience: float) -> None:
        """Let the couriers finish, for so many seconds at most, and say what still waits."""
        deadline = time.monotonic() + patience
        couriers = list(self._couriers.values())
        try:
            # Twice, since events may have been queued just as a courier turned for home.
            for _ in range(2 if patience else 0):
                for courier in couriers:
                    courier.start()
                for courier in couriers:
                    courier.wait(deadline)
        finally:
            for courier in couriers:
                courier.halt.set()
        for courier in couriers:
            courier.wait(time.monotonic() + 0.2)
            self._collect(courier)
            self._report(courier)
        self._couriers.clear()

    def _appoint(self, plan: Plan) -> None:
        """Have a courier for each of the plan's receivers, and no other."""
        for name, courier in list(self._couriers.items()):
            if courier.receiver not in plan.receivers:
                courier.halt.set()
            if not courier.busy:
                self._collect(courier)
                if courier.halt.is_set():
                    del self._couriers[name]
        for receiver in plan.receivers:
            if receiver.name not in self._couriers:
                from channel.alerts.courier import Courier  # HTTP and TLS are slow to import

                self._couriers[receiver.name] = Courier(self.home, receiver)

    def _forget(self, plan: Plan, memory: dict[str, Any]) -> bool:
        """Close the outbox of a receiver that has left the plan, if there is one."""
        known = memory.get("receivers", {})
        for name in known.keys() - {receiver.name for receiver in plan.receivers}:
            outbox = Outbox(self.home, name)
            with working(self.home, outbox.worker), Commit(self.home, self.name) as commit:
                count = outbox.abandon(commit, "the receiver was removed from the plan")
                commit.remember(memory | {"receivers": {n: known[n] for n in known if n != name}})
                commit.finish()
            if count:
                self.say(f'"{name}" is no longer a receiver. {_aside(count)}')
            return True
        return False

    def _collect(self, courier: "Courier") -> None:
        from channel.alerts.courier import SET_ASIDE

        if courier.failure:
            failure, courier.failure = courier.failure, None
            raise failure
        tally = courier.tally.copy()
        courier.tally.subtract(tally)
        self.tally.update(+tally)
        if tally[SET_ASIDE] or courier.rejection:
            reason = courier.rejection or "an earlier raise"
            aside = f" {_aside(tally[SET_ASIDE])}" if tally[SET_ASIDE] else ""
            self.say(f'Rejected by "{courier.receiver.name}": {reason}.{aside}')
            courier.rejection = None

    def _report(self, courier: "Courier") -> None:
        outbox, name = courier.outbox, courier.receiver.name
        count, error = observe(self.home, lambda: (outbox.waiting(), outbox.progress().error))
        if count:
            self.tally["events waiting"] += count
            events = "1 event waits" if count == 1 else f"{count:,} events wait"
            why = error or "it is slow to answer"
            self.say(f'{events} for "{name}": {why}. The next run tries again.')
        elif error:
            self.say(f'Firing alerts could not be sent again to "{name}": {error}.')
        if held := self.home.memory(self.name).get("receivers", {}).get(name, {}).get("held"):
            self.tally["raises held until the backlog is loaded"] += held


def _aside(count: int) -> str:
    return f"Events set aside in staging/failed/alerts: {count:,}."
