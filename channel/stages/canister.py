"""The collector's arm for one canister that reports straight to it."""

from channel.errors import ChannelError
from channel.sites import canisters
from channel.spool.home import Home
from channel.stages.base import Stage
from channel.store import plans


class CanisterStage(Stage):
    """Named `collector.NAME`. A canister that cannot be reached holds up nothing else."""

    def __init__(self, home: Home, name: str) -> None:
        super().__init__(home, name)
        self.trouble: str | None = None
        self._name = name.partition(".")[2]

    def work(self) -> bool:
        plan = plans.current(self.home)
        canister = next((one for one in plan.canisters if one.name == self._name), None)
        if canister is None or canister.preaggregator is not None:
            self.trouble = None
            return False
        try:
            count = canisters.fetch(self.home, self.home.root, plan, canister, self.say)
        except ChannelError as error:
            if self.trouble != str(error):
                self.say(f"{self.name}: {error}")
            self.trouble = str(error)
            return False
        self.trouble = None
        if count:
            self.on_commit()
        return count > 0
