"""A small load, taken one stage at a time, with a copy of the home from before each commit."""

import os
import shutil
import signal
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

from crashes import checks, steps
from support import conf_files
from support.harness import Home, long_csv
from support.raw_files import RawFile
from support.reference import Cell, Reference, Rules
from support.scenario import deliver

COMPACTING = {"MERGE_FILES": 3}  # for the dldr, so that a few loads lead to compaction
START = datetime(2025, 3, 3, 22, tzinfo=UTC)
RESOURCES = ["core-1", "core-2", "edge-1", "edge-2"]
CONF = {
    "channel": {"timezone": "UTC", "subchannels": 2},
    "metric": [{"match": "octets", "kind": "counter"}],
    "group": [{"name": "core", "match": "core-*"}],
    "threshold": [{"name": "hot", "metric": "load", "above": 70}],
}


@dataclass
class Scene:
    """Running `component` in a copy of `home` makes `commit`."""

    home: Home
    component: str
    commit: steps.Commit
    before: dict | None = None  # the tables on either side of the commit
    after: dict | None = None


class Rehearsal:
    def __init__(self, nursery, folder):
        self._nursery = nursery
        self._paths = (folder / str(number) for number in count())
        self._trace = folder / "trace"
        self.files, self.scenes, self.commits = [], {}, []
        self.reference = Reference(Rules(dict(CONF), {}))
        home = Home(next(self._paths))

        conf_files.configure(home, self.reference.rules)
        for hours in ([0, 1], [26, 28]):
            self._deliver(home, _cells(hours))
            self.run(home, "run")

        # A new plan, then late data with a clash, repeats, corrections, and a day that ages others.
        self.reference.rules.conf["retention"] = {"readings": "1d"}
        conf_files.configure(home, self.reference.rules)
        self._deliver(home, _cells([27], 5)[:1] + _cells([27]))
        self._deliver(home, _cells([26]) + _cells([1, 28], 3))
        self._deliver(home, _cells([29, 51]))
        self.reference.purge()
        self.tables = self.reference.tables()
        for component in ("pbl", "collector", "fte", "cme.1", "cme.2", "fte", "ldr", "fte", "dldr"):
            self._play(home, component)

    def copy(self, home):
        """Linked, because a journal knows a raw file by its inode. Locks must not be shared."""

        def link(source, target):
            changes = "/staging/.work/" in source and ".aside/" not in source
            (shutil.copy2 if changes else os.link)(source, target)

        return Home(shutil.copytree(home.path, next(self._paths), copy_function=link))

    def run(self, home, *arguments, stop=None):
        """Run a command to its end, or to a stop that it must reach. Gives the calls it made."""
        log = Path(f"{home.path}.log")
        sizes = COMPACTING if "dldr" in arguments else None
        pid = self._nursery.start(
            home.path, arguments, log, sizes, trace=str(self._trace), stop=stop
        )
        status = self._nursery.wait(pid)
        if stop:
            assert status == -signal.SIGKILL, f"{stop} was never reached\n{log.read_text()}"
        else:
            assert status in (0, 3), log.read_text()
        return steps.read(self._trace)

    def crashed(self, scene, stop):
        """A home in which the scene's process was killed."""
        home = self.copy(scene.home)
        made = {
            call.number: call.operation
            for call in self.run(home, "run", scene.component, stop=stop)
        }
        due = [call for call in scene.commit.calls if call.number < stop[1] + (stop[0] == "after")]
        assert [made[call.number] for call in due] == [call.operation for call in due], (
            "the process went another way than in rehearsal"
        )
        return home

    def sides(self, scene):
        """The tables just before the scene's commit, and just after it."""
        if scene.before is None:
            stops = ["before", scene.commit.calls[0].number], scene.commit.stop_after("cleared")
            scene.before, scene.after = (checks.tables_in(self.crashed(scene, s)) for s in stops)
        return scene.before, scene.after

    def _deliver(self, home, cells):
        rows = (f"{cell.timestamp.isoformat()},{','.join(map(str, cell[1:]))}" for cell in cells)
        self.files.append(RawFile(f"{len(self.files)}.csv", long_csv(*rows).encode(), cells))
        deliver(self.files[-1], home, self.reference)

    def _play(self, home, component):
        before = self.copy(home)
        for commit in steps.commits(self.run(home, "run", component)):
            self.commits.append(commit)
            name = component.partition(".")[0]
            if name == "dldr" and not commit.steps["retired"]:
                if not commit.steps["removed"]:
                    continue
                name = "purge" if commit.rows_dropped() else "compaction"
            self.scenes.setdefault(name, Scene(before, component, commit))


def _cells(hours, extra=0):
    return [
        Cell(START + timedelta(hours=hour), resource, metric, value + extra)
        for hour in hours
        for n, resource in enumerate(RESOURCES)
        for metric, value in [("load", 50 + (hour + n) % 4 * 15), ("octets", hour * hour * (n + 1))]
    ]
