from pathlib import Path

import click

from channel.cli.options import home_option
from channel.cli.render import tell


@click.command("bounce")
@click.argument("components", nargs=-1, metavar="[COMPONENT]...")
@home_option
def command(components: tuple[str, ...], home: Path) -> None:
    """Stop components and start them again.

    Each COMPONENT is a name or a glob, such as 'cme.*'. With none, it is those that are
    started, or all of them if none is. One that is not running is started.
    """
    from channel.manager import control
    from channel.spool.home import Home

    control.bounce(Home(home), components, tell)
