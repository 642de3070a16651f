import sys
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from channel.cli.options import home_option, scheduler_option
from channel.cli.render import tell
from channel.cli.report import none_between, range_of, range_options

if TYPE_CHECKING:
    from channel.plan.exports import Export


@click.command("export")
@click.argument("name", required=False)
@click.option("--group", "groups", multiple=True, help="Members of this group: a name or a glob.")
@click.option("--resource", "resources", multiple=True, help="A name or a glob.")
@click.option("--metric", "metrics", multiple=True, help="A name or a glob.")
@click.option(
    "--grain",
    type=click.Choice(["reading", "sample", "hour", "day", "week", "month"]),
    help="What a row stands for.  [default: hour]",
)
@click.option("--of-groups", is_flag=True, help="The groups' own rows, not their members'.")
@range_options
@click.option("--last", metavar="DURATION", help="Such as 7d: up to --to or the newest reading.")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help="The file to write.  [default: standard output, or the entry's]",
)
@click.option(
    "--format",
    type=click.Choice(["csv", "tsv", "parquet"]),
    help="The file's format.  [default: by its name, or csv]",
)
@click.option("--delimiter", help="In place of the comma, such as ';'.")
@click.option("--exact-names", is_flag=True, help="In text, put no ' before =, +, - or @.")
@click.option("--upload", metavar="FOLDER", help="Copy the file to a path, sftp://... or s3://...")
@scheduler_option
@home_option
def command(
    name: str | None, month: datetime | None, out: Path | None, home: Path, **options: Any
) -> None:
    """Write chosen series to one delimited or Parquet file.

    NAME is an [[export]] entry in conf/channel.toml, whose keys the options override. --group,
    --resource and --metric may be repeated.

    \b
      channel export --group core --metric '*_octets' --month 2026-03 --out core.csv
    """
    from channel.api import Channel
    from channel.reporting.absence import unmatched, why_empty
    from channel.reports.export import bounds, export, write

    options["start"], options["end"] = range_of(month, options["start"], options["end"])
    segment, channel = _segment(home, name, options), Channel(home)
    if out is None and name:
        out = home / (segment.out or f"exports/{name}.{segment.format or 'csv'}")
    if out is None or str(out) == "-":
        if segment.upload:
            raise click.UsageError("An upload needs a file. Give --out.")
        if segment.format == "parquet" and sys.stdout.isatty():
            raise click.UsageError("Parquet is not text. Give --out.")
        outcome = write(channel, segment, sys.stdout.buffer, segment.format or "csv")
        sys.stdout.buffer.flush()
    else:
        outcome = export(channel, segment, out)
        sent = f" and sent it to {segment.upload}" if segment.upload else ""
        tell(f"Wrote {outcome.rows:,} row{'s' * (outcome.rows != 1)} to {out}{sent}.")
    warnings = outcome.omissions
    if not outcome.rows:
        otherwise = none_between(*bounds(channel, segment))
        tell(why_empty(channel, segment.metrics, otherwise, globs=True))
    elif len(segment.metrics) > 1:  # the rows of one would hide a slip in another
        warnings = warnings + unmatched(channel, segment.metrics)
    for warning in warnings:
        tell(warning, "Warning: ")


def _segment(home: Path, name: str | None, options: dict[str, Any]) -> "Export":
    from channel.errors import ConfigError
    from channel.plan import conf
    from channel.plan.exports import EXPORTS, Export, check
    from channel.plan.values import BadValueError, did_you_mean

    segment = Export("")
    if name:
        saved = {entry.name: entry for entry in conf.load(home / "conf").exports}
        if name not in saved:
            raise ConfigError(f"There is no [[export]] {name!r}.{did_you_mean(name, saved)}")
        segment = saved[name]
    given = {key: value for key, value in options.items() if value}
    if given.keys() & {"start", "last"}:
        segment = replace(segment, start=None, end=None, last=None)
    try:
        given |= {key: EXPORTS.keys[key](given[key]) for key in given.keys() & {"last", "upload"}}
        check(segment := replace(segment, **given))
    except BadValueError as error:
        raise ConfigError(f"The options are wrong: {error}") from None
    if segment.upload and "upload" in given and "://" not in segment.upload:
        return replace(segment, upload=str(Path(segment.upload).resolve()))
    return segment
