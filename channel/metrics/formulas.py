"""User-defined metrics: samples of one resource at one instant, combined."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from channel.metrics.frame import Frame
from channel.metrics.properties import calculated
from channel.metrics.samples import of_metrics
from channel.plan.expressions import parse
from channel.plan.model import Formula
from channel.plan.profiles import Profiles


def results(
    formulas: Sequence[Formula], samples: Sequence[Frame], profiles: Profiles
) -> list[Frame]:
    """Samples for each formula. Each formula comes after those that it uses."""
    known = list(samples)
    inputs: dict[str, Frame] = {}
    for formula in formulas:
        expression = parse(formula.expr)
        for metric in expression.metrics:
            if metric not in inputs:
                inputs[metric] = _as_metric(of_metrics(known, metric.__eq__), "")
        first, *others = expression.metrics
        rows = inputs[first].only().plus(**{first: inputs[first]["value"]})
        for metric in others:
            rows = _joined(rows, inputs[metric], metric)
        value = calculated(expression, rows, rows.columns, profiles)
        known.append(
            _as_metric(rows.only().plus(value=value).where(np.isfinite(value)), formula.name)
        )
    return known[len(samples) :]


def _joined(rows: Frame, other: Frame, name: str) -> Frame:
    """The rows that the other frame has too, with its values as a column."""
    if np.array_equal(rows.time, other.time) and np.array_equal(rows.resource, other.resource):
        return rows.plus(**{name: other["value"]})
    place = rows.rows_in(other)
    return rows.where(place >= 0).plus(**{name: other["value"].take(place[place >= 0])})


def _as_metric(frame: Frame, name: str) -> Frame:
    return replace(frame, metrics=pa.array([name]), metric=np.zeros(len(frame), np.int32))
