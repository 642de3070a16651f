from pathlib import Path

import click

from channel.cli.options import FOLDER, home_option
from channel.cli.render import tell


@click.command("report-set")
@click.argument("name")
@click.option(
    "--as-of", metavar="TIME", help="Cover what a run at this time would.  [default: now]"
)
@click.option("--folder", type=FOLDER, help="Write only to this folder, and send no email.")
@home_option
def command(name: str, as_of: str | None, folder: Path | None, home: Path) -> None:
    """Make a scheduled set of reports now.

    NAME is a [[report]] entry in conf/channel.toml. Its schedule is not affected.
    """
    from channel.schedules import run_now

    for place in run_now(home, name, as_of=as_of, folder=folder, say=tell):
        click.echo(place)
