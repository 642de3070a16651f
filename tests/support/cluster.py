"""A Dask scheduler and one-thread workers, each a process on loopback."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

# As docs/cluster.md advises.
SETTINGS = {
    "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
    "DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL": "500ms",
}


class Cluster:
    def __init__(self, folder):
        self.folder, self.workers = folder, []
        self.start_scheduler(port="0")

    def start_scheduler(self, port):
        about = self.folder / "scheduler.json"
        about.unlink(missing_ok=True)
        self.scheduler = self._start("scheduler", "--port", port, "--scheduler-file", about)
        deadline = time.monotonic() + 60
        while not (about.exists() and about.read_text().endswith("}")):
            assert time.monotonic() < deadline, "the scheduler did not start"
            time.sleep(0.05)
        self.address = json.loads(about.read_text())["address"]

    def add_worker(self):
        from distributed import Client

        options = [
            "--nthreads",
            "1",
            "--no-nanny",
            "--memory-limit",
            "0",
            "--preload",
            "channel.cluster.stages",
            "--preload",
            Path(__file__).with_name("worker_trap.py"),
        ]
        self.workers.append(self._start("worker", self.address, *options))
        with Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(sum(w.poll() is None for w in self.workers), timeout=60)

    def worker_with_open(self, path):
        for worker in self.workers:
            with suppress(OSError):
                handles = Path(f"/proc/{worker.pid}/fd").iterdir()
                if any(os.readlink(handle) == str(path) for handle in handles):
                    return worker
        return None

    def tasks_done(self):
        """How many tasks the living workers have finished."""
        from distributed import Client

        with Client(self.address, set_as_default=False) as client:
            return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    @contextmanager
    def paused(self):
        processes = self.scheduler, *self.workers
        for process in processes:
            process.send_signal(signal.SIGSTOP)
        yield
        for process in processes:
            process.send_signal(signal.SIGCONT)

    @contextmanager
    def losing_a_worker_in(self, function):
        """Meanwhile, one worker must die: the first to write a file inside this function."""
        trap = self.folder / f"trap-{function}"
        sprung = trap.with_suffix(".sprung")
        trap.touch()
        try:
            yield
        finally:
            trap.unlink(missing_ok=True)
        assert sprung.exists(), f"no worker wrote a file in {function}"
        [victim] = [worker for worker in self.workers if worker.pid == int(sprung.read_text())]
        sprung.unlink()
        assert victim.wait(60) == -signal.SIGKILL

    def _start(self, role, *options):
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *options, *local]
        return subprocess.Popen(
            command, cwd=self.folder, env=os.environ | SETTINGS, stderr=subprocess.DEVNULL
        )


@contextmanager
def dask_cluster(folder, workers):
    cluster = Cluster(folder)
    try:
        for _ in range(workers):
            cluster.add_worker()
        yield cluster
    finally:
        for process in (*cluster.workers, cluster.scheduler):
            process.kill()
            process.wait()
