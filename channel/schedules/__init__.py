"""Report sets, which run on a schedule."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path

from channel.errors import ChannelError, ConfigError
from channel.units import now

__all__ = ["run_now"]


def run_now(
    home: str | PathLike[str],
    name: str,
    *,
    as_of: str | None = None,
    folder: str | PathLike[str] | None = None,
    say: Callable[[str], None] = lambda _: None,
) -> list[str]:
    """Deliver a set as `conf/` now describes it, or only write it to `folder`. Gives the files
    and the addresses that it reached, and tells `say` why any section is empty. The schedule is
    not affected."""
    from dataclasses import replace

    from channel.plan import conf
    from channel.plan.values import did_you_mean, shown
    from channel.reporting.reader import Channel
    from channel.reporting.spans import instant
    from channel.schedules.delivery import deliver

    channel = Channel(home)
    settings = conf.read_settings(channel.home.conf / conf.SETTINGS_FILE)
    sets = {report.name: report for report in settings.reports}
    if name not in sets:
        known = f" There are: {', '.join(sets)}." if sets else " Add a [[report]] to conf/."
        raise ConfigError(
            f"There is no report set {shown(name)}.{did_you_mean(name, sets) or known}"
        )
    report = sets[name]
    if folder is not None:
        report = replace(report, folder=str(Path(folder).resolve()), email=())
    due = instant(as_of, settings.timezone) if as_of else now()
    outcome = deliver(channel, settings, report, due)
    for remark in outcome.remarks:
        say(remark)
    if outcome.errors:
        reached = [f"It did reach: {', '.join(outcome.places)}"] if outcome.places else []
        raise ChannelError("\n".join(outcome.errors + reached))
    return outcome.places
