"""Feed a running channel through kills, a full disk and damaged files, then check every table.

`make soak` runs it. The seed fixes the data and the choice of faults, but not their timing.
"""

import argparse
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import deque
from pathlib import Path

from crashes import checks, damage, feed, small_disk
from crashes.crew import Crew
from crashes.nursery import Nursery
from support.harness import Home
from support.scenario import deliver

from channel.spool import home as spool

SIZES = {"MERGE_FILES": 6}  # so that compaction goes on throughout
NO_DISK = "No tmpfs can be mounted, as this user or in a user namespace: no full disk was tested."
DISK_FULL = re.compile(r"no space left|paus|disk is .*full", re.IGNORECASE)
PATIENCE = 45  # seconds for a fault to be noticed, or a backlog to clear


class Soak:
    def __init__(self, options, nursery, folder):
        self.options = options
        self.rng = random.Random(f"soak {options.seed}")
        self.disk = folder / "disk"
        self.home = Home(self.disk / "home")
        self.scenario = feed.generate(self.rng, options.kills * 2 // 3 + 20, options.subchannels)
        self.reference = self.scenario.configure(self.home)
        self.home.run()
        self.unsent = deque(self.scenario.files)
        self.crew = Crew(nursery, self.home, self.scenario.components, folder, SIZES)
        self.tally, self.problems = self.crew.tally, self.crew.problems
        self.spoiled = []
        self.kills = 0  # those at random moments; staging damage and a full disk takes more
        # Each folder that parcels wait in, with the stage that takes them from it.
        stages = self.crew.names
        self.queues = [(self.home.staging / name / "do", name) for name in stages[3:]]
        self.queues += [(self.home.staging / name / "output", "fte") for name in stages[3:-1]]
        self.queues += [(self.home.staging / "output", "fte")]

    def run(self):
        kills, deadline = self.options.kills, time.monotonic() + self.options.seconds
        faults = [lambda q=queue: self.damage(*q) for queue in self.queues] * (1 + kills // 250)
        faults += [self.fill_disk] * (1 + kills // 250) * os.path.ismount(self.disk)
        self.rng.shuffle(faults)
        spacing, made = kills / (len(faults) + 1), 0
        for name in self.crew.names:
            self.crew.start(name)
        while self.kills < kills or made < len(faults):
            if time.monotonic() > deadline:
                self.problems.append(f"the faults took over {self.options.seconds} s")
                break
            if made < len(faults) and self.kills >= (made + 1) * spacing:
                faults[made]()
                made += 1
            time.sleep(self.rng.uniform(0, 0.2))
            if len(self.unsent) > len(self.scenario.files) * (1 - self.kills / kills):
                self.send()
                if self.rng.random() < 0.3:
                    self.kill_one(["collector", "fte"])
            self.kill_one(self.crew.names)
            if self.rng.random() < 0.03:
                self.kill_daily_loader()
            if self.rng.random() < 0.04:
                self.query()
        self.send(len(self.unsent))
        if not self.until(lambda: not checks.waiting(self.home)):
            self.problems.append("the workers did not clear the backlog")
        # The dldr purges after it has used its parcels. Stopped first, it would leave aged rows.
        if not self.until(lambda: spool.Home(self.home.path).memory("dldr").get("compact")):
            self.problems.append("the dldr did not finish its round")
        self.until(self.crew.can_stop)
        self.crew.stop()
        self.check()

    def send(self, count=1):
        """When the feed has run out, its last file comes again under a new name."""
        for _ in range(count):
            if not self.unsent:
                files = self.scenario.files
                files.append(files[-1]._replace(name=f"{len(files)}-{files[-1].name[-20:]}"))
                self.unsent.append(files[-1])
            deliver(self.unsent.popleft(), self.home, self.reference)

    def until(self, condition, seconds=PATIENCE):
        deadline = time.monotonic() + seconds
        while not (result := condition()) and time.monotonic() < deadline:
            self.crew.revive()
            time.sleep(0.02)
        return result

    def kill_one(self, names):
        """One of these workers that is committing, one that is writing, or any at all."""
        self.crew.revive()
        aim = self.rng.choice([self.crew.committing, self.crew.writing, lambda: names])
        deadline = time.monotonic() + 0.2
        while not (targets := sorted({*aim()} & {*names})) and time.monotonic() < deadline:
            time.sleep(0.002)
        name = self.rng.choice(targets or names)
        time.sleep(self.rng.uniform(0, 0.003))
        self.kills += 1
        self.crew.kill(name)
        self.crew.start(name)

    def kill_daily_loader(self):
        """It works in the gaps between polls, so it is given one."""
        self.until(lambda: "dldr" in self.crew.writing(), seconds=2)
        time.sleep(self.rng.uniform(0, 0.3))
        self.kill_one(["dldr"])

    def query(self):
        self.tally["queries"] += 1
        twice = checks.doubled(checks.tables_in(self.home))
        self.problems += [f"a query saw {key} twice" for key in twice[:3]]

    def damage(self, folder, taker):
        """The stage that takes from the folder is kept down, so that a file is sure to wait."""

        def spoil():
            name = self.until(lambda: damage.spoil_one(self.rng, self.home, folder), seconds=0.5)
            if not name:
                self.nudge(fte_is_down=taker == "fte")
            return name

        self.crew.kill(taker)
        self.home.query("select 1 from files")  # carries out a journal that the kill left
        self.send()
        if name := self.until(spoil):
            self.spoiled.append(name)
        else:
            self.problems.append(f"no file came to {folder} to be damaged")
        self.crew.start(taker)

    def nudge(self, fte_is_down):
        """Keep parcels coming."""
        if all(path.parent.parent.name == "dldr" for path in checks.waiting(self.home)):
            self.send()
        if fte_is_down:
            self.home.run("fte")

    def fill_disk(self):
        """It fills with work under way, and workers are killed and started while it is full."""

        def complaints():
            return sum(len(DISK_FULL.findall(text)) for text in self.crew.said().values())

        before = complaints()
        self.send(2)
        time.sleep(self.rng.uniform(0, 0.1))
        self.crew.kill("collector")
        self.send()
        small_disk.fill(self.disk)
        self.crew.start("collector")
        self.tally["full disks"] += 1
        self.tally["full disks noticed"] += self.until(lambda: complaints() > before)
        for _ in range(4):
            small_disk.fill(self.disk)
            time.sleep(self.rng.uniform(0, 0.2))
            self.kill_one(self.crew.names)
        small_disk.free(self.disk)
        if not self.until(lambda: not self.home.names("do")):
            self.problems.append("intake did not resume when the disk had room again")

    def check(self):
        self.problems += checks.misplaced(self.home, self.scenario.files, self.reference)[:10]
        # Parcels are all used up, so the tables must be right without any further run.
        self.problems += checks.wrong_rows(checks.tables_in(self.home), self.reference.tables())

        said, tally = self.crew.said(), self.tally
        logs = {path.name: path.read_text() for path in self.home.path.glob("logs/*.jsonl")}
        self.problems += [
            f"{name} logged a traceback"
            for name, text in (said | logs).items()
            if "Traceback" in text
        ]
        lines = [line for text in said.values() for line in text.splitlines()]
        reports = "\n".join(line for line in lines if "damaged" in line.lower())
        tally["files damaged"] = len(self.spoiled)
        tally["damaged files noticed"] = sum(name in reports for name in self.spoiled)
        tally["raw files"] = len(self.reference.files)
        for count in ("loaded", "repeated", "replaced"):
            tally[f"readings {count}"] = sum(row[count] for row in self.reference.files)
        least = {
            "kills": self.options.kills,
            "kills in mid-step": self.options.kills // 5,
            "kills with files aside": self.options.kills // 10,
            "kills with a journal": self.options.kills // 20,
            **{f"kills of {name}": self.options.kills // 100 for name in self.crew.names},
            "full disks noticed": tally["full disks"],
            "damaged files noticed": len(self.spoiled),
            "readings repeated": 1,
            "readings replaced": 1,
        }
        self.problems += [
            f"too few {what}: {tally[what]}, and {count} are needed"
            for what, count in least.items()
            if tally[what] < count
        ]


def soak(options):
    folder, began = options.inside, time.monotonic()
    with Nursery() as nursery:
        trial = Soak(options, nursery, folder)
        trial.run()
    for what, count in sorted(trial.tally.items()):
        print(f"{count:8,} {what}")
    if not os.path.ismount(trial.disk):
        print(NO_DISK)
    if trial.problems:
        shutil.copytree(trial.home.path, folder / "home")
        print(*dict.fromkeys(trial.problems), sep="\n")
        print(f"FAILED with seed {options.seed}. The home and the logs are in {folder}")
        return 1
    print(f"Nothing lost or doubled: seed {options.seed}, {time.monotonic() - began:.0f} s.")
    return 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--kills", type=int, default=500)
    parser.add_argument("--subchannels", type=int, default=2)
    parser.add_argument("--seconds", type=int, default=400, help="fail if the faults take longer")
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        return soak(options)

    folder = Path(tempfile.mkdtemp(prefix="channel-soak-"))
    (folder / "disk").mkdir()
    again = [sys.executable, "-m", "crashes.soak", *sys.argv[1:], "--inside", str(folder)]
    status = subprocess.run([*(small_disk.wrapper(folder / "disk") or []), *again]).returncode
    if status == 0:
        shutil.rmtree(folder)
    return status


if __name__ == "__main__":
    sys.exit(main())
