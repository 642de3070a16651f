from pathlib import Path

import click

from channel.cli.options import home_option
from channel.cli.render import tell


@click.command("stop")
@click.argument("components", nargs=-1, metavar="[COMPONENT]...")
@home_option
def command(components: tuple[str, ...], home: Path) -> None:
    """Stop started components, once their steps have ended.

    Each COMPONENT is a name or a glob, such as 'cme.*'. With none, all of them stop.
    """
    from channel.manager import control
    from channel.spool.home import Home

    control.stop(Home(home), components, tell)
