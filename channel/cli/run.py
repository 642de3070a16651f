import shutil
import sys
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import click

from channel.cli.options import home_option, scheduler_option
from channel.cli.render import tell
from channel.errors import ChannelError
from channel.manager.signals import StopRequest
from channel.spool import failures
from channel.spool.home import Home

SET_ASIDE = 3


@click.command("run")
@click.argument("components", nargs=-1, metavar="[COMPONENT]...")
@click.option("--watch", is_flag=True, help="Stay, and load files as they arrive, until stopped.")
@click.option("--supervised", is_flag=True, hidden=True, help="Stop when standard input closes.")
@scheduler_option
@home_option
def command(components: tuple[str, ...], watch: bool, supervised: bool, home: Path) -> None:
    """Load what is waiting, and leave every table current.

    With no COMPONENT, all of them run: pbl, preaggregator (or one site, such as
    preaggregator.ams), collector, fte, cme (or one subchannel, such as cme.1), ldr, dldr,
    alerter and reporter. The collector checks conf/ first, as pbl does.
    """
    if not watch:
        sys.exit(run_and_report(home, components))
    with StopRequest() as stop:
        from channel.manager.watcher import Watcher

        Watcher(Home(home), components, stop, tell, supervised).run()


def run_and_report(home: Path, components: Sequence[str] = (), replays: int = 0) -> int:
    """Run until idle, with progress and a summary on standard error. Gives the exit status.

    `replays` is how many the caller has just had the collector start.
    """
    with StopRequest() as stop:
        return _run(home, components, replays, stop)


def _run(home: Path, components: Sequence[str], replays: int, stop: StopRequest) -> int:
    # Before the slow imports, during which a watcher may take the files that are waiting.
    earlier = failures.notes(Home(home))

    from channel.manager.components import in_use, is_outer
    from channel.manager.health import trouble_of
    from channel.manager.runner import Runner
    from channel.manager.status import next_component

    began = time.monotonic()
    wipe = "\r\x1b[K" if sys.stderr.isatty() else ""

    def say(message: str) -> None:
        tell(message, wipe)

    def progress() -> None:
        parts = [f"{s.name} {_words(s.tally, 2)}" for s in runner.stages[1:] if +s.tally.copy()]
        line = " | ".join([f"{time.monotonic() - began:.0f} s", *parts])
        click.echo(wipe + line[: shutil.get_terminal_size().columns - 1], err=True, nl=False)

    def tick() -> None:
        if stop.made:
            raise ChannelError("Stopped before the end. Nothing is lost: run again to go on.")
        if wipe:
            progress()

    runner = Runner(Home(home), components, say)
    before = _replays(home)
    runner.run(tick)
    for stage in runner.stages:
        if stage.name == "collector":  # a new time zone has it start one by itself
            stage.tally["replays started"] += replays + len(_replays(home) - before)

    alerting = "alerter" in in_use(Home(home))
    width = max(10, *(len(stage.name) + 1 for stage in runner.stages))
    for stage in runner.stages:
        if stage.name != "alerter" or alerting:
            # A canister's files are counted by the collector that reads them.
            idle = "up to date" if stage.name.startswith("collector.") else "nothing to do"
            idle = "out of reach" if trouble_of(stage) else idle
            say(f"{stage.name:<{width}} {_words(stage.tally) or idle}")
        elif len(runner.stages) == 1:
            say("The plan has no receivers. Add an [[alert]] to conf/channel.toml, and run pbl.")
    if paused := [f"{s.name} is paused: {s.paused}" for s in runner.stages if s.paused]:
        raise ChannelError("\n".join(paused))
    total = sum((stage.tally for stage in runner.stages), Counter[str]())
    set_aside = bool(total["files refused"] or total["rows set aside"])
    if not set_aside:
        names = {stage.name for stage in runner.stages}
        notes = failures.notes(Home(home))
        if new := sorted(note[0] for note in notes.keys() - earlier if notes[note] in names):
            set_aside = True
            more = f" and {len(new) - 1:,} more" if len(new) > 1 else ""
            say(f"Another process set input aside. See {new[0].relative_to(home)}{more}.")
    if following := next_component(Home(home)):
        say(f"Work is waiting. Next: channel run {following}")
    elif not (
        set_aside or total.keys() - {"plans"} or any(is_outer(s.name) for s in runner.stages)
    ):
        say(f"Nothing is waiting. Drop files in {home / 'staging/do'}, then: channel run")
    else:
        say(f"Finished in {time.monotonic() - began:.1f} s.")
    return SET_ASIDE if set_aside else 0


def _replays(home: Path) -> set[int]:
    """The batches that asked for the latest replays."""
    return {request[0] for request in Home(home).memory("collector").get("replays", ())}


def _words(tally: Counter[str], most: int | None = None) -> str:
    return ", ".join([f"{what}: {count:,}" for what, count in tally.copy().items() if count][:most])
