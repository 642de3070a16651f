"""Time `channel run --watch`: a burst of tiny files, one poll's latency, and memory over time.

A latency runs from a poll's rename into staging/do until the loader's commit for it can be seen,
and a query then checks the tables. The day's first poll is timed on --runs successive days, and
the day's last polls on the final one, after the rest of that day is loaded. Every earlier day has
--earlier-polls polls, spread evenly: 2 by default, which is cheap, and 288 for full days.

Needs Linux and the `bench` dependency group. Exits with 1 if a target is missed.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl
from race import in_fresh_folder, timed, verdict
from workload import METRICS, START, write

from channel.spool.commit import observe
from channel.spool.home import Home

POLLS_A_DAY = 288
MAX_BURST_SECONDS = 10
MAX_LATENCY = 1.0
MAX_DAILY_LAG = 60
MAX_GROWTH = 1.15
DEADLINE = 600  # seconds


class Bench:
    def __init__(self, options: argparse.Namespace, root: Path) -> None:
        self.channel, self.root, self.home = options.channel, root / "home", Home(root / "home")
        write(self.root, options.series // len(METRICS), hours=0, messy=False, seed=1)
        self.do = self.root / "staging/do"
        self.do.mkdir(parents=True)
        names = pl.read_csv(self.root / "conf/inventory.csv")["resource"].to_numpy()
        self.keys = pl.DataFrame(
            {"resource": np.repeat(names, len(METRICS)), "metric": np.tile(METRICS, len(names))}
        )
        self.rng = np.random.default_rng(1)
        self.speed = self.rng.integers(10**6, 10**9, (len(names), 2))
        self.load = self.rng.uniform(5, 70, len(names))

    def prepare(self, poll: int) -> Path:
        """Write a poll aside. The first resource breaks the threshold in each, with a new peak."""
        count = len(self.load)
        octets = self.speed * poll + self.rng.integers(0, self.speed // 2)
        utilization = np.clip(self.load + self.rng.normal(0, 10, count), 0, 100).round(2)
        utilization[0] = 1000 + poll
        rest = self.rng.lognormal(2.5, 0.5, count).round(3), self.rng.poisson(0.1, count)
        values = pl.Series(np.column_stack([octets, utilization, *rest]).ravel())
        path = self.root / f"polls/poll-{poll:06d}.csv"
        self.keys.select(
            timestamp=pl.lit(f"{instant(poll)}Z"),
            resource="resource",
            metric="metric",
            value=values.cast(pl.String).str.strip_suffix(".0"),
        ).write_csv(path)
        return path

    def preload(self, polls: Iterable[int]) -> None:
        """With plain runs, a day at a time, so that the raw files never fill the disk."""
        for count, poll in enumerate(polls, 1):
            path = self.prepare(poll)
            path.rename(self.do / path.name)
            if count % POLLS_A_DAY == 0:
                self._drain()
        self._drain()

    def _drain(self) -> None:
        timed([self.channel, "run"], self.root)
        for path in self.root.glob("staging/done/*.csv"):
            path.unlink()

    @contextmanager
    def watching(self) -> Iterator[subprocess.Popen]:
        command = [self.channel, "run", "--watch"]
        with subprocess.Popen(command, cwd=self.root, stderr=subprocess.DEVNULL) as process:
            try:
                time.sleep(2)
                yield process
            finally:
                process.terminate()

    def waiting(self, stages: Iterable[str]) -> bool:
        """Whether any file is on its way through these stages, as seen between commits."""
        trays = {name: self.home.trays(name) for name in stages}
        folders = [tray.do for tray in trays.values()]
        folders += [tray.output for name, tray in trays.items() if name != "ldr" or "dldr" in trays]
        return observe(self.home, lambda: any(f.is_dir() and os.listdir(f) for f in folders))

    def await_hourly(self) -> float:
        return wait_until(lambda: not self.waiting(["collector", "cme.1", "ldr"]))

    def await_daily(self) -> float:
        return wait_until(lambda: not self.waiting(["ldr", "dldr"]))

    def deliver(self, poll: int) -> float:
        """The seconds until a poll is in the hourly tables."""
        path = self.prepare(poll)
        path.rename(self.do / path.name)
        return self.await_hourly()

    def check(self, poll: int) -> None:
        for sql in (
            "select max(peak) as n from violations",
            f"select max(max) as n from resource_hourly where metric = 'utilization' "
            f"and hour = timestamptz '{instant(poll - poll % 12)}Z'",
        ):
            if (found := self.value(sql)) != 1000 + poll:
                sys.exit(f"{sql} gave {found}, not {1000 + poll}")

    def value(self, sql: str) -> float:
        command = [self.channel, "query", sql, "--format", "json"]
        return json.loads(subprocess.check_output(command, cwd=self.root))[0]["n"]


def instant(poll: int) -> np.datetime64:
    return (START + np.timedelta64(300 * poll, "s")).astype("datetime64[s]")


def wait_until(condition: Callable[[], bool]) -> float:
    start = time.perf_counter()
    while not condition():
        if time.perf_counter() - start > DEADLINE:
            sys.exit(f"The channel did not finish in {DEADLINE} s")
        time.sleep(0.01)
    return time.perf_counter() - start


def burst(options: argparse.Namespace, bench: Bench) -> list[bool]:
    with bench.watching():
        start = time.perf_counter()
        for n in range(options.files):
            row = f"{instant(n // 100)}Z,r{n % 100},load,{n}"
            (bench.do / f"{n}.csv").write_text(f"timestamp,resource,metric,value\n{row}\n")
        bench.await_hourly()
        seconds = time.perf_counter() - start
    count = bench.value("select sum(count) as n from resource_hourly")
    text = f"{seconds:.2f} s from the first write for {options.files:,} one-row files"
    return [
        verdict(count == options.files, f"{count} readings loaded"),
        verdict(seconds < MAX_BURST_SECONDS, f"{text}; wanted under {MAX_BURST_SECONDS}"),
    ]


def latency(options: argparse.Namespace, bench: Bench, days: int) -> list[bool]:
    def earlier(day: int) -> list[int]:
        """The day's polls, ending with its last."""
        step = POLLS_A_DAY / options.earlier_polls
        ends = (round(step * n) - 1 for n in range(1, options.earlier_polls + 1))
        return [day * POLLS_A_DAY + end for end in ends]

    lags = []

    def lap(poll: int, daily: bool = False) -> float:
        seconds = bench.deliver(poll)
        if daily:
            lags.append(seconds + bench.await_daily())
        bench.check(poll)
        time.sleep(1)
        return seconds

    # The last poll of each stretch is loaded under watch, untimed, as in a long-running process.
    firsts, stored = [], [poll for day in range(days) for poll in earlier(day)]
    for day in range(days, days + options.runs):
        bench.preload(stored[:-1])
        with bench.watching():
            lap(stored[-1])
            firsts.append(lap(day * POLLS_A_DAY))
        stored = [poll for poll in earlier(day) if poll % POLLS_A_DAY]
    end = (day + 1) * POLLS_A_DAY
    bench.preload(range(day * POLLS_A_DAY + 1, end - options.runs - 1))
    with bench.watching():
        lasts = [lap(poll, poll == end - 1) for poll in range(end - options.runs - 1, end)][1:]

    verdicts = []
    for name, laps in (("first", firsts), ("last", lasts)):
        median = statistics.median(laps)
        text = f"{median:.2f} s ({min(laps):.2f}-{max(laps):.2f}) for the day's {name} poll"
        verdicts.append(verdict(median < MAX_LATENCY, f"{text}; days stored: {days}"))
    return [*verdicts, verdict(max(lags) < MAX_DAILY_LAG, f"{max(lags):.1f} s at most for days")]


def memory(options: argparse.Namespace, bench: Bench) -> list[bool]:
    sizes = []
    with bench.watching() as process:
        for poll in range(options.polls):
            bench.deliver(poll)
            pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
            sizes.append(pages * os.sysconf("SC_PAGE_SIZE") / 2**20)
            (bench.root / f"staging/done/poll-{poll:06d}.csv").unlink()
    bench.check(options.polls - 1)
    tenths = [f"{np.median(part):.0f}" for part in np.array_split(sizes, 10)]
    print(f"{'':7}MiB resident, by tenth of the polls: {' '.join(tenths)}; peak {max(sizes):.0f}")
    # The work grows through a day, so the first third is spent in reaching the working size.
    _, middle, last = (np.median(part) for part in np.array_split(sizes, 3))
    text = f"{last:.0f} MiB in the last third of {options.polls:,} polls, {middle:.0f} before"
    return [verdict(last < MAX_GROWTH * middle, text)]


def main() -> bool:
    parts = ["burst", "latency", "memory"]
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=parts, default=parts)
    add("--files", type=int, default=10_000, help="in the burst")
    add("--series", type=int, default=100_000, help="in a poll")
    add("--days", type=int, nargs="+", default=[1, 30], help="stored before the first timed poll")
    add("--earlier-polls", type=int, default=2, help="on each earlier day; 288 is a full day")
    add("--runs", type=int, default=3, help="timed polls of each kind")
    add("--polls", type=int, default=1000, help="over which memory is measured")
    add("--scratch", type=Path, help="a folder to work in (default: a temporary one)")
    add("--channel", type=os.path.abspath, default=Path(sys.executable).with_name("channel"))
    options = parser.parse_args()
    os.environ.pop("CHANNEL_HOME", None)
    sys.stdout.reconfigure(line_buffering=True)

    def measure(job: Callable[..., list[bool]], *more: int) -> list[bool]:
        scratch = (options.scratch or Path(tempfile.gettempdir())).resolve()
        return in_fresh_folder(lambda root: job(options, Bench(options, root), *more), scratch)

    verdicts = measure(burst) if "burst" in options.only else []
    for days in options.days if "latency" in options.only else []:
        verdicts += measure(latency, days)
    return all(verdicts + (measure(memory) if "memory" in options.only else []))


if __name__ == "__main__":
    sys.exit(not main())
