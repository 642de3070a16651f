"""How the channel grows: with days, on disk, under late data, and over Dask workers.

`days` loads one day and then many, measures the packed readings, and times one late reading.
`cluster` times the day on one and on two one-thread workers. Needs the `bench` and `dev` dependency
groups. Exits with 1 if a target is missed.
"""

import os
import shutil
import statistics
import subprocess
import sys
from functools import partial
from pathlib import Path

from race import HERE, Cost, common_options, in_fresh_folder, report, timed, verdict, workload

MAX_BYTES = 2.8
MAX_LATE_SHARE = 0.2
MAX_MEMORY_GROWTH = 1.25
LEAST_SPEED_UP = 1.6


def load(channel: Path, work: Path, options: list[str], home: Path) -> Cost:
    shutil.copytree(work / "conf", home / "conf")
    shutil.copytree(
        work / "polls", home / "staging/do", copy_function=lambda a, b: Path(b).hardlink_to(a)
    )
    # Many days do not fit in memory, so one day is read from the disk too.
    os.sync()
    for path in (home / "staging/do").iterdir():
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return timed([channel, "run", *options], home)


def days(options, work: Path, scratch: Path) -> list[bool]:
    laps = [
        in_fresh_folder(partial(load, options.channel, work, []), scratch)
        for _ in range(options.runs)
    ]
    one = report("one day", laps)
    resources = len((work / "conf/inventory.csv").read_text().splitlines()) - 1
    sizes = ["--hours", str(24 * options.days), "--resources", str(resources)]
    subprocess.run([sys.executable, HERE / "workload.py", scratch / "days", *sizes], check=True)
    home = scratch / "home"
    many = report(f"{options.days} days", [load(options.channel, scratch / "days", [], home)])
    ratio, growth = many.seconds / one.seconds, many.mib / one.mib

    packed = list((home / "store/readings").rglob("*_p*.parquet"))
    size = sum(p.stat().st_size for p in packed) / sum(int(p.name.split("_")[2]) for p in packed)
    lates = []
    for minute in range(1, options.runs + 1):
        row = f"2026-03-02T10:0{minute}:00Z,site000-rtr00/Gi0/{minute},utilization,99"
        (home / "staging/do/late.csv").write_text(f"timestamp,resource,metric,value\n{row}\n")
        lates.append(timed([options.channel, "run"], home).seconds)
    late = statistics.median(lates)
    return [
        verdict(ratio <= 1.1 * options.days, f"{options.days} days take {ratio:.1f} times one"),
        verdict(growth <= MAX_MEMORY_GROWTH, f"in {growth:.2f} times the memory"),
        verdict(
            size <= MAX_BYTES, f"{size:.2f} bytes a packed reading; wanted at most {MAX_BYTES}"
        ),
        verdict(
            late / one.seconds < MAX_LATE_SHARE,
            f"{late:.2f} s for one late reading: {late / one.seconds:.2f} of a day's load",
        ),
    ]


def cluster(options, work: Path, scratch: Path) -> list[bool]:
    sys.path.insert(0, str(HERE.parent))
    from support.cluster import dask_cluster

    seconds = []
    with dask_cluster(scratch, workers=0) as running:
        for count in (1, 2):
            running.add_worker()
            job = partial(load, options.channel, work, ["--scheduler", running.address])
            laps = [in_fresh_folder(job, scratch) for _ in range(options.runs)]
            seconds.append(report(f"workers: {count}", laps).seconds)
    gain = seconds[0] / seconds[1]
    return [
        verdict(gain >= LEAST_SPEED_UP, f"two are {gain:.2f}x as fast; wanted {LEAST_SPEED_UP}x")
    ]


def main() -> bool:
    parts = {"days": days, "cluster": cluster}
    parser = common_options(__doc__)
    parser.add_argument("--only", nargs="+", default=list(parts), choices=list(parts))
    parser.add_argument("--days", type=int, default=10, help="each takes 1.7 GB of disk")
    options = parser.parse_args()
    with workload(options.work) as (work, scratch):
        return all([met for name in options.only for met in parts[name](options, work, scratch)])  # noqa: C419


if __name__ == "__main__":
    sys.exit(not main())
