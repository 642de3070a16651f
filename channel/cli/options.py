"""Options that several commands take."""

import os
from pathlib import Path

import click


def _home(context: click.Context, _: click.Parameter, given: Path | None) -> Path:
    home = Path(given or context.find_root().params.get("home") or os.getenv("CHANNEL_HOME") or ".")
    if not home.is_dir():
        raise click.BadParameter(f"{home} is not a folder. Make a home with `channel init {home}`.")
    return home.resolve()


home_option = click.option(
    "--home",
    type=click.Path(file_okay=False, path_type=Path),
    callback=_home,
    is_eager=True,
    help="The channel's home.  [default: CHANNEL_HOME, or the current folder]",
)


def _connect(context: click.Context, _: click.Parameter, address: str | None) -> None:
    if address:
        from channel.cluster.connection import connected

        context.with_resource(connected(address, str(context.params["home"])))


scheduler_option = click.option(
    "--scheduler",
    metavar="ADDRESS",
    envvar="CHANNEL_SCHEDULER",
    show_envvar=True,
    callback=_connect,
    expose_value=False,
    help="Do the work on this Dask cluster, whose workers share the home's file system.",
)
