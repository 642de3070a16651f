"""The command line: one module for each command, which only parses and prints.

`channel --help` loads them all, so they import the rest of the package only when they run.
"""

import errno
import gc
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from channel.cli.options import FOLDER
from channel.errors import ChannelError

COMMANDS = (
    "init",
    "run",
    "query",
    "serve",
    "plot",
    "report",
    "report-set",
    "export",
    "status",
    "start",
    "stop",
    "bounce",
    "inspect",
    "transform",
    "replay",
    "demo",
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = f"channel.cli.{cmd_name.replace('-', '_')}"
        return import_module(module).command if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ChannelError as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(error.exit_status)
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise
            click.echo(f"Error: {error}", err=True)
            ctx.exit(1)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.option("--home", type=FOLDER, help="The channel's home. Also accepted after the command.")
@click.version_option(package_name="channel")
def cli(home: Path | None) -> None:
    """Turn raw network performance files into rates, aggregates and violations.

    Drop files in staging/do, then `channel run` and `channel query`. To see it work, try
    `channel demo`.

    Exit status: 0 all loaded, 1 failure, 2 usage or configuration, 3 some input was set aside.
    """


def main() -> None:
    from channel.cli.process import prepare

    prepare()
    try:
        cli(prog_name="channel")
    finally:
        gc.freeze()  # spares a last collection of everything
