import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from channel.cli.render import tell
from channel.errors import ChannelError

if TYPE_CHECKING:
    from channel.plan.model import Plan

_CONNECTION = "CHANNEL_ODBC"
_NAMED_COUNTERS = 3


@click.command("transform")
@click.argument("inputs", metavar="[INPUT]...", nargs=-1, type=click.Path(True, path_type=Path))
@click.option(
    "--out",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to write: NAME.csv, NAME.jsonl or NAME.parquet, with .gz to gzip it.",
)
@click.option(
    "--odbc", metavar="CONNECTION", help=f"An ODBC connection string.  [default: {_CONNECTION}]"
)
@click.option("--sql", metavar="QUERY", help="A query whose result is the last input.")
@click.option(
    "--timezone", metavar="ZONE", help="For times with no offset.  [default: --conf's, or UTC]"
)
@click.option(
    "--conf",
    type=click.Path(exists=True, path_type=Path),
    help="A TOML file with [[source]] rules, or a conf/ folder.",
)
def command(
    inputs: tuple[Path, ...],
    out: Path,
    odbc: str | None,
    sql: str | None,
    timezone: str | None,
    conf: Path | None,
) -> None:
    """Merge raw files and a query's result into one file.

    Each INPUT is a file or a folder. The output has timestamp, resource, metric and value, and
    where inputs disagree the later one wins. No home is needed.

    \b
      channel transform polls/ late.xlsx --out day.parquet
      channel transform --odbc DSN=nms --sql "select * from polls" --out polls.csv.gz
    """
    connection = odbc or os.getenv(_CONNECTION)
    if odbc and not sql:
        raise click.UsageError("--odbc needs a query: add --sql.")
    if sql and not connection:
        raise click.UsageError(f"--sql needs a connection: add --odbc, or set {_CONNECTION}.")
    if not inputs and not sql:
        raise click.UsageError("Give an INPUT, or --odbc and --sql.")

    from channel.transform.job import rejects_path, transform
    from channel.transform.odbc import Query

    query = Query(connection, sql) if connection and sql else None
    outcome = transform(inputs, query, out, read_settings(conf, timezone))
    for label, reason in outcome.refusals:
        tell(f"{label} is refused. {reason}")
    if outcome.written is None:
        raise ChannelError(f"No input could be read, so {out} was not written.")
    tell(
        f"{out}: {outcome.written:,} readings ({outcome.superseded:,} repeated or corrected, "
        f"{outcome.empty:,} with no value, {outcome.rejected:,} set aside)."
    )
    if outcome.counters:
        tell(
            f"The inputs declare counters, such as {', '.join(outcome.counters[:_NAMED_COUNTERS])}."
            ' The output cannot: to load them as such, use [[metric]] rules with kind = "counter".'
        )
    if outcome.rejected or outcome.refusals:
        tell(f"What was set aside is listed in {rejects_path(out)}.")
        raise click.exceptions.Exit(3)


def read_settings(conf: Path | None, timezone: str | None) -> "Plan":
    from dataclasses import replace
    from zoneinfo import ZoneInfo

    from channel.plan.conf import SETTINGS_FILE, read_settings
    from channel.plan.model import Plan

    if conf and conf.is_dir():
        conf /= SETTINGS_FILE
        if not conf.is_file():
            raise click.BadParameter(f"there is no {conf}.", param_hint="--conf")
    plan = read_settings(conf) if conf else Plan()
    if timezone is None:
        return plan
    try:
        ZoneInfo(timezone)
    except (KeyError, ValueError, OSError):
        message = f"{timezone!r} is not a time zone such as UTC or Europe/Amsterdam."
        raise click.BadParameter(message, param_hint="--timezone") from None
    return replace(plan, timezone=timezone)
