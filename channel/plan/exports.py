"""`[[export]]` entries: segments of the store that `channel export NAME` writes to a file."""

import re
from dataclasses import dataclass
from datetime import date, datetime

from channel.plan.durations import duration
from channel.plan.locations import check_location
from channel.plan.rules import Rules
from channel.plan.values import BadValueError, flag, one_of, safe_name, several, shown, text

GRAINS = ("reading", "sample", "hour", "day", "week", "month")
FORMATS = ("csv", "tsv", "parquet")


@dataclass(frozen=True)
class Export:
    """`groups`, `resources` and `metrics` hold names or globs. An empty one limits nothing."""

    name: str
    groups: tuple[str, ...] = ()
    resources: tuple[str, ...] = ()
    metrics: tuple[str, ...] = ()
    grain: str = "hour"
    of_groups: bool = False  # the groups' own aggregates, in place of their members' rows
    start: str | None = None  # the key `from`
    end: str | None = None  # the key `to`
    last: int | None = None
    format: str | None = None  # None: as the file's name suggests
    delimiter: str | None = None
    exact_names: bool = False
    out: str | None = None  # from the home
    upload: str | None = None  # a folder


def _moment(value: object) -> str:
    written = value.isoformat() if isinstance(value, date) else text(value)
    try:
        datetime.fromisoformat(written)
    except ValueError:
        raise BadValueError(
            f'expected a time such as "2026-03-02" or "2026-03-02T10:00", found {shown(value)}.'
        ) from None
    return written


def _location(value: object) -> str:
    try:
        return check_location(text(value))
    except ValueError as error:
        raise BadValueError(f"{error}.") from None


def check(export: Export) -> None:
    if export.last and export.start:
        raise BadValueError("`last` and `from` both say where the range starts. Remove one.")
    if export.of_groups and export.grain in ("reading", "sample"):
        raise BadValueError(f"a group has no {export.grain}s. Its finest `grain` is the hour.")
    if export.of_groups and export.resources:
        raise BadValueError("groups' own rows cannot be narrowed to `resources`. Remove them.")
    if export.delimiter is not None:
        if not re.fullmatch(r"[\t!#-/:-@\[-`{-~]", export.delimiter) or export.delimiter in "+-.:":
            raise BadValueError('the `delimiter` must be one mark, such as ";" or "|".')
        if export.format == "parquet":
            raise BadValueError("Parquet has no `delimiter`. Remove it.")


EXPORTS = Rules(
    "exports",
    Export,
    {
        "name": safe_name("core"),
        "groups": several(text),
        "resources": several(text),
        "metrics": several(text),
        "grain": one_of(*GRAINS),
        "of_groups": flag,
        "from": _moment,
        "to": _moment,
        "last": duration,
        "format": one_of(*FORMATS),
        "delimiter": text,
        "exact_names": flag,
        "out": text,
        "upload": _location,
    },
    named_by=("name",),
    required={"name": "core"},
    check=check,
    renamed=(("from", "start"), ("to", "end")),
)
