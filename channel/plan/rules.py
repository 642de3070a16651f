"""The two shapes of table in `channel.toml`, and how their keys reach the plan."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from channel.plan.model import Plan
from channel.plan.values import Check, shown


@dataclass(frozen=True)
class Settings:
    """A `[table]`. Each key sets the plan's field of that name, or the one in `renamed`."""

    keys: Mapping[str, Check]
    renamed: Mapping[str, str] = field(default_factory=dict)
    gathered: str | None = None  # instead, this one field holds them all as (key, value) pairs
    refused: Mapping[str, str] = field(default_factory=dict)  # likely keys, and what to do instead

    def field_of(self, key: str) -> str:
        return self.gathered or self.renamed.get(key, key)

    def fields(self, entry: Mapping[str, Any]) -> dict[str, Any]:
        """The plan's fields that these checked keys set."""
        if self.gathered:
            return {self.gathered: tuple(sorted(entry.items()))}
        return {self.field_of(key): value for key, value in entry.items()}

    def value(self, plan: Plan, key: str) -> object:
        held = getattr(plan, self.field_of(key))
        return dict(held).get(key) if self.gathered else held


@dataclass(frozen=True)
class Rules:
    """A `[[table]]`. Each entry becomes a `model` in the plan's `field`."""

    field: str
    model: Callable[..., Any]
    keys: Mapping[str, Check]
    named_by: tuple[str, ...]  # the first of these keys that is set tells entries apart
    required: Mapping[str, str]  # each with a value to suggest
    check: Callable[[Any], None] = lambda rule: None  # for keys that depend on each other
    # The same, given the keys as written, for where a default differs from leaving a key out.
    check_keys: Callable[[Mapping[str, Any]], None] = lambda entry: None
    renamed: tuple[tuple[str, str], ...] = ()  # keys whose field has another name
    ordered: bool = True  # whether the plan keeps the file's order

    def field_of(self, key: str) -> str:
        return dict(self.renamed).get(key, key)

    def name_of(self, entry: Mapping[str, Any]) -> str:
        """How messages refer to an entry, such as `name = "hot"`."""
        key = next((key for key in self.named_by if entry.get(key)), None)
        return f"{key} = {shown(entry[key])}" if key else ""

    def place(self, number: int, entry: Mapping[str, Any]) -> str:
        name = self.name_of(entry)
        return f"number {number}" + (f" ({name})" if name else "")
