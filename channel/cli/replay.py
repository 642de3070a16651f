import sys
from datetime import datetime
from pathlib import Path

import click

from channel.cli.options import home_option
from channel.cli.run import run_and_report
from channel.errors import ConfigError


def _moment(_: click.Context, __: click.Parameter, text: str | None) -> datetime | None:
    from channel.reporting.spans import parse_time

    try:
        return None if text is None else parse_time(text)
    except ConfigError as error:
        raise click.BadParameter(str(error)) from None


@click.command("replay")
@click.option(
    "--from",
    "start",
    metavar="TIME",
    callback=_moment,
    help="The start.  [default: the first reading]",
)
@click.option(
    "--to",
    "end",
    metavar="TIME",
    callback=_moment,
    help="The end, which is excluded.  [default: none]",
)
@home_option
def command(start: datetime | None, end: datetime | None, home: Path) -> None:
    """Apply the current conf/ to the past.

    The range is recomputed from the stored readings. A TIME is like 2026-03-02 or
    2026-03-02T10:00, in the channel's zone.
    """
    from channel.reporting.spans import instant
    from channel.spool.home import Home
    from channel.stages.collector import Collector
    from channel.stages.pbl import PlanBuilder
    from channel.store import plans
    from channel.units import ALWAYS, NEVER, iso

    where = Home(home)
    PlanBuilder(where, "pbl").step()
    zone = plans.current(where).timezone
    first, stop = instant(start, zone) if start else ALWAYS, instant(end, zone) if end else NEVER
    if first >= stop:
        raise ConfigError(
            "--to is excluded, so it must be after --from. For one day, give the next."
        )
    collector = Collector(where, "collector")
    kept = collector.replay(first, stop)
    started = kept < stop and bool(collector.recall())
    if kept > first:
        click.echo(
            f"Retention has purged the readings before {iso(kept)}; that part stays.", err=True
        )
    sys.exit(run_and_report(home, replays=int(started)))
