"""Telling a repeat from a correction."""

import numpy as np

from channel.arrays import Flags, Ints
from channel.metrics.frame import Frame
from channel.metrics.scope import Scope


def same_values(left: Frame, left_rows: Ints, right: Frame, right_rows: Ints) -> Flags:
    """Whether pairs of readings are equal, down to the low digits of huge whole numbers."""
    same: Flags = left["value"][left_rows] == right["value"][right_rows]
    if "exact" in left.columns and "exact" in right.columns:
        same &= left["exact"][left_rows] == right["exact"][right_rows]
    elif "exact" in left.columns or "exact" in right.columns:
        frame, rows = (left, left_rows) if "exact" in left.columns else (right, right_rows)
        same &= frame["exact"][rows] == 0
    return same


def difference(old: Frame, new: Frame) -> Scope:
    """Where two frames of real numbers differ: by rows that come, go or change."""
    if not len(old) or not len(new):
        return Scope.around(old if len(old) else new)
    place = new.rows_in(old)
    same = place >= 0
    for name, after in new.columns.items():
        before = old[name][place]
        same &= (before == after) | ((before != before) & (after != after))
    gone = np.ones(len(old), bool)
    gone[place[same]] = False
    return Scope.union(
        [Scope.around(old.only().where(gone)), Scope.around(new.only().where(~same))]
    )
