"""Start, stop and bounce. Each changes the wishes, and waits until they have come true."""

import subprocess
import time
from collections.abc import Callable, Sequence
from typing import Any

from channel.errors import ChannelError, ConfigError
from channel.manager import children, components, logs, wishes
from channel.manager.posts import SUPERVISOR, Post
from channel.manager.settling import PatientBuilder
from channel.manager.signals import StopRequest
from channel.manager.supervisor import Supervisor
from channel.manager.wishes import Wishes
from channel.spool.home import Home

Say = Callable[[str], None]

_PATIENCE = children.KILL_AFTER + 25  # seconds


def start(home: Home, patterns: Sequence[str], say: Say) -> None:
    names = _prepare(home, patterns, say)
    already = [name for name in names if _is_up(home, name, None)]
    _wish_for(home, patterns)
    _bring_up(home, names, {})
    _list(say, "Started", [name for name in names if name not in already])
    _list(say, "Already running", already)


def supervise(home: Home, patterns: Sequence[str], stop: StopRequest, say: Say) -> None:
    """Be the supervisor, of these components and of any that are wanted already."""
    _prepare(home, patterns, say)
    supervisor = Supervisor(home, stop, say)
    supervisor.take_post()
    _wish_for(home, patterns)
    supervisor.run()


def resume(home: Home, stop: StopRequest) -> None:
    """Be the supervisor of what is wanted already."""
    supervisor = Supervisor(home, stop, lambda _: None)
    supervisor.take_post()
    supervisor.run()


def bounce(home: Home, patterns: Sequence[str], say: Say) -> None:
    """With no patterns, what is wanted already; and if that is nothing, everything."""
    wanted = [] if patterns else Wishes.read(home).wanted(home)
    names = _prepare(home, patterns or wanted, say)
    running = [name for name in names if _is_up(home, name, None)]
    if wanted:
        names = [name for name in names if name in wanted]  # without their stopped kin
    else:
        _wish_for(home, patterns)
    with wishes.editing(home):
        current = Wishes.read_while_editing(home)
        for name in names:
            current.bounce(name)
        current.write(home)
    _bring_up(home, names, current.bounces)
    _list(say, "Restarted", [name for name in names if name in running])
    _list(say, "Started", [name for name in names if name not in running])


def stop(home: Home, patterns: Sequence[str], say: Say) -> None:
    names = components.chosen(home, patterns)
    running = [name for name in names if _is_supervised(home, name)]
    current = Wishes.read(home)
    if current.rules:
        with wishes.editing(home):
            current = Wishes.read_while_editing(home)
            for pattern in patterns or ["*"]:
                current.set(pattern, False)
            current.write(home)
    last = not current.wanted(home)

    def remaining() -> list[str]:
        left = [name for name in names if _is_supervised(home, name)]
        return left + [SUPERVISOR] * (last and Post(home, SUPERVISOR).is_held())

    _await(home, remaining, "stop")
    say(f"Stopped: {', '.join(running)}" if running else "Nothing to stop.")
    by_hand = [name for name in names if Post(home, name).is_held()]
    _list(say, "Still under a `channel run --watch`, which Ctrl-C or SIGTERM stops", by_hand)


def _prepare(home: Home, patterns: Sequence[str], say: Say) -> list[str]:
    """Bring the plan up to date, since it says which components there are. Gives those meant."""
    components.admit(home, patterns)
    if components.need_plan(home, patterns):
        builder = PatientBuilder(home)
        builder.say = say
        builder.settle(StopRequest())
        if builder.mistake:
            say(f"{builder.mistake}\nThe last good plan stays in force.")
    names = components.chosen(home, patterns)
    if useful := [name for name in components.in_use(home) if name in names]:
        return useful
    raise ConfigError("The plan has no receivers. Add an [[alert]] to conf/channel.toml.")


def _wish_for(home: Home, patterns: Sequence[str]) -> None:
    with wishes.editing(home):
        current = Wishes.read_while_editing(home)
        for pattern in patterns or ["*"]:
            current.set(pattern, True)
        current.write(home)


def _bring_up(home: Home, names: Sequence[str], tokens: dict[str, str]) -> None:
    spawned: list[subprocess.Popen[bytes]] = []

    def remaining() -> list[str]:
        coming = spawned and spawned[-1].poll() is None
        if not coming and not Post(home, SUPERVISOR).is_held():
            # A second try covers a supervisor that was on its way out.
            if len(spawned) == 2:
                raise ChannelError(f"The supervisor did not start. See {logs.folder(home)}.")
            spawned.append(
                children.spawn(home, SUPERVISOR, ["start", "--resume"], subprocess.DEVNULL)
            )
        return [name for name in names if not _is_up(home, name, tokens.get(name))]

    try:
        _await(home, remaining, "start")
    finally:
        for process in spawned:
            process.returncode = 0  # it outlives us by design, so Popen need not warn of that


def _await(home: Home, remaining: Callable[[], list[str]], verb: str) -> None:
    deadline = time.monotonic() + _PATIENCE
    while left := remaining():
        if time.monotonic() > deadline:
            raise ChannelError(f"Did not {verb}: {', '.join(left)}. See {logs.folder(home)}.")
        time.sleep(0.05)


def _child(home: Home, name: str) -> dict[str, Any]:
    report: dict[str, Any] = (Post(home, SUPERVISOR).live() or {}).get("children", {})
    return dict(report.get(name, {}))


def _is_up(home: Home, name: str, token: str | None) -> bool:
    child, holder = _child(home, name), Post(home, name).live()
    if not holder or not child.get("pid") or token not in (None, child["token"]):
        return False
    # Behind a watcher that was started by hand, the child stands by.
    return bool(holder["pid"] == child["pid"] or not holder["supervised"])


def _is_supervised(home: Home, name: str) -> bool:
    return bool(_child(home, name) or (Post(home, name).live() or {}).get("supervised"))


def _list(say: Say, heading: str, names: Sequence[str]) -> None:
    if names:
        say(f"{heading}: {', '.join(names)}")
