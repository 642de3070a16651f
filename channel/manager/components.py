"""Components by name."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from channel.errors import ConfigError
from channel.spool.home import Home
from channel.store import plans

_LONG_NAMES = {
    "plan-builder": "pbl",
    "hourly-loader": "ldr",
    "daily-loader": "dldr",
    "cme": "cme.*",
}


def all_names(home: Home) -> list[str]:
    """In the order of the flow. A subchannel that the plan drops stays until it is drained."""
    counts = plans.current(home).subchannels, home.memory("collector").get("subchannels", 1)
    engines = [f"cme.{number}" for number in range(1, max(counts) + 1)]
    return ["pbl", "collector", "fte", *engines, "ldr", "dldr", "alerter"]


def in_use(home: Home) -> list[str]:
    """Those worth showing: the alerter is not, until there is a receiver."""
    alerting = plans.current(home).receivers or home.memory("alerter").get("receivers")
    return [name for name in all_names(home) if alerting or name != "alerter"]


def as_glob(pattern: str) -> str:
    return _LONG_NAMES.get(pattern.lower(), pattern.lower())


def inboxes(home: Home, name: str) -> list[Path]:
    """The folders in which work arrives for a component."""
    if name == "fte":
        return [home.trays(n).output for n in ("collector", *home.subchannels(), "ldr")]
    return [home.trays(name).do]


def revision(home: Home) -> list[tuple[int, int] | None]:
    """A cheap value that changes whenever the list of components may have."""

    def mark(stage: str) -> tuple[int, int] | None:
        try:
            status = home.memory_path(stage).stat()
        except FileNotFoundError:
            return None
        return status.st_ino, status.st_ctime_ns

    return [mark(stage) for stage in ("pbl", "collector", "alerter")]


def chosen(home: Home, patterns: Sequence[str]) -> list[str]:
    """The components that these names or globs mean; with none, all of them."""
    names = all_names(home)
    wanted: set[str] = set()
    for pattern in patterns or ["*"]:
        glob = as_glob(pattern)
        matching = [name for name in names if fnmatchcase(name, glob)]
        if not matching:
            hint = " Raise `subchannels` to have more." if re.match(r"cme\.\d", glob) else ""
            raise ConfigError(
                f"There is no component {pattern!r}. Choose from: {', '.join(names)}.{hint}"
            )
        wanted.update(matching)
    return [name for name in names if name in wanted]


def need_plan(home: Home, patterns: Sequence[str]) -> bool:
    """Whether `conf/` must be compiled before these components can run, or be named."""
    try:
        return bool({"pbl", "collector"} & set(chosen(home, patterns)))
    except ConfigError:
        return True
