"""Which of a `[[threshold]]`'s keys go together."""

from collections.abc import Mapping, Sequence
from typing import Any

from channel.plan.durations import written
from channel.plan.model import Group, Threshold
from channel.plan.values import BadValueError, did_you_mean, shown
from channel.units import DAY

_EXCLUDES = {
    "baseline": ("clear", "average", "allowance"),
    "allowance": ("clear", "for", "average"),
}
_NEEDS = {
    "per": ("allowance", '"30m"'),
    "days": ("baseline", "3"),
    "side": ("baseline", "3"),
}
_PERIODS = {"day": DAY, "week": 7 * DAY, "month": 31 * DAY}


def check_keys(entry: Mapping[str, Any]) -> None:
    limits = [key for key in ("above", "below", "baseline") if key in entry]
    if not limits:
        raise BadValueError(
            "the limit is missing. Add `above`, `below` or `baseline`, such as above = 90."
        )
    if len(limits) > 1:
        fix = "Give each a [[threshold]]."
        if "baseline" in limits:
            fix += " To choose a baseline's direction, use `side`."
        raise BadValueError(f"`{limits[0]}` and `{limits[-1]}` are both set. {fix}")
    for key, excluded in _EXCLUDES.items():
        for other in excluded:
            if key in entry and other in entry:
                raise BadValueError(
                    f"`{key}` cannot be combined with `{other}`. Remove one of them, or give "
                    "each a [[threshold]]."
                )
    for key, (needed, example) in _NEEDS.items():
        if key in entry and needed not in entry:
            raise BadValueError(
                f"`{key}` means nothing without `{needed}`. Remove it, or use a line such as "
                f"{needed} = {example}."
            )


def check(threshold: Threshold) -> None:
    clear, above, below = threshold.clear, threshold.above, threshold.below
    if clear is not None and above is not None and clear > above:
        raise BadValueError(f"`clear` is {clear}, which is beyond above = {above}. Lower it.")
    if clear is not None and below is not None and clear < below:
        raise BadValueError(f"`clear` is {clear}, which is beyond below = {below}. Raise it.")
    if threshold.allowance is not None and threshold.allowance > _PERIODS[threshold.per]:
        raise BadValueError(
            f'`allowance` is "{written(threshold.allowance)}", which is longer than a '
            f"{threshold.per}. Shorten it, or change `per`."
        )


def check_group(threshold: Threshold, groups: Sequence[Group]) -> None:
    if threshold.group is None:
        return
    property, equals, value = threshold.group.partition("=")
    named = [group.name for group in groups if group.name]
    properties = [group.by for group in groups if group.by]
    if threshold.group in named or (property in properties and value and value == value.strip()):
        return
    if property.strip() in properties and not value.strip():
        fix = f' Name one of its values, as in "{property.strip()}=VALUE".'
    elif equals:
        fix = did_you_mean(threshold.group, [f"{by}={value.strip()}" for by in properties], 0.85)
        fix = fix or f" Add a [[group]] with by = {shown(property.strip())}."
    else:
        fix = did_you_mean(threshold.group, named)
        fix = fix or f" Add a [[group]] with name = {shown(threshold.group)}."
    choices = ", ".join([*named, *(f"{by}=VALUE" for by in properties)])
    listing = f" The groups are {choices}." if choices else ""
    raise BadValueError(f"there is no group {shown(threshold.group)}.{fix}{listing}")
