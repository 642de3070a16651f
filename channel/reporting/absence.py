"""Why a report, an export or a chart has no rows."""

from collections.abc import Sequence

from channel.plan.model import matches
from channel.plan.values import did_you_mean
from channel.reporting.reader import Channel
from channel.spool import parcels
from channel.spool.commit import observe

_WAITING = " Some data has yet to reach every table: `channel run` takes it there."


def why_empty(
    channel: Channel, metrics: Sequence[str], otherwise: str, *, globs: bool = False
) -> str:
    """`otherwise` is what to say if the home has samples of all these metrics."""
    known = known_metrics(channel, metrics, globs=globs)
    if not known:
        reason = f"No rows: {channel.home.root} has no samples yet."
    elif unknown := _unknown(metrics, known, globs):
        reason = "No rows: " + " Also, ".join(_no_such(name, known) for name in unknown)
    else:
        reason = otherwise
    return reason + _WAITING * _is_loading(channel)


def unmatched(channel: Channel, patterns: Sequence[str]) -> list[str]:
    """A warning for each name or glob that finds no metric."""
    known = known_metrics(channel, patterns, globs=True)
    return [
        _no_such(pattern, known) + _WAITING * _is_loading(channel)
        for pattern in _unknown(patterns, known, globs=True)
    ]


def known_metrics(
    channel: Channel,
    wanted: Sequence[str],
    *,
    globs: bool = False,
    resource: str | None = None,
    group: str | None = None,
) -> list[str]:
    """The monthly tables are quick to read, but wait for the dldr. So the hourly ones have their
    say before a wanted metric counts as missing."""
    known: set[str] = set()
    for hourly in (False, True):
        known.update(channel.metrics(resource=resource, group=group, hourly=hourly)[0].to_pylist())
        if known and not _unknown(wanted, sorted(known), globs):
            break
    return sorted(known)


def _unknown(wanted: Sequence[str], known: Sequence[str], globs: bool) -> list[str]:
    if globs:
        return [one for one in wanted if not any(matches(name, one) for name in known)]
    return [one for one in wanted if one not in known]


def _no_such(metric: str, known: Sequence[str]) -> str:
    return f"no metric {metric!r} has samples.{did_you_mean(metric, known)}"


def _is_loading(channel: Channel) -> bool:
    """Whether any batch is between the collector and the daily tables."""
    home = channel.home
    inner = [home.trays(name) for name in (*home.subchannels(), "ldr")]
    queues = [home.trays("collector").output, home.trays("dldr").do]
    queues += [queue for trays in inner for queue in (trays.do, trays.output)]
    return observe(home, lambda: any(parcels.listed(queue) for queue in queues))
