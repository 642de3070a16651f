"""Read a process's recorded file-system calls as commits, and those as the documented steps."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

STEPS = ("written", "synced", "journalled", "put", "put synced", "removed", "retired", "cleared")


class Call(NamedTuple):
    number: int
    operation: str
    path: Path
    target: Path | None = None


@dataclass
class Commit:
    calls: list
    steps: dict  # each step's calls

    def stop_after(self, step):
        """The last moment before the next step begins."""
        later = [call for name in STEPS[STEPS.index(step) + 1 :] for call in self.steps[name]]
        return ["before", later[0].number] if later else ["after", self.calls[-1].number]

    def stop_within(self, step):
        """With some of a step's calls made, and some not."""
        calls = self.steps[step]
        assert len(calls) > 1, f"the step {step!r} has no middle: {calls}"
        return ["after", calls[len(calls) // 2 - 1].number]

    def rows_dropped(self):
        """By how many rows the store shrinks, going by its tiles' names."""

        def rows(paths):
            return sum(int(path.name.split("_")[2]) for path in paths if path.suffix == ".parquet")

        old = rows(call.path for call in self.steps["removed"])
        return old - rows(call.target for call in self.steps["put"])


def read(trace):
    lines = map(json.loads, trace.read_text().splitlines())
    return [Call(n, operation, *map(Path, paths)) for n, (operation, *paths) in enumerate(lines)]


def is_aside(path):
    return any(part.endswith(".aside") for part in path.parts)


def is_journal(path):
    return path is not None and path.name == "journal.json"


def commits(calls, recovering=False):
    """The finished commits. A process that is recovering starts with one already journalled."""
    found, commit, journalled = [], _empty(), recovering
    for call in calls:
        journalled |= is_journal(call.target)
        commit.calls.append(call)
        if step := _step(call, commit, journalled):
            commit.steps[step].append(call)
        if call.operation == "unlink" and is_journal(call.path):
            found.append(commit)
            commit, journalled = _empty(), False
    return found


def _empty():
    return Commit([], {step: [] for step in STEPS})


def _step(call, commit, journalled):
    """None for the making of folders and the clearing of what is aside."""
    previous = commit.calls[-2] if len(commit.calls) > 1 else call
    if call.operation == "mkdir" or (call.operation == "sync" and previous.operation == "mkdir"):
        return None
    if not journalled:
        step = {"write": "written", "sync": "synced"}.get(call.operation)
        return step if is_aside(call.path) else None
    if is_journal(call.target) or (call.operation == "sync" and is_journal(previous.target)):
        return "journalled"
    if call.operation == "rename":
        return "put" if is_aside(call.path) else "retired"
    if call.operation == "unlink":
        return "cleared" if is_journal(call.path) else "removed"
    return "cleared" if commit.steps["removed"] or commit.steps["retired"] else "put synced"
