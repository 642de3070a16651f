"""Each stage as its own watching process, to be killed and started again."""

import os
import signal
import time
from collections import Counter
from pathlib import Path

# A memory file system syncs in no time. With a disk's delay, a kill can land inside a commit.
SYNC_SECONDS = 0.001


class Crew:
    def __init__(self, nursery, home, names, logs, sizes):
        self._nursery, self._home, self._logs, self._sizes = nursery, home, logs, sizes
        self._work = home.staging / ".work"
        self.names = names
        self.pids = {}
        self.tally = Counter()
        self.problems = []

    def start(self, name):
        arguments, log = ["run", "--watch", name], self._logs / f"{name}.log"
        self.pids[name] = self._nursery.start(
            self._home.path, arguments, log, self._sizes, sync_seconds=SYNC_SECONDS
        )

    def revive(self):
        """No fault here should make a worker give up."""
        for name, pid in list(self.pids.items()):
            if (status := self._nursery.poll(pid)) is not None:
                self.problems.append(f"{name} exited by itself, with status {status}")
                self.start(name)

    def holders(self, lock):
        """The workers that hold a lock file for writing, as the kernel lists them."""
        try:
            status = (self._work / lock).stat()
        except FileNotFoundError:
            return []
        file = f"{os.major(status.st_dev):02x}:{os.minor(status.st_dev):02x}:{status.st_ino}"
        locks = [line.split()[1:6] for line in Path("/proc/locks").read_text().splitlines()]
        return [
            name
            for name, pid in self.pids.items()
            if ["FLOCK", "ADVISORY", "WRITE", str(pid), file] in locks
        ]

    def committing(self):
        return self.holders("commit.lock") if (self._work / "journal.json").exists() else []

    def writing(self):
        return [name for name in self.pids if self._has_files_aside(name)]

    def kill(self, name):
        """The worker is frozen first, so that what it was doing can be counted."""
        pid = self.pids[name]
        os.kill(pid, signal.SIGSTOP)
        while _state(pid) not in "TZ":
            time.sleep(0.0005)
        in_step = name in self.holders(f"{name}.lock")
        aside, journal = in_step and self._has_files_aside(name), name in self.committing()
        os.kill(pid, signal.SIGKILL)
        if (status := self._nursery.wait(self.pids.pop(name))) != -signal.SIGKILL:
            self.problems.append(f"{name} exited by itself, with status {status}")
            return
        self.tally["kills"] += 1
        self.tally[f"kills of {name}"] += 1
        self.tally["kills in mid-step"] += in_step
        self.tally["kills with files aside"] += aside
        self.tally["kills with a journal"] += journal

    def can_stop(self):
        """A worker that has only just started has no handler for SIGTERM yet."""
        return all(map(_catches_sigterm, self.pids.values()))

    def stop(self):
        for pid in self.pids.values():
            os.kill(pid, signal.SIGTERM)
        for name in list(self.pids):
            if status := self._nursery.wait(self.pids.pop(name)):
                self.problems.append(f"{name} answered SIGTERM with status {status}")

    def said(self):
        """Everything that the workers have logged."""
        return {name: (self._logs / f"{name}.log").read_text() for name in self.names}

    def _has_files_aside(self, name):
        return any(files for _, _, files in os.walk(self._work / f"{name}.aside"))


def _catches_sigterm(pid):
    mask = Path(f"/proc/{pid}/status").read_text().partition("SigCgt:")[2].split()[0]
    return bool(int(mask, 16) >> (signal.SIGTERM - 1) & 1)


def _state(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
