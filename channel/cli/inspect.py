from pathlib import Path

import click

from channel.cli.options import home_option
from channel.cli.render import printable, text_table
from channel.errors import ConfigError


@click.command("inspect")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--rows", type=click.IntRange(0), default=10, show_default=True, help="Rows to show.")
@home_option
def command(file: Path, rows: int, home: Path) -> None:
    """Show what a staged or stored file holds, and where it came from."""
    from channel.reporting import inspection

    if not inspection.is_ours(file):
        raise ConfigError(f"{file} was not written by a channel. Try one in staging/cme.1/done.")
    facts, head = inspection.describe(file, rows)
    width = max(map(len, facts))
    for name, fact in facts.items():
        click.echo(f"{name:<{width}}  {printable(fact)}")
    if len(head):
        click.echo("\n" + text_table(head))
