"""The `[[canister]]` and `[[preaggregator]]` entries."""

from channel.plan.durations import duration
from channel.plan.model import Canister, Preaggregator
from channel.plan.rules import Rules
from channel.plan.values import BadValueError, shown, text


def _flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise BadValueError(f"expected true or false, found {shown(value)}.")
    return value


CANISTERS = Rules(
    "canisters",
    Canister,
    {"name": text, "path": text, "preaggregator": text},
    named_by=("name",),
    required={"name": "ams-1", "path": "/data/ams-1"},
)

PREAGGREGATORS = Rules(
    "preaggregators",
    Preaggregator,
    {"name": text, "active": _flag, "path": text, "every": duration},
    named_by=("name",),
    required={"name": "ams"},
)
