"""Options that several commands take."""

import os
from pathlib import Path

import click

FOLDER = click.Path(file_okay=False, path_type=Path)


def _home(context: click.Context, _: click.Parameter, given: Path | None) -> Path:
    outer = context.parent
    while outer and not given:
        given, outer = outer.params.get("home"), outer.parent
    named = given or os.getenv("CHANNEL_HOME")
    home = Path(named) if named else _home_around(Path.cwd())
    if not home.is_dir():
        raise click.BadParameter(f"{home} is not a folder. Make a home with `channel init {home}`.")
    return home.resolve()


def _home_around(folder: Path) -> Path:
    """The folder, or the home whose conf/, staging/ or store/ it is in.

    A second home made in staging/do would be loaded by the first as raw files.
    """
    if (folder / "conf").is_dir() or (folder / "staging").is_dir():
        return folder
    for part in (folder, *folder.parents):
        if part.name in ("conf", "staging", "store") and (part.parent / "staging/do").is_dir():
            return part.parent
    return folder


home_option = click.option(
    "--home",
    type=FOLDER,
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
