from pathlib import Path

import click

from channel.cli.options import home_option
from channel.cli.render import tell
from channel.manager.signals import StopRequest


@click.command("start")
@click.argument("components", nargs=-1, metavar="[COMPONENT]...")
@click.option("--foreground", is_flag=True, help="Stay as the supervisor, as systemd expects.")
@click.option("--resume", is_flag=True, hidden=True, help="Supervise what is wanted already.")
@home_option
def command(components: tuple[str, ...], foreground: bool, resume: bool, home: Path) -> None:
    """Start components in the background, and keep them running.

    Each COMPONENT is a name or a glob, such as 'cme.*'. With none, all of them start. Each runs as
    its own process, and is started again if it dies. Logs go to logs/.
    """
    from channel.manager import control
    from channel.spool.home import Home

    if not (foreground or resume):
        control.start(Home(home), components, tell)
        return
    with StopRequest() as stop:
        if resume:
            control.resume(Home(home), stop)
        else:
            control.supervise(Home(home), components, stop, tell)
