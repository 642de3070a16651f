"""Read `conf/` into a plan. A mistake is reported with its file, its key and its fix."""

import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import xxhash

from channel.errors import ConfigError
from channel.plan import formulas, reports, sites, thresholds
from channel.plan.model import Plan
from channel.plan.rules import Rules
from channel.plan.sections import RULES, SETTINGS
from channel.plan.values import BadValueError, Check, did_you_mean, shown

SETTINGS_FILE = "channel.toml"
INVENTORY_FILE = "inventory.csv"

_HEADINGS = {name: f"[{name}]" for name in SETTINGS} | {name: f"[[{name}]]" for name in RULES}


def load(conf_dir: Path) -> Plan:
    """The plan that a folder describes, with the number 0. Both files are optional."""
    plan = read_settings(conf_dir / SETTINGS_FILE)
    path = conf_dir / INVENTORY_FILE
    if content := _text(path):
        from channel.plan import inventory  # its imports are slow, and many homes have none

        numeric = formulas.numeric_properties(plan)
        return replace(plan, inventory=inventory.parse(content, plan.timezone, str(path), numeric))
    return plan


def fingerprint(conf_dir: Path) -> str:
    """A hash that changes whenever the bytes of the configuration do."""
    files = (_bytes(conf_dir / name) for name in (SETTINGS_FILE, INVENTORY_FILE))
    return xxhash.xxh3_128_hexdigest(b"".join(map(xxhash.xxh3_128_digest, files)))


def _bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        if path.is_symlink():
            raise ConfigError(f"{path} is a link to nothing. Mend or remove it.") from None
        return b""
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}.") from None


def _text(path: Path) -> str:
    try:
        return _bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ConfigError(f"{path}: line {line} is not UTF-8. Save the file as UTF-8.") from None


def read_settings(path: Path) -> Plan:
    try:
        document = tomllib.loads(_text(path))
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(
            f"{path} is not valid TOML: {error}. A line is a [table], a [[table]] or "
            "key = value, with text in quotes."
        ) from None
    fields: dict[str, Any] = {}
    for name, content in document.items():
        if name in SETTINGS and isinstance(content, dict):
            settings = SETTINGS[name]
            for key, advice in settings.refused.items():
                if key in content:
                    raise ConfigError(f"{path}: [{name}]: {advice}")
            fields |= settings.fields(_checked(content, settings.keys, f"{path}: [{name}]"))
        elif name in RULES and _is_entries(content):
            fields[RULES[name].field] = _rules(content, RULES[name], f"{path}: [[{name}]]")
        else:
            raise ConfigError(f"{path}: {_stray(name, content)}")
    return _linked(Plan(**fields), path)


def _linked(plan: Plan, path: Path) -> Plan:
    """Check what entries say about each other, and put the formulas in order."""

    def place(table: str, number: int, rule: object, key: str) -> str:
        return f"{path}: [[{table}]] {RULES[table].place(number, vars(rule))}, key {shown(key)}"

    for number, threshold in enumerate(plan.thresholds, 1):
        with _at(place("threshold", number, threshold, "group")):
            thresholds.check_group(threshold, plan.groups)
    for number, formula in enumerate(plan.formulas, 1):
        with _at(place("formula", number, formula, "expr")):
            formulas.check_hyphens(formula, plan)
    for number, canister in enumerate(plan.canisters, 1):
        with _at(place("canister", number, canister, "preaggregator")):
            sites.check_owner(canister, plan)
        with _at(place("canister", number, canister, "path")):
            sites.check_place(canister, plan.canisters[: number - 1], path.parent.parent)
    # Canisters and topics share staging/do and the names collector.NAME.
    for tables in (("canister", "kafka"), ("preaggregator",), ("database",), ("report",)):
        named: list[tuple[str, str]] = []
        for table in tables:
            for number, entry in enumerate(getattr(plan, RULES[table].field), 1):
                with _at(place(table, number, entry, "name")):
                    sites.check_distinct(entry.name, named)
                named.append((table, entry.name))
    with _at(f"{path}: [smtp]"):
        reports.check_smtp(plan)
    with _at(f"{path}: [[formula]]"):
        return replace(plan, formulas=formulas.in_order(plan.formulas))


@contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except BadValueError as error:
        raise ConfigError(f"{place}: {error}") from None


def _is_entries(content: object) -> bool:
    return isinstance(content, list) and all(isinstance(entry, dict) for entry in content)


def _stray(name: str, content: object) -> str:
    """Why something cannot stand at the top level of the file."""
    if not isinstance(content, dict) and not _is_entries(content):
        return f"the key {shown(name)} stands above every table.{_belongs(name) or _tables()}"
    if name in RULES:
        return f"write [[{name}]] with double brackets, since there can be several."
    if name in SETTINGS:
        return f"write [{name}] with single brackets, since there is only one."
    return f"unknown table {shown(name)}.{did_you_mean(name, _HEADINGS)}{_tables()}"


def _tables() -> str:
    return f" The tables are {', '.join(_HEADINGS.values())}."


def _belongs(key: str) -> str:
    owners = [name for name, settings in SETTINGS.items() if key in settings.keys]
    owners += [name for name, rules in RULES.items() if key in rules.keys]
    return f" It belongs under {' or '.join(_HEADINGS[name] for name in owners)}." if owners else ""


def _checked(entry: dict[str, Any], keys: Mapping[str, Check], place: str) -> dict[str, Any]:
    checked = {}
    for key, value in entry.items():
        if key not in keys:
            hint = did_you_mean(key, keys) or _belongs(key)
            raise ConfigError(
                f"{place}: unknown key {shown(key)}.{hint} The keys here are {', '.join(keys)}."
            )
        with _at(f"{place}, key {shown(key)}"):
            checked[key] = keys[key](value)
    return checked


def _rules(entries: list[dict[str, Any]], rules: Rules, heading: str) -> tuple[Any, ...]:
    built = []
    numbers: dict[str, int] = {}
    for number, entry in enumerate(entries, 1):
        place = f"{heading} {rules.place(number, entry)}"
        checked = _checked(entry, rules.keys, place)
        for key, example in rules.required.items():
            if key not in checked:
                raise ConfigError(
                    f"{place}: `{key}` is missing. Add a line such as {key} = {shown(example)}."
                )
        rule = rules.model(**{rules.field_of(key): value for key, value in checked.items()})
        with _at(place):
            rules.check_keys(checked)
            rules.check(rule)
        name = rules.name_of(vars(rule))
        if numbers.setdefault(name, number) != number:
            raise ConfigError(
                f"{place}: number {numbers[name]} has {name} too. Change or remove one of them."
            )
        built.append(rule)
    return tuple(built)
