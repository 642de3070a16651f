"""A plan as one Arrow table, and the differences between two plans.

The table's rows are the inventory's. The rest of the plan is a JSON object, with the model's
field names, under the schema metadata key `channel.plan`.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from channel.plan.durations import duration, written
from channel.plan.model import INVENTORY_KEYS, Plan
from channel.plan.rules import Rules
from channel.plan.sections import RULES, SETTINGS
from channel.plan.values import Check, shown

PLAN_KEY = b"channel.plan"

_KEYS = pa.schema([("resource", pa.string()), ("valid_from", pa.timestamp("us", "UTC"))])
_EXAMPLES = 3  # resources named in a sentence


def to_table(plan: Plan) -> pa.Table:
    fields = asdict(replace(plan, inventory=None))
    del fields["inventory"]
    return _rows(plan).replace_schema_metadata({PLAN_KEY: json.dumps(fields)})


def from_table(table: pa.Table) -> Plan:
    fields = _frozen(json.loads(table.schema.metadata[PLAN_KEY]))
    for rules in RULES.values():
        fields[rules.field] = tuple(rules.model(**rule) for rule in fields.get(rules.field, ()))
    inventory = table.replace_schema_metadata().combine_chunks() if len(table) else None
    return Plan(**fields, inventory=inventory)


def changes(old: Plan, new: Plan) -> list[str]:
    """A sentence for each difference, other than the plans' numbers."""
    sentences = []
    for name, settings in SETTINGS.items():
        for key, check in settings.keys.items():
            before, after = settings.value(old, key), settings.value(new, key)
            if before != after:
                sentences.append(f"[{name}] {_change(key, check, before, after)}.")
    for name, rules in RULES.items():
        before, after = getattr(old, rules.field), getattr(new, rules.field)
        sentences += [f"[[{name}]] {change}." for change in _rule_changes(rules, before, after)]
    return sentences + [f"The inventory {c}." for c in _inventory_changes(_rows(old), _rows(new))]


def _rows(plan: Plan) -> pa.Table:
    return pa.Table.from_batches([], _KEYS) if plan.inventory is None else plan.inventory


def _frozen(value: Any) -> Any:
    """JSON's lists as the model's tuples."""
    if isinstance(value, dict):
        return {key: _frozen(item) for key, item in value.items()}
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def _change(key: str, check: Check, before: Any, after: Any) -> str:
    was, now = (
        "unset" if value is None else shown(written(value) if check is duration else value)
        for value in (before, after)
    )
    return f"{key} changed from {was} to {now}"


def _rule_changes(rules: Rules, old: Sequence[Any], new: Sequence[Any]) -> Iterator[str]:
    before, after = ({rules.name_of(vars(r)): vars(r) for r in each} for each in (old, new))
    yield from (f"{name} was removed" for name in before if name not in after)
    yield from (f"{name} was added" for name in after if name not in before)
    kept = [name for name in before if name in after]
    for name in kept:
        for key, check in rules.keys.items():
            was, now = (each[name][rules.field_of(key)] for each in (before, after))
            if was != now:
                yield f"{name}: {_change(key, check, was, now)}"
    if rules.ordered and kept != [name for name in after if name in before]:
        yield "entries are in another order"


def _inventory_changes(old: pa.Table, new: pa.Table) -> Iterator[str]:
    if old.equals(new):
        return
    before, after = (set(table.column_names) - set(INVENTORY_KEYS) for table in (old, new))
    yield from (f"lost the property {shown(name)}" for name in sorted(before - after))
    yield from (f"gained the property {shown(name)}" for name in sorted(after - before))
    lost, gained = _only_in(old, new, ["resource"]), _only_in(new, old, ["resource"])
    shared = [*INVENTORY_KEYS, *sorted(before & after)]
    differing = pa.concat_arrays([_only_in(old, new, shared), _only_in(new, old, shared)]).unique()
    altered = differing.filter(pc.invert(pc.is_in(differing, pa.concat_arrays([lost, gained]))))
    for verb, names in (("lost", lost), ("gained", gained), ("changed for", altered)):
        if len(names):
            examples = ", ".join(names.sort()[:_EXAMPLES].to_pylist())
            more = ", …" if len(names) > _EXAMPLES else ""
            noun = "resource" if len(names) == 1 else "resources"
            yield f"{verb} {len(names):,} {noun} ({examples}{more})"


def _only_in(one: pa.Table, other: pa.Table, columns: list[str]) -> pa.StringArray:
    """The resources that have a row whose values in these columns the other table lacks."""
    shared = pc.is_in(_joined(one, columns), _joined(other, columns).combine_chunks())
    return one["resource"].filter(pc.invert(shared)).unique()


def _joined(table: pa.Table, columns: list[str]) -> pa.ChunkedArray:
    cells = (table[c].cast(pa.int64()) if c == "valid_from" else table[c] for c in columns)
    texts = (column.cast(pa.string()) for column in cells)
    return pc.binary_join_element_wise(*texts, "\0", null_handling="replace")
