import os
import shlex
from pathlib import Path

import click

from channel.cli.options import FOLDER


@click.command("init")
@click.argument("folder", metavar="[DIR]", type=FOLDER, required=False)
@click.option("--home", type=FOLDER, help="The same as DIR.")
@click.pass_context
def command(context: click.Context, folder: Path | None, home: Path | None) -> None:
    """Make a home, with a commented conf/channel.toml.

    DIR defaults to CHANNEL_HOME, or the current folder. Nothing in it is overwritten.
    """
    from importlib.resources import files

    given = folder or home or context.find_root().params.get("home")
    home = Path(given or os.getenv("CHANNEL_HOME") or ".")
    inbox, settings = home / "staging/do", home / "conf/channel.toml"
    for needed in (inbox, settings.parent):
        needed.mkdir(parents=True, exist_ok=True)
    template = (files("channel.plan") / settings.name).read_bytes()
    try:
        with settings.open("xb") as file:
            file.write(template)
    except FileExistsError:
        click.echo(f"Kept {settings}, which was already there.", err=True)
    else:
        click.echo(f"Wrote {settings}.", err=True)
    option = f" --home {shlex.quote(str(home))}" if given else ""
    click.echo(f"Drop raw files in {inbox}, then: channel run{option}", err=True)
