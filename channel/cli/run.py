import shutil
import sys
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import click

from channel.cli.options import home_option
from channel.cli.render import printable

SET_ASIDE = 3


@click.command("run")
@click.argument("components", nargs=-1, metavar="[COMPONENT]...")
@home_option
def command(components: tuple[str, ...], home: Path) -> None:
    """Load what is waiting, and leave every table current.

    With no COMPONENT, all of them run: pbl, collector, fte, cme (or one subchannel, such as
    cme.1), ldr, dldr and alerter. The collector checks conf/ first, as pbl does.
    """
    sys.exit(run_and_report(home, components))


def run_and_report(home: Path, components: Sequence[str] = ()) -> int:
    """Run until idle, with progress and a summary on standard error. Gives the exit status."""
    from channel.manager.components import in_use
    from channel.manager.runner import Runner
    from channel.manager.status import next_component
    from channel.spool.home import Home

    began = time.monotonic()
    wipe = "\r\x1b[K" if sys.stderr.isatty() else ""

    def say(message: str) -> None:
        click.echo(wipe + "\n".join(map(printable, message.split("\n"))), err=True)

    def progress() -> None:
        parts = [f"{s.name} {_words(s.tally, 2)}" for s in runner.stages[1:] if +s.tally.copy()]
        line = " | ".join([f"{time.monotonic() - began:.0f} s", *parts])
        click.echo(wipe + line[: shutil.get_terminal_size().columns - 1], err=True, nl=False)

    runner = Runner(Home(home), components, say)
    runner.run(progress if wipe else lambda: None)

    alerting = "alerter" in in_use(Home(home))
    for stage in runner.stages:
        if stage.name != "alerter" or alerting:
            say(f"{stage.name:<10} {_words(stage.tally) or 'nothing to do'}")
        elif len(runner.stages) == 1:
            say("The plan has no receivers. Add an [[alert]] to conf/channel.toml, and run pbl.")
    total = sum((stage.tally for stage in runner.stages), Counter[str]())
    if following := next_component(Home(home)):
        say(f"Work is waiting. Next: channel run {following}")
    elif not total.keys() - {"plans"}:
        say(f"Nothing is waiting. Drop files in {home / 'staging/do'}, then: channel run")
    else:
        say(f"Finished in {time.monotonic() - began:.1f} s.")
    return SET_ASIDE if total["files refused"] or total["rows set aside"] else 0


def _words(tally: Counter[str], most: int | None = None) -> str:
    return ", ".join([f"{what}: {count:,}" for what, count in tally.copy().items() if count][:most])
