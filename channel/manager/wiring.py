"""The stages that work with other sites and sources. A home that has none never imports this."""

from collections.abc import Iterable, Sequence

from channel.manager import components, kinds
from channel.sites import mail
from channel.spool.home import Home
from channel.stages.base import Stage
from channel.stages.collector import Collector
from channel.stages.link import Link
from channel.stages.preaggregator import Preaggregator
from channel.store import plans

_AT_A_SITE = "collector", "fte", "cme.1", "ldr", "dldr"

# Seconds between looks at folders on this host, and on others.
_NEAR, _FAR = 1.0, 5.0
_SOONEST = 0.05


def stage(home: Home, name: str) -> Stage:
    kind, _, own = name.partition(".")
    if kind == "preaggregator":
        return Preaggregator(home, name, _pipeline, _replay)
    if kind == "fte":
        return Link(home, name)
    if any(topic.name == own for topic in plans.current(home).topics):
        from channel.stages.kafka import KafkaStage

        return KafkaStage(home, name)
    from channel.stages.canister import CanisterStage

    return CanisterStage(home, name)


def watched_stage(home: Home, name: str) -> Stage:
    made = stage(home, name)
    if hasattr(made, "watching"):
        made.watching = True
    return made


def begin(stage: Stage, beside: Sequence[Stage] = ()) -> None:
    """A preaggregator in the centre's home starts under the newest plan, with or without an fte."""
    if not isinstance(stage, Preaggregator):
        return
    home, site = stage.home, stage.name.partition(".")[2]
    if mail.at_centre(home, site).root.is_dir():
        link = Link(home, f"fte.{site}")
        link.fetches, link.say = False, stage.say
        try:
            link.step()
        finally:
            link.close()
        for one in beside:
            if one.name == link.name:
                one.tally.update(link.tally)
    if not components.has_plan(home, stage.name):
        stage.say(f"{stage.name} waits for the centre's plan, which the centre's fte brings.")


def sign_off(stages: Sequence[Stage]) -> None:
    """Have the preaggregators write their statistics, and the links beside them pass those on."""
    reported = set()
    for one in stages:
        if isinstance(one, Preaggregator) and components.has_plan(one.home, one.name):
            one.report()
            reported.add(f"fte.{one.name.partition('.')[2]}")
    for one in stages:
        if one.name in reported:
            one.step()


def close(stages: Iterable[Stage]) -> None:
    for one in stages:
        if closing := getattr(one, "close", None):
            closing()


def poll_interval(stage: Stage) -> float:
    if due_in := getattr(stage, "due_in", None):
        return max(float(due_in()), _SOONEST)
    if isinstance(stage, Link):
        return _FAR if stage.remote else _NEAR
    site = stage.name.partition(".")[2]
    if isinstance(stage, Preaggregator):
        plan = plans.current(mail.site_home(stage.home, site))
        paths = [c.path for c in plan.canisters if c.preaggregator == site]
    else:
        paths = [c.path for c in plans.current(stage.home).canisters if c.name == site]
    return _FAR if any("://" in path for path in paths) else _NEAR


def _pipeline(site: Home) -> list[Stage]:
    for name in ("pbl", *_AT_A_SITE):
        site.trays(name).create()
    site.failed.mkdir(exist_ok=True)
    return [kinds.stage(site, name) for name in _AT_A_SITE]


def _replay(site: Home, start: int, end: int) -> int:
    return Collector(site, "collector").replay(start, end)
