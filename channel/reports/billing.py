"""The exact 95th percentile of a resource's traffic, or of a group's summed traffic."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from channel import parallel, tuning
from channel.arrays import Floats, Ints
from channel.errors import ChannelError, ConfigError
from channel.metrics import runs
from channel.metrics.frame import Frame
from channel.metrics.samples import as_samples
from channel.metrics.scope import Scope
from channel.plan.expressions import parse
from channel.plan.model import Plan
from channel.reporting.reader import Channel
from channel.reporting.spans import Moment
from channel.reports import selection, slots
from channel.reports.slots import LONGEST_STEP, SLOT
from channel.store import slices, tables, tiles
from channel.units import iso

_NAMED_RESOURCES = 3


class Part(NamedTuple):
    """Some of the members. Its result depends on no other part's."""

    home: Path
    members: Scope
    metrics: dict[str, tuple[str, ...]]  # each with the metrics that its formula is made from
    first: int  # the first slot's number
    length: int  # in slots


class Totals(NamedTuple):
    """Arrays with a row for each metric. Those of several parts add up."""

    traffic: Floats  # by slot
    present: Ints  # by slot: the members that have a value
    due: Ints  # by slot: the members at the time that have a value in any slot
    members: Ints


def billing(
    channel: Channel,
    *,
    start: Moment | None = None,
    end: Moment | None = None,
    metric: str | Sequence[str] = (),
    resource: str | None = None,
    group: str | None = None,
) -> pa.Table:
    """A row for each metric and, if there are several, a last one that repeats the largest."""
    metrics = [metric] if isinstance(metric, str) else list(dict.fromkeys(metric))
    if not metrics:
        raise ConfigError("Give the metric to bill for.")
    plan, span = channel.plan, channel.span(start, end)
    first, stop = -(-span.start // SLOT), -(-span.end // SLOT)
    if first == stop:
        raise ConfigError("No 5-minute slot starts in that range.")
    members = selection.one(channel, resource, group).clipped(first * SLOT, stop * SLOT).compact()
    scope = _around(members, first, stop - first)
    found = channel.read(lambda store: store.covering(tables.SAMPLES, scope))
    inputs = {name: _inputs(plan, name) for name in metrics}
    parts = (
        Part(channel.home.root, _among(members, piece), inputs, first, stop - first)
        for piece in slices.by_resource(found, scope, effort=2)
    )
    _refuse_estimates(channel, members)
    totals = _no_totals(len(metrics), stop - first)
    for more in parallel.scatter(total, parts):
        totals = Totals(*map(np.add, totals, more))
    _refuse_estimates(channel, members)  # the channel may have moved on meanwhile

    key = {"resource": resource} if group is None else {"group_name": group}
    rows = []
    for number, name in enumerate(metrics):
        if not totals.members[number]:
            raise ChannelError(
                f"{resource or group} has no samples of {name!r} "
                f"from {iso(span.start)} to {iso(span.end)}."
            )
        rows.append(key | {"metric": name} | _figures(totals, number))
    if len(rows) > 1:
        larger = max(rows, key=lambda row: row["p95"] or 0.0)
        rows.append(larger | {"metric": f"max({', '.join(metrics)})"})
    table = pa.Table.from_pylist(rows)
    for name, instant in (("start", first * SLOT), ("end", stop * SLOT)):
        times = pa.array([instant] * len(rows), pa.timestamp("us", plan.timezone))
        table = table.append_column(name, times)
    return table


def total(part: Part) -> Totals:
    scope = _around(part.members, part.first, part.length)
    found = Channel(part.home).read(lambda store: store.covering(tables.SAMPLES, scope))
    wanted = {name for metric, inputs in part.metrics.items() for name in (metric, *inputs)}
    gauges, rates, formulas = (
        tiles.read(
            table, [t for t in found if t.table is table], scope, ("value", "increase", "seconds")
        ).of_metrics(wanted.__contains__)
        for table in tables.SAMPLES
    )
    rates = as_samples(rates).plus(seconds=rates["seconds"])
    totals = _no_totals(len(part.metrics), part.length)
    # A rare poll is spread over many slots, so the rows read do not bound the memory.
    width = max(tuning.SLICE_ROWS // 4 // part.length, 1)
    for low in range(0, len(scope.resources), width):
        few = [
            frame.part(*np.searchsorted(frame.resource, [low, low + width]))
            for frame in (gauges, rates, formulas)
        ]
        for number, metric in enumerate(part.metrics):
            shares = _shares(metric, part.metrics[metric], *few)
            _add(totals, number, part, *slots.means(shares))
    return totals


def _shares(
    metric: str, inputs: tuple[str, ...], gauges: Frame, rates: Frame, formulas: Frame
) -> list[slots.Shares]:
    """A formula over rates holds for as long as they do: the shortest step, if they differ."""
    results = formulas.of_metrics(metric.__eq__)
    seconds = np.full(len(results), np.inf)
    for name in inputs:
        if len(results) and len(steps := rates.of_metrics(name.__eq__)):
            keys = runs.pack((results.resource, results.time), (steps.resource, steps.time))
            row = runs.locate(*keys)
            seconds = np.minimum(seconds, np.where(row < 0, np.inf, steps["seconds"][row]))
    lasting = np.isfinite(seconds)
    return [
        slots.of_points(gauges.of_metrics(metric.__eq__)),
        slots.of_steps(rates.of_metrics(metric.__eq__)),
        slots.of_points(results.where(~lasting)),
        slots.of_steps(results.plus(seconds=seconds).where(lasting)),
    ]


def _add(totals: Totals, number: int, part: Part, resource: Ints, slot: Ints, mean: Floats) -> None:
    """A resource counts in the slots at whose start it is a member."""
    if not len(slot):
        return
    members = part.members
    inside = members.holds(resource, slot * SLOT)
    place, active = slot[inside] - part.first, np.unique(resource[inside])
    totals.traffic[number] += np.bincount(place, mean[inside], part.length)
    totals.present[number] += np.bincount(place, minlength=part.length)
    own = np.isin(members.resource, active)
    joins, leaves = (
        np.bincount(-(-times[own] // SLOT) - part.first, minlength=part.length + 1)
        for times in (members.start, members.end)
    )
    totals.due[number] += np.cumsum(joins - leaves)[:-1]
    totals.members[number] += len(active)


def _figures(totals: Totals, number: int) -> dict[str, Any]:
    used = totals.present[number] > 0
    traffic = np.sort(totals.traffic[number][used])
    rank = -(-95 * len(traffic) // 100)
    return {
        "p95": float(traffic[rank - 1]),
        "mean": float(traffic.mean()),
        "max": float(traffic[-1]),
        "slots": len(traffic),
        "expected_slots": len(used),
        "partial_slots": int((used & (totals.present[number] < totals.due[number])).sum()),
        "resources": int(totals.members[number]),
    }


def _refuse_estimates(channel: Channel, members: Scope) -> None:
    if members.first < (horizon := selection.horizon(channel)):
        raise ChannelError(
            f"There is no exact 95th percentile: [retention] has purged the readings before "
            f"{iso(horizon)}. Choose a later range."
        )
    if count := len(away := selection.at_sites(channel, members)):
        more = f" and {count - _NAMED_RESOURCES:,} more" if count > _NAMED_RESOURCES else ""
        raise ChannelError(
            "There is no exact 95th percentile: in this range, readings of "
            f"{', '.join(away[:_NAMED_RESOURCES].to_pylist())}{more} are only at a site, which "
            "sends hourly summaries. Have the canisters that you bill from report straight to "
            "the collector."
        )


def _inputs(plan: Plan, metric: str) -> tuple[str, ...]:
    """The metrics behind a formula, through any other formulas."""
    found = {metric}
    for formula in reversed(plan.formulas):
        if formula.name in found:
            found |= set(parse(formula.expr).metrics)
    return tuple(sorted(found - {metric}))


def _around(members: Scope, first: int, count: int) -> Scope:
    """Every sample that can reach into the slots."""
    end = (first + count) * SLOT + LONGEST_STEP
    return Scope.between(members.resources, (first - 1) * SLOT, end)


def _among(members: Scope, piece: Scope) -> Scope:
    return members.part(*members.codes_between(*(piece.resources[n].as_py() for n in (0, -1))))


def _no_totals(metrics: int, count: int) -> Totals:
    present, due = np.zeros((2, metrics, count), np.int64)
    return Totals(np.zeros((metrics, count)), present, due, np.zeros(metrics, np.int64))
