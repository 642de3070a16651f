"""The supervisor: keeps a process for each wanted component, for as long as any is wanted."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from channel.errors import ChannelError
from channel.manager import components, wishes
from channel.manager.children import Child
from channel.manager.health import describe
from channel.manager.logs import Log
from channel.manager.posts import SUPERVISOR, Post
from channel.manager.signals import StopRequest
from channel.manager.wishes import Wishes
from channel.spool.home import Home

_TICK = 0.2  # seconds
_TRIES = 20  # for the post, which is also locked for an instant by whoever looks at it


class Supervisor:
    def __init__(self, home: Home, stop: StopRequest, echo: Callable[[str], None]) -> None:
        self._home = home
        self._stop = stop
        self._log = Log(home, SUPERVISOR, echo)
        self._post = Post(home, SUPERVISOR)
        self._children: dict[str, Child] = {}
        self._wishes = Wishes()
        self._names: list[str] = []
        self._revision: object = None
        self._error: str | None = None

    def take_post(self) -> None:
        for _ in range(_TRIES):
            if self._post.take():
                self._tend([])
                return
            time.sleep(0.02)
        raise ChannelError("The channel is already supervised. Run `channel stop` first.")

    def run(self) -> None:
        self._log.write("info", "started", "Supervising.")
        try:
            while not self._stop.made:
                self._look()
                self._tend([name for name in self._names if self._wishes.wants(name)])
                if not self._children and self._retire():
                    return
                self._stop.wait(_TICK)
            # A signal is as deliberate as `channel stop`.
            with suppress(OSError), wishes.editing(self._home):
                Wishes().write(self._home)
        finally:
            while self._children:
                self._tend([])
                time.sleep(0.05)
            self._log.write("info", "stopped", "Stopped.")
            self._post.leave()

    def _look(self) -> None:
        """If the home cannot be read, what is running goes on running."""
        try:
            self._wishes = Wishes.read(self._home)
            if (revision := components.revision(self._home)) != self._revision:
                self._names, self._revision = components.in_use(self._home), revision
            self._error = None
        except Exception as error:
            if describe(error) != self._error:
                self._error = describe(error)
                self._log.write("error", "failed", self._error)

    def _tend(self, wanted: Sequence[str]) -> None:
        for name in wanted:
            if name not in self._children:
                self._children[name] = Child(self._home, name, self._log)
        for name, child in list(self._children.items()):
            child.tend(name in wanted, self._wishes.bounces.get(name))
            if name not in wanted and not child.running:
                del self._children[name]
        children = {name: child.report() for name, child in self._children.items()}
        self._post.write({"pid": os.getpid(), "children": children})

    def _retire(self) -> bool:
        """Under the lock, so that a `channel start` either is seen or finds the post empty."""
        with wishes.editing(self._home):
            if self._error or Wishes.read_while_editing(self._home).wanted(self._home):
                return False
            self._post.leave()
        return True
