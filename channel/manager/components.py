"""Components by name."""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from channel.errors import ConfigError
from channel.plan.model import SAFE_NAME, Plan
from channel.sites import mail
from channel.spool.home import Home
from channel.store import plans

_SITE = "preaggregator."

_LONG_NAMES = {
    "plan-builder": "pbl",
    "hourly-loader": "ldr",
    "daily-loader": "dldr*",
    "dldr": "dldr*",
    "cme": "cme.*",
    "preaggregator": "preaggregator.*",
    "collector": "collector*",
    "fte": "fte*",
}


def all_names(home: Home) -> list[str]:
    """In the order of the flow. A subchannel that the plan drops stays until it is drained, and
    a site until it has been told."""
    plan, linked = plans.current(home), _linked(home)
    sites = [_SITE + name for name in _sites_here(home, plan, linked)]
    if sites and _is_bare(home) and not home.trays("collector").do.is_dir():
        return sites  # a site's own host
    planned = [site.name for site in plan.preaggregators]
    leaving = [n for n in linked if n not in planned and not home.memory(f"fte.{n}").get("left")]
    sources = [c.name for c in plan.canisters if c.preaggregator is None]
    sources += [topic.name for topic in plan.topics]
    counts = plan.subchannels, home.memory("collector").get("subchannels", 1)
    return [
        "pbl",
        *sites,
        *(f"fte.{name}" for name in planned + leaving),
        *(f"collector.{name}" for name in sources),
        "collector",
        "fte",
        *(f"cme.{number}" for number in range(1, max(counts) + 1)),
        "ldr",
        "dldr",
        *(f"dldr.{database.name}" for database in plan.databases),
        "alerter",
        *(["reporter"] if plan.reports or scheduled(home) else []),
    ]


def in_use(home: Home) -> list[str]:
    """Those worth showing: the alerter is not, until there is a receiver."""
    alerting = plans.current(home).receivers or home.memory("alerter").get("receivers")
    return [name for name in all_names(home) if alerting or name != "alerter"]


def is_outer(name: str) -> bool:
    """Whether a component looks beyond the home: a preaggregator, a link, a canister or a topic."""
    return name.startswith((_SITE, "fte.", "collector."))


def is_database(name: str) -> bool:
    return name.startswith("dldr.")


def reads_store(name: str) -> bool:
    """Whether a component takes no files, but passes on what the loaders have stored."""
    return is_database(name) or name == "reporter"


def scheduled(home: Home) -> list[str]:
    """The report sets that the reporter remembers, which the plan may since have dropped."""
    files = (name.split(".") for name in _listing(home.memory_path("reporter").parent))
    return [parts[1] for parts in files if parts[0] == "reporter" and len(parts) == 3]


def has_plan(home: Home, name: str) -> bool:
    """Whether the centre's plan has reached a preaggregator."""
    return (home.trays(name).root / mail.PLAN).exists()


def as_glob(pattern: str) -> str:
    return _LONG_NAMES.get(pattern.lower(), pattern.lower())


def means(glob: str, name: str) -> bool:
    return fnmatchcase(name.lower(), glob)


def create_folders(home: Home, names: Sequence[str]) -> None:
    for name in names:
        kind, _, site = name.partition(".")
        if kind == "fte" and site:
            mail.at_centre(home, site).create()
        elif (kind != "collector" or not site) and not reads_store(name):
            home.trays(name).create()
    if "collector" in names:
        home.failed.mkdir(exist_ok=True)


def inboxes(home: Home, name: str) -> list[Path]:
    """The folders in which work arrives for a component. The outer ones look for theirs."""
    if name == "fte":
        return [home.trays(n).output for n in ("collector", *home.subchannels(), "ldr")]
    if name == "collector" and _linked(home):
        sites = plans.current(home).preaggregators
        return [home.trays(name).do, *(mail.at_centre(home, site.name).do for site in sites)]
    return [] if is_outer(name) or reads_store(name) else [home.trays(name).do]


def revision(home: Home) -> list[tuple[int, int] | None]:
    """A cheap value that changes whenever the list of components may have."""

    def mark(stage: str) -> tuple[int, int] | None:
        try:
            status = home.memory_path(stage).stat()
        except FileNotFoundError:
            return None
        return status.st_ino, status.st_ctime_ns

    return [mark(stage) for stage in ("pbl", "collector", "alerter")]


def admit(home: Home, patterns: Sequence[str]) -> None:
    """On a site's own host there is no plan to list a preaggregator, so naming it sets it up."""
    for pattern in patterns:
        site = pattern.removeprefix(_SITE)
        if site != pattern and re.fullmatch(SAFE_NAME, site) and _is_bare(home):
            home.trays(pattern).create()


def chosen(home: Home, patterns: Sequence[str]) -> list[str]:
    """The components that these names or globs mean; with none, all of them."""
    names = all_names(home)
    wanted: set[str] = set()
    for pattern in patterns or ["*"]:
        glob = as_glob(pattern)
        matching = [name for name in names if means(glob, name)]
        if not matching:
            raise ConfigError(
                f"There is no component {pattern!r}. Choose from: {', '.join(names)}."
                + _hint(home, pattern)
            )
        wanted.update(matching)
    return [name for name in names if name in wanted]


def need_plan(home: Home, patterns: Sequence[str]) -> bool:
    """Whether `conf/` must be compiled before these components can run, or be named."""
    if patterns and all(as_glob(p).startswith(_SITE) for p in patterns):
        return not _is_bare(home)
    if "pbl" not in all_names(home):
        return False
    try:
        names = chosen(home, patterns)
        return any(n in ("pbl", "collector", "reporter") or is_outer(n) for n in names)
    except ConfigError:
        return True


def _hint(home: Home, pattern: str) -> str:
    glob = as_glob(pattern)
    if re.match(r"cme\.\d", glob):
        return " Raise `subchannels` to have more."
    if glob == "reporter":
        return " Add a [[report]] to conf/channel.toml to have one."
    if _is_like_a_file(pattern):
        return f" To load a file, copy it to {home.trays('collector').do}, then: channel run"
    if not glob.startswith(_SITE):
        return ""
    if _is_bare(home):
        return " On a site's own host, give its name the first time: preaggregator.NAME"
    if any(means(glob, _SITE + site.name) for site in plans.current(home).preaggregators):
        return " A preaggregator with a `path` runs in that home, on its own host."
    return " Add a [[preaggregator]] to conf/channel.toml. A site's own home has no conf/."


def _is_like_a_file(pattern: str) -> bool:
    kind, dot, _ = pattern.lower().partition(".")
    return os.sep in pattern or (kind not in _LONG_NAMES and (bool(dot) or os.path.exists(pattern)))


def _is_bare(home: Home) -> bool:
    return not home.memory_path("pbl").exists() and not _listing(home.conf)


def _linked(home: Home) -> list[str]:
    """The sites that this home is, or was, the centre of."""
    return [name for name in _listing(home.staging / "summaries") if re.fullmatch(SAFE_NAME, name)]


def _sites_here(home: Home, plan: Plan, linked: Sequence[str]) -> list[str]:
    here = [site.name for site in plan.preaggregators if site.path is None]
    planned = {site.name for site in plan.preaggregators}
    for folder in _listing(home.staging):
        name = folder.removeprefix(_SITE)
        if name == folder or name in planned or not re.fullmatch(SAFE_NAME, name):
            continue
        link = home.memory(f"fte.{name}")
        adopted = mail.site_home(home, name).memory("pbl").get("central", 0)
        if name not in linked or not link.get("left") or adopted < link["plan"]:
            here.append(name)
    return here


def _listing(folder: Path) -> list[str]:
    return sorted(os.listdir(folder)) if folder.is_dir() else []
