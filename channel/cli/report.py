import sys
from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import click

from channel.cli.options import FOLDER, home_option, scheduler_option
from channel.cli.render import tell, text_table

Decorator = Callable[[Any], Any]

_MEASURES = ["mean", "max", "min", "sum", "increase", "p50", "p95", "p99"]


def _together(*options: Decorator) -> Decorator:
    def decorate(function: Any) -> Any:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


range_options = _together(
    click.option(
        "--month",
        type=click.DateTime(["%Y-%m"]),
        metavar="YYYY-MM",
        help="A month in the channel's zone.",
    ),
    click.option("--from", "start", metavar="TIME", help="Such as 2026-03-02 or 2026-03-02T10:00."),
    click.option("--to", "end", metavar="TIME", help="The range's end, which is excluded."),
)
_shared = _together(
    range_options,
    click.option(
        "--format",
        "file_format",
        type=click.Choice(["table", "csv", "json"]),
        default="table",
        show_default=True,
        help="How to print the rows.",
    ),
    click.option("--exact-names", is_flag=True, help="In CSV, put no ' before =, +, - or @."),
    scheduler_option,
    home_option,
)
_filters = _together(
    click.option("--metric", help="Only this metric."),
    click.option("--resource", help="Only this resource."),
    click.option("--group", help="Only this group."),
    click.option("--count", type=click.IntRange(1), help="Only this many rows."),
)


def range_of(
    month: datetime | None, start: str | None, end: str | None
) -> tuple[str | None, str | None]:
    if month is None:
        return start, end
    if start or end:
        raise click.UsageError("Give either --month, or --from and --to.")
    if month.year == datetime.max.year:
        raise click.UsageError("That month is too far ahead.")
    return month.isoformat(), (month + timedelta(days=31)).replace(day=1).isoformat()


@click.group("report")
@click.option("--home", type=FOLDER, help="The channel's home. Also accepted after the report.")
def command(home: Path | None) -> None:
    """Print a built-in report.

    With no range, a report covers the day up to the newest reading. With --scheduler, a Dask
    cluster's workers make it in parts, and the rows are the same.

    \b
      channel report top --metric utilization --month 2026-03
      channel report billing --group core --metric in_octets --month 2026-03
    """


@command.command("top")
@click.option("--metric", required=True, help="The metric to rank by.")
@click.option("--group", help="Only this group's members.")
@click.option(
    "--by", type=click.Choice(_MEASURES), default="mean", show_default=True, help="The measure."
)
@click.option("--count", type=click.IntRange(1), default=10, show_default=True, help="How many.")
@click.option("--of-groups", is_flag=True, help="Rank groups in place of resources.")
@click.option("--lowest", is_flag=True, help="Rank from the bottom.")
@_shared
def top(**options: Any) -> None:
    """The resources or groups with the highest values."""
    _print("top", **options)


@command.command("busy-hour")
@_filters
@click.option("--daily", is_flag=True, help="A row for each day.")
@_shared
def busy_hour(**options: Any) -> None:
    """The clock hour with the highest mean, for each series."""
    _print("busy-hour", **options)


@command.command("violations")
@_filters
@_shared
def violations(**options: Any) -> None:
    """How often and how long each series was in violation."""
    _print("violations", **options)


@command.command("completeness")
@_filters
@_shared
def completeness(**options: Any) -> None:
    """Each series' samples beside those expected."""
    _print("completeness", **options)


@command.command("billing")
@click.option(
    "--metric",
    required=True,
    multiple=True,
    help="The metric. If repeated, a last row has the largest figure.",
)
@click.option("--resource", help="The resource to bill.")
@click.option("--group", help="The group to bill, for its members' summed traffic.")
@_shared
def billing(**options: Any) -> None:
    """The exact 95th percentile over 5-minute slots.

    It is in the metric's own unit, per second for a counter. If readings were purged or are only
    at a site, it says so and exits with 1.
    """
    if not (options["month"] or options["start"]):
        raise click.UsageError("Give the range to bill for: --month, or --from and --to.")
    _print("billing", **options)


def _print(
    kind: str,
    home: Path,
    month: datetime | None,
    start: str | None,
    end: str | None,
    file_format: str,
    exact_names: bool,
    **options: Any,
) -> None:
    from channel.api import Channel
    from channel.reporting.absence import why_empty
    from channel.reporting.output import print_json
    from channel.reports import REPORTS, delimited

    start, end = range_of(month, start, end)
    channel = Channel(home)
    table = REPORTS[kind](channel, start=start, end=end, **options)
    if file_format == "table":
        click.echo(text_table(table))
    elif file_format == "json":
        print_json(table, channel.plan.timezone)
    else:
        sys.stdout.buffer.write(delimited.heading(table.column_names))
        sys.stdout.buffer.write(delimited.lines(table, exact_names=exact_names))
        sys.stdout.buffer.flush()
    if not len(table):
        span, metrics = channel.span(start, end), [options["metric"]] if options["metric"] else []
        tell(why_empty(channel, metrics, none_between(span.start, span.end)))


def none_between(start: int, end: int) -> str:
    from channel.units import ALWAYS, NEVER, iso

    since = f" from {iso(start)}" if start > ALWAYS else ""
    until = f" {'to' if since else 'before'} {iso(end)}" if end < NEVER else ""
    if not (since or until):
        return "No rows: the chosen series have none at this grain."
    return f"No rows{since}{until}. For another range, give --month, or --from and --to."
