import sys
from pathlib import Path

import click

from channel.cli.options import home_option
from channel.cli.render import text_table

_TABLE_ROWS = 10_000


@click.command("query")
@click.argument("sql")
@click.option(
    "--format",
    "file_format",
    type=click.Choice(["table", "csv", "json", "parquet"]),
    default="table",
    show_default=True,
    help=f"A table shows the first {_TABLE_ROWS:,} rows. The other formats give them all.",
)
@home_option
def command(sql: str, file_format: str, home: Path) -> None:
    """Run SQL (DuckDB's dialect) on the stored tables.

    \b
      channel query "show tables"
      channel query "from resource_daily order by p95 desc, day, resource, metric limit 10"
    """
    from channel.reporting.output import for_display, print_rows
    from channel.reporting.query import result_of
    from channel.spool.home import Home

    if file_format == "parquet" and sys.stdout.isatty():
        raise click.UsageError("Parquet is not text. Send it to a file: ... > result.parquet")
    with result_of(Home(home), sql) as rows:
        if file_format == "table":
            table = for_display(rows.limit(_TABLE_ROWS + 1))
            click.echo(text_table(table[:_TABLE_ROWS]))
            if len(table) > _TABLE_ROWS:
                click.echo("There are more rows. Use --format csv to get them all.", err=True)
            return
        print_rows(rows, file_format)
