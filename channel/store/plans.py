"""Numbered plans. Each is kept for ever, since staged files name the plan behind them."""

import json
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import pyarrow.parquet as pq

from channel.plan.compiled import from_table, to_table
from channel.plan.model import Plan
from channel.spool.commit import Commit, Identity, identity, observe, working
from channel.spool.home import Home
from channel.store.parquet import FOOTER_KEY, FORMAT, check_format


def current(home: Home) -> Plan:
    """The newest plan. Before the first is built, the defaults, with the number 0."""
    number = observe(home, lambda: home.memory("pbl")).get("plan")
    return numbered(home, number) if number else Plan()


def numbered(home: Home, number: int) -> Plan:
    return read(path_of(home, number))


def read(path: Path) -> Plan:
    return _loaded(path, identity(path.stat()))


def declare(home: Home, counters: Iterable[str]) -> Plan:
    """A new plan, which knows these metrics as counters because a raw file says that they are."""
    with working(home, "pbl"), Commit(home, "pbl") as commit:
        old = current(home)
        declared = tuple(sorted({*old.declared, *counters}))
        publish(commit, replace(old, number=old.number + 1, declared=declared))
        commit.remember(home.memory("pbl") | {"plan": old.number + 1})
        commit.finish()
    return current(home)


def publish(commit: Commit, plan: Plan) -> None:
    table = to_table(plan)
    about = {"format": FORMAT, "table": "plan", "groups": [], "label": {"plan": plan.number}}
    metadata = {**table.schema.metadata, FOOTER_KEY: json.dumps(about)}
    aside, target = commit.aside(), path_of(commit.home, plan.number)
    pq.write_table(table.replace_schema_metadata(metadata), aside, write_page_checksum=True)
    commit.put(commit.borrow(aside), commit.home.trays("pbl").done / target.name)
    commit.put(aside, target)


def path_of(home: Home, number: int) -> Path:
    return home.store / "_plans" / f"plan-{number:06d}.parquet"


@lru_cache(maxsize=16)
def _loaded(path: Path, _: Identity) -> Plan:
    with pq.ParquetFile(path, page_checksum_verification=True) as file:
        table = file.read(use_threads=False)
    check_format(json.loads(table.schema.metadata[FOOTER_KEY.encode()])["format"])
    return from_table(table)
