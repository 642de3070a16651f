import sys
from datetime import datetime
from pathlib import Path

import click

from channel.cli.options import home_option
from channel.cli.run import run_and_report
from channel.errors import ConfigError


def _moment(_: click.Context, __: click.Parameter, text: str | None) -> datetime | None:
    try:
        return None if text is None else datetime.fromisoformat(text)
    except ValueError:
        raise click.BadParameter(f"{text!r} is not like 2026-03-02 or 2026-03-02T10:00.") from None


@click.command("replay")
@click.option("--from", "start", metavar="TIME", callback=_moment, help="[default: the beginning]")
@click.option("--to", "end", metavar="TIME", callback=_moment, help="Excluded.  [default: the end]")
@home_option
def command(start: datetime | None, end: datetime | None, home: Path) -> None:
    """Recompute a range from stored readings, under the current conf/.

    A TIME is an ISO date or time. With no offset, it is in the channel's time zone.
    """
    from zoneinfo import ZoneInfo

    from channel.spool.home import Home
    from channel.stages.collector import Collector
    from channel.stages.pbl import PlanBuilder
    from channel.store import plans
    from channel.units import ALWAYS, NEVER, from_datetime, iso

    where = Home(home)
    PlanBuilder(where, "pbl").step()
    zone = ZoneInfo(plans.current(where).timezone)

    def instant(moment: datetime | None, otherwise: int) -> int:
        return from_datetime(moment.replace(tzinfo=moment.tzinfo or zone)) if moment else otherwise

    first, stop = instant(start, ALWAYS), instant(end, NEVER)
    if first >= stop:
        raise ConfigError(
            "--to is excluded, so it must be after --from. For one day, give the next."
        )
    kept = Collector(where, "collector").replay(first, stop)
    if kept > first:
        click.echo(
            f"Retention has purged the readings before {iso(kept)}; that part stays.", err=True
        )
    sys.exit(run_and_report(home))
