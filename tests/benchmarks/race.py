"""Time `channel run` beside its peers on one workload, as whole processes, in turn.

Also reports peak memory and start-up times. Needs the `bench` dependency group. Exits with 1 if
the totals disagree or a target is missed.
"""

import argparse
import math
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import duckdb
from peers import ENGINES

HERE = Path(__file__).resolve().parent
TABLES = ["resource_hourly", "resource_daily", "group_hourly", "group_daily"]
TOTALS = "select count(*), sum(count), sum(sum), sum(min), sum(max) from {}"
MAX_MIB = 1024
MAX_HELP_SECONDS = 0.15
MAX_SMALL_RUN_SECONDS = 1.0
START_UP_RUNS = 7


class Cost(NamedTuple):
    seconds: float
    mib: float  # the peak of the largest process


class Lap(NamedTuple):
    cost: Cost
    totals: list[float]


def timed(command: list, folder: Path) -> Cost:
    os.sync()
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            words = " ".join(map(str, command))
            sys.exit(f"{log.read()}{words} failed with status {process.returncode}")
    return Cost(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


def run_peer(engine: str, work: Path, out: Path) -> Lap:
    cost = timed([sys.executable, HERE / "peers.py", engine, work, out], out)
    rows = [duckdb.sql(TOTALS.format(f"'{out}/{t}.parquet'")).fetchall()[0] for t in TABLES]
    return Lap(cost, [float(total) for row in rows for total in row])


def run_channel(channel: Path, work: Path, home: Path) -> Lap:
    shutil.copytree(work / "conf", home / "conf")
    shutil.copytree(work / "polls", home / "staging/do")
    cost = timed([channel, "run"], home)
    totals = []
    for table in TABLES:
        query = [channel, "query", TOTALS.format(table), "--format", "csv"]
        row = subprocess.check_output(query, cwd=home, text=True).splitlines()[1]
        totals += [float(total.strip('"') or "nan") for total in row.split(",")]
    return Lap(cost, totals)


def run_small_file(channel: Path, home: Path) -> Cost:
    rows = (f"2026-03-02T10:{n:02d}:00Z,r1,load,{n}\n" for n in range(60))
    path = home / "staging/do/small.csv"
    path.parent.mkdir(parents=True)
    path.write_text("timestamp,resource,metric,value\n" + "".join(rows))
    return timed([channel, "run"], home)


def in_fresh_folder(job, scratch: Path):
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        return job(Path(folder))


def report(name: str, costs: list[Cost]) -> Cost:
    """Print a line of figures, and return the median time with the highest peak."""
    seconds, peaks = zip(*costs, strict=True)
    cost = Cost(statistics.median(seconds), max(peaks))
    spread = f"{min(seconds):.2f}-{max(seconds):.2f}"
    print(f"{name:11} {cost.seconds:6.2f} s ({spread}) {cost.mib:6.0f} MiB")
    return cost


def verdict(met: bool, text: str) -> bool:
    print(f"{'ok' if met else 'MISSED':7}{text}")
    return met


def totals_agree(laps: dict[str, list[Lap]]) -> bool:
    first = next(iter(laps))
    expected = laps[first][0].totals
    for name, rounds in laps.items():
        for lap in rounds:
            if not all(map(partial(math.isclose, rel_tol=1e-9), lap.totals, expected)):
                return verdict(False, f"{name} has totals {lap.totals}; {first} has {expected}")
    return verdict(True, "the totals agree")


def race(work: Path, scratch: Path, options: argparse.Namespace) -> list[bool]:
    jobs = {peer: partial(run_peer, peer, work) for peer in options.peers}
    jobs["channel"] = partial(run_channel, options.channel, work)
    laps: dict[str, list[Lap]] = {name: [] for name in jobs}
    for _ in range(options.runs):
        for name, job in jobs.items():
            laps[name].append(in_fresh_folder(job, scratch))

    costs = {name: report(name, [lap.cost for lap in rounds]) for name, rounds in laps.items()}
    ours = costs.pop("channel")
    fastest = min(costs, key=costs.__getitem__)
    lead = costs[fastest].seconds / ours.seconds
    return [
        totals_agree(laps),
        verdict(lead >= options.lead, f"{lead:.2f}x as fast as {fastest}; wanted {options.lead}x"),
        verdict(ours.mib < MAX_MIB, f"{ours.mib:.0f} MiB at peak; wanted under {MAX_MIB}"),
    ]


def start_up(channel: Path, scratch: Path) -> list[bool]:
    verdicts = []
    for name, job, limit in [
        ("channel --help", partial(timed, [channel, "--help"]), MAX_HELP_SECONDS),
        ("a run on one small file", partial(run_small_file, channel), MAX_SMALL_RUN_SECONDS),
    ]:
        costs = [in_fresh_folder(job, scratch) for _ in range(START_UP_RUNS)]
        seconds = statistics.median(cost.seconds for cost in costs)
        verdicts.append(
            verdict(seconds < limit, f"{seconds:.3f} s for {name}; wanted under {limit}")
        )
    return verdicts


def common_options(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "work",
        nargs="?",
        type=Path,
        help="a folder that workload.py wrote (default: its default day, in a temporary folder)",
    )
    parser.add_argument(
        "--channel",
        type=lambda path: Path(path).absolute(),
        default=Path(sys.executable).with_name("channel"),
        help="the channel command's path (default: the one beside this Python)",
    )
    parser.add_argument("--runs", type=int, default=3, help="laps for each runner")
    return parser


@contextmanager
def workload(given: Path | None) -> Iterator[tuple[Path, Path]]:
    """The workload's folder, and a scratch folder on the same disk."""
    os.environ.pop("CHANNEL_HOME", None)
    with tempfile.TemporaryDirectory(prefix="channel-race-", dir=given) as folder:
        scratch = Path(folder).resolve()
        work = (given or scratch / "day").resolve()
        if not given:
            print("Generating the default day", file=sys.stderr)
            # In its own process, because a child's peak memory counts that of its parent.
            subprocess.run([sys.executable, HERE / "workload.py", work], check=True)
        yield work, scratch


def main() -> bool:
    parser = common_options(__doc__)
    parser.add_argument("--peers", nargs="+", default=list(ENGINES), choices=list(ENGINES))
    parser.add_argument("--lead", type=float, default=2.0, help="the speed-up to ask for")
    options = parser.parse_args()
    with workload(options.work) as (work, scratch):
        return all(race(work, scratch, options) + start_up(options.channel, scratch))


if __name__ == "__main__":
    sys.exit(not main())
