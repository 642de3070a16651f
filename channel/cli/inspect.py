from pathlib import Path
from typing import TYPE_CHECKING

import click

from channel.cli.options import home_option
from channel.cli.render import printable, tell, text_table
from channel.errors import RefusedFileError

if TYPE_CHECKING:
    import pyarrow as pa


@click.command("inspect")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--rows", type=click.IntRange(0), default=10, show_default=True, help="Rows to show.")
@click.option(
    "--whole", is_flag=True, help="Let all of a big raw file settle how it is read. This is slower."
)
@home_option
def command(file: Path, rows: int, whole: bool, home: Path) -> None:
    """Show how a file would be read, or what it holds.

    FILE is a raw file, or one that a channel wrote in staging/ or store/. Nothing is loaded, moved
    or written. The exit status is 3 if a raw file would be refused.
    """
    if not file.is_file():
        raise click.UsageError(f"{file} is not a regular file. Save its content to a file.")

    from channel.reporting import inspection

    if inspection.is_ours(file):
        _show(*inspection.describe(file, rows))
        return

    from channel.plan import conf
    from channel.spool.home import Home
    from channel.transform.preview import preview

    try:
        found = preview(file, conf.load(Home(home).conf), home / "staging", rows, whole)
    except RefusedFileError as error:
        tell(f"{file} would be refused. {error}")
        raise click.exceptions.Exit(3) from None
    _show(found.facts, found.readings, found.rejects)


def _show(facts: dict[str, str], *tables: "pa.Table") -> None:
    width = max(map(len, facts))
    for name, fact in facts.items():
        click.echo(f"{name:<{width}}  {printable(fact)}")
    for table in filter(len, tables):
        click.echo("\n" + text_table(table))
