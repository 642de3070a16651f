"""Resources' properties and groups, as they stood at the time of each row."""

from collections.abc import Mapping

import numpy as np
import pyarrow.compute as pc

from channel.arrays import Flags, Floats
from channel.metrics.expressions import calculate
from channel.metrics.frame import Frame
from channel.plan.expressions import Expression
from channel.plan.profiles import Profiles


def calculated(
    expression: Expression, rows: Frame, metrics: Mapping[str, Floats], profiles: Profiles
) -> Floats:
    """An expression's value at each row, or NaN."""
    version = profiles.version(rows.resource, rows.time)
    properties = {name: profiles.number(name).take(version) for name in expression.properties}
    return calculate(expression, metrics, properties, len(rows))


def in_group(group: str, rows: Frame, profiles: Profiles) -> Flags:
    for names, group_of in profiles.groups():
        if (code := pc.index(names, group).as_py()) >= 0:
            inside: Flags = (group_of == code).take(profiles.version(rows.resource, rows.time))
            return inside
    return np.zeros(len(rows), bool)
