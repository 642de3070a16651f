"""`[[report.section]]` entries: the built-in reports, charts and queries in a report set."""

from dataclasses import dataclass
from typing import Any

from channel.plan.values import (
    BadValueError,
    Check,
    did_you_mean,
    flag,
    one_of,
    several,
    shown,
    text,
    whole,
)

_SERIES = "metric", "resource", "group"

# Each kind's options, which for a built-in report are its function's.
OPTIONS = {
    "top": ("metric", "group", "by", "count", "of_groups", "lowest"),
    "busy-hour": (*_SERIES, "daily", "count"),
    "violations": (*_SERIES, "count"),
    "completeness": (*_SERIES, "count"),
    "billing": _SERIES,
    "chart": (*_SERIES, "grain"),
    "sql": ("sql",),
}
_REQUIRED = {"top": "metric", "billing": "metric", "chart": "metric", "sql": "sql"}


def _metrics(value: object) -> object:
    return several(text)(value) if isinstance(value, list) else text(value)


KEYS: dict[str, Check] = {
    "kind": one_of(*OPTIONS),
    "title": text,
    "metric": _metrics,
    "resource": text,
    "group": text,
    "by": one_of("mean", "max", "min", "sum", "increase", "p50", "p95", "p99"),
    "count": whole(1, 1_000_000),
    "of_groups": flag,
    "lowest": flag,
    "daily": flag,
    "grain": one_of("sample", "hour", "day", "week", "month"),
    "sql": text,
}


@dataclass(frozen=True)
class Section:
    kind: str
    title: str | None = None
    options: tuple[tuple[str, Any], ...] = ()

    def __str__(self) -> str:
        return " ".join([self.title or self.kind, *(f"{k}={v}" for k, v in self.options)])


def sections(value: object) -> tuple[Section, ...]:
    if not isinstance(value, list) or not all(isinstance(entry, dict) for entry in value):
        raise BadValueError("write each one under [[report.section]], with double brackets.")
    built = []
    for number, entry in enumerate(value, 1):
        try:
            built.append(_section(entry))
        except BadValueError as error:
            raise BadValueError(f"section {number}: {error}") from None
    return tuple(built)


def _section(entry: dict[str, Any]) -> Section:
    if "kind" not in entry:
        raise BadValueError(f"`kind` is missing. Choose from {', '.join(OPTIONS)}.")
    kind = _checked("kind", entry["kind"])
    known = "kind", "title", *OPTIONS[kind]
    for key in entry:
        if key not in known:
            raise BadValueError(
                f"unknown key {shown(key)}.{did_you_mean(key, known)} The keys of a "
                f"{shown(kind)} section are {', '.join(known)}."
            )
    checked = {key: _checked(key, value) for key, value in entry.items()}
    if kind in _REQUIRED and _REQUIRED[kind] not in checked:
        raise BadValueError(f"`{_REQUIRED[kind]}` is missing.")
    subjects = len(checked.keys() & {"resource", "group"})
    if subjects > 1 or (not subjects and kind in ("chart", "billing")):
        raise BadValueError("give either `resource` or `group`.")
    if isinstance(checked.get("metric"), tuple) and kind != "billing":
        raise BadValueError("only billing takes a list of metrics. Give each a section.")
    if "group" in checked and checked.get("grain") == "sample":
        raise BadValueError("a group has no samples of its own. Its finest `grain` is the hour.")
    options = tuple((key, checked[key]) for key in OPTIONS[kind] if key in checked)
    return Section(kind, checked.get("title"), options)


def _checked(key: str, value: object) -> Any:
    try:
        return KEYS[key](value)
    except BadValueError as error:
        raise BadValueError(f"`{key}`: {error}") from None
