"""The `[[canister]]` and `[[preaggregator]]` entries."""

import os
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from channel.plan.durations import duration
from channel.plan.locations import check_location, parse_location
from channel.plan.model import SAFE_NAME, Canister, Plan, Preaggregator
from channel.plan.rules import Rules
from channel.plan.values import BadValueError, did_you_mean, flag, shown, text


def _name(value: object) -> str:
    if not re.fullmatch(SAFE_NAME, name := text(value)):
        raise BadValueError(
            "a name is also a folder's, so expected up to 64 letters, digits, "
            f'"-" and "_", such as "ams-1", found {shown(value)}.'
        )
    return name


def _location(value: object) -> str:
    location = text(value)
    try:
        return check_location(location)
    except ValueError as error:
        raise BadValueError(f"{error}.") from None


def check_distinct(name: str, earlier: Sequence[tuple[str, str]]) -> None:
    """`earlier` has the tables and names of the entries whose folders would be beside this one's.
    Case makes no difference to a component's name, or on some disks."""
    for table, other in earlier:
        if other.lower() == name.lower():
            raise BadValueError(
                f"a [[{table}]] is named {shown(other)} already. Give one of them another name."
            )


def check_owner(canister: Canister, plan: Plan) -> None:
    names = [site.name for site in plan.preaggregators]
    if (owner := canister.preaggregator) is not None and owner not in names:
        raise BadValueError(
            f"no [[preaggregator]] is named {shown(owner)}.{did_you_mean(owner, names)} Add one, "
            "or remove this key to have the canister report straight to the collector."
        )


def check_place(canister: Canister, earlier: Sequence[Canister], home: Path) -> None:
    place = _place(canister.path, home)
    if place.is_relative_to(_place("staging", home)):
        raise BadValueError(
            "staging/ is the channel's own. Choose a folder outside it, such as "
            f'"canisters/{canister.name}".'
        )
    for other in earlier:
        theirs = _place(other.path, home)
        if place.is_relative_to(theirs) or theirs.is_relative_to(place):
            how = "is also" if place == theirs else "overlaps"
            raise BadValueError(
                f"this {how} the folder of the canister {shown(other.name)}, so a file could have "
                "two owners. Give each canister a folder of its own, neither inside the other."
            )


def _place(location: str, home: Path) -> PurePosixPath:
    """A location in a form that can be compared. Who logs in makes no difference."""
    place = parse_location(location)
    if not place.scheme:
        return PurePosixPath(os.path.abspath(home / location))
    path = os.path.normpath(f"/{place.path}").lstrip("/")
    return PurePosixPath(place.scheme, f"{place.host}:{place.port or 22}", path)


CANISTERS = Rules(
    "canisters",
    Canister,
    {"name": _name, "path": _location, "preaggregator": text},
    named_by=("name",),
    required={"name": "ams-1", "path": "/data/ams-1"},
)

PREAGGREGATORS = Rules(
    "preaggregators",
    Preaggregator,
    {"name": _name, "active": flag, "path": _location, "every": duration},
    named_by=("name",),
    required={"name": "ams"},
)
