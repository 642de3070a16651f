"""Helpers for tests of a channel that stays running."""

import json
import time
from contextlib import contextmanager

from support.harness import finish

DEADLINE = 60  # seconds; only a fault takes this long


def until(condition):
    deadline = time.monotonic() + DEADLINE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return result


def report(home, status=None):
    return json.loads(home.channel("status", "--json", status=status).stdout)


def component(home, name):
    return next((row for row in report(home)["components"] if row["component"] == name), {})


def pids(home):
    return {row["component"]: row["pid"] for row in report(home)["components"] if row["pid"]}


def logged(home, name, event):
    path = home.path / "logs" / f"{name}.jsonl"
    lines = path.read_text().splitlines() if path.exists() else []
    return [entry for entry in map(json.loads, lines) if entry["event"] == event]


def loaded(home, count, total, table="resource_hourly"):
    until(lambda: home.query(f"select sum(count), sum(sum) from {table}") == [(count, total)])


@contextmanager
def staying(home, *arguments):
    """A command that has its collector up, and must exit with 0 on SIGTERM."""
    process = home.start(*arguments)
    try:
        until(lambda: "collector" in pids(home))
        yield process
    finally:
        process.terminate()
        finish(process)
