"""Readings are filed as gauges or counters, and filed again if a new plan says otherwise."""

from channel.metrics.frame import Frame
from channel.metrics.merging import merge
from channel.metrics.scope import Scope
from channel.plan.model import Plan
from channel.store import slices, tiles
from channel.store.draft import Draft
from channel.store.tables import READINGS


def split(plan: Plan, readings: Frame) -> tuple[Frame, Frame]:
    """The gauges' readings and the others'."""
    return _of_kind(plan, readings, gauge=True), _of_kind(plan, readings, gauge=False)


def misfiled(plan: Plan, gauges: Frame, counters: Frame) -> Frame:
    wrong = _of_kind(plan, gauges, gauge=False), _of_kind(plan, counters, gauge=True)
    return merge(frame.only() for frame in wrong)


def refile(draft: Draft, plan: Plan, scope: Scope) -> None:
    found = draft.covering(READINGS, scope)
    new = []
    for part in slices.by_resource(found, scope):
        rows = split(plan, tiles.read(READINGS[0], found, part))
        for table, frame in zip(READINGS, rows, strict=True):
            new += draft.write(table, frame)
    for table in READINGS:
        draft.delete(table, scope)
    draft.add(new)


def _of_kind(plan: Plan, readings: Frame, gauge: bool) -> Frame:
    return readings.of_metrics(lambda metric: (plan.kind(metric) == "gauge") == gauge)
