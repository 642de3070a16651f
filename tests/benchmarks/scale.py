"""How the channel grows: with days, on disk, under late data, and over Dask workers.

`days` loads one day and then many, measures the packed readings, and times one late reading.
`cluster` times one day, and a backlog of three, on one and on two one-thread workers. Needs the
`bench` and `dev` dependency groups. Exits with 1 if a target is missed.
"""

import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from statistics import mean

from race import HERE, Cost, common_options, in_fresh_folder, report, timed, verdict, workload

FIRST_DAY = date(2026, 3, 2)
MAX_BYTES = 2.8
MAX_LATE_SHARE = 0.2
MAX_MEMORY_GROWTH = 1.25
LEAST_SPEED_UP = 1.6
BACKLOG_DAYS = 3  # so that the workers pack days too, and starting up is a small part


def load(channel: Path, work: Path, options: list[str], home: Path, cold: bool = False) -> Cost:
    """`cold` has the polls read from the disk, and otherwise they are in memory, as in the race."""
    shutil.copytree(work / "conf", home / "conf")
    shutil.copytree(work / "polls", home / "staging/do", copy_function=os.link)
    os.sync()
    for path in (home / "staging/do").iterdir():
        with path.open("rb") as file:
            if cold:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            else:
                file.read()
    return timed([channel, "run", *options], home)


def one_day(options, work: Path, scratch: Path) -> list[Cost]:
    job = partial(load, options.channel, work, [], cold=True)
    return [in_fresh_folder(job, scratch) for _ in range(max(options.days // 2, 1))]


def more_days(work: Path, count: int, folder: Path) -> Path:
    resources = len((work / "conf/inventory.csv").read_text().splitlines()) - 1
    sizes = ["--hours", str(24 * count), "--resources", str(resources)]
    subprocess.run([sys.executable, HERE / "workload.py", folder, *sizes], check=True)
    return folder


def days(options, work: Path, scratch: Path) -> list[bool]:
    more_days(work, options.days, scratch / "days")
    # Many days do not fit in memory, so one day is read from the disk too, around each lap.
    home, short, long = scratch / "home", one_day(options, work, scratch), []
    for _ in range(options.runs):
        shutil.rmtree(home, ignore_errors=True)
        long.append(load(options.channel, scratch / "days", [], home, cold=True))
        short += one_day(options, work, scratch)
    one, many = report("one day", short), report(f"{options.days} days", long)
    # A long lap cannot dodge the machine's slow spells, so the short ones must count theirs too.
    ratio = mean(lap.seconds for lap in long) / mean(lap.seconds for lap in short)
    growth = many.mib / one.mib
    shutil.rmtree(scratch / "days")

    packed = list((home / "store/readings").rglob("*_p*.parquet"))
    size = sum(p.stat().st_size for p in packed) / sum(int(p.name.split("_")[2]) for p in packed)
    return [
        verdict(ratio <= 1.1 * options.days, f"{options.days} days take {ratio:.1f} times one"),
        verdict(growth <= MAX_MEMORY_GROWTH, f"in {growth:.2f} times the memory"),
        verdict(
            size <= MAX_BYTES, f"{size:.2f} bytes a packed reading; wanted at most {MAX_BYTES}"
        ),
        late_reading(options, work, scratch, home),
    ]


def late_reading(options, work: Path, scratch: Path, home: Path) -> bool:
    """Store more days, each the first one's polls under another date, and then time late rows."""
    for number in range(options.days, options.stored):
        shutil.rmtree(home / "staging/done")
        for path in sorted((work / "polls").iterdir()):
            text = path.read_bytes().replace(_date(0).encode(), _date(number).encode())
            (home / "staging/do" / path.name).write_bytes(text)
        timed([options.channel, "run"], home)
    lates, whole = [], []
    for number in range(3 * options.runs):
        row = f"{_date(number % options.days)}T10:01:00Z,site000-rtr00/Gi0/{number},utilization,99"
        (home / "staging/do/late.csv").write_text(f"timestamp,resource,metric,value\n{row}\n")
        lates.append(timed([options.channel, "run"], home))
        whole.append(in_fresh_folder(partial(load, options.channel, work, []), scratch))
    share = report("late row", lates).seconds / report("a day", whole).seconds
    stored = max(options.days, options.stored)
    return verdict(share < MAX_LATE_SHARE, f"{share:.2f} of a day's load, with {stored} stored")


def _date(number: int) -> str:
    return str(FIRST_DAY + timedelta(days=number))


def cluster(options, work: Path, scratch: Path) -> list[bool]:
    sys.path.insert(0, str(HERE.parent))
    from support.cluster import dask_cluster

    backlog = more_days(work, BACKLOG_DAYS, scratch / "backlog")
    with ExitStack() as stack:
        clusters = {}
        for count in (1, 2):
            (folder := scratch / f"dask-{count}").mkdir()
            clusters[count] = stack.enter_context(dask_cluster(folder, count))

        def lap(count: int, polls: Path) -> Cost:
            job = partial(load, options.channel, polls, ["--scheduler", clusters[count].address])
            with clusters[3 - count].paused():
                return in_fresh_folder(job, scratch)

        def gain(polls: Path) -> float:
            # In turn, since the machine's speed drifts.
            one, two = zip(
                *((lap(1, polls), lap(2, polls)) for _ in range(options.runs)), strict=True
            )
            return report("one worker", one).seconds / report("two workers", two).seconds

        for count in clusters:
            lap(count, work)  # a worker's first job is slower
        print(f"on one day, two are {gain(work):.2f}x as fast", flush=True)
        found = gain(backlog)
    shutil.rmtree(backlog)
    text = f"on {BACKLOG_DAYS} days, two are {found:.2f}x as fast; wanted {LEAST_SPEED_UP}x"
    return [verdict(found >= LEAST_SPEED_UP, text)]


def main() -> bool:
    parts = {"days": days, "cluster": cluster}
    parser = common_options(__doc__)
    parser.add_argument("--only", nargs="+", default=list(parts), choices=list(parts))
    parser.add_argument("--days", type=int, default=10, help="each takes 1.7 GB of disk")
    parser.add_argument("--stored", type=int, default=30, help="days behind the late reading")
    options = parser.parse_args()
    with workload(options.work) as (work, scratch):
        return all([met for name in options.only for met in parts[name](options, work, scratch)])  # noqa: C419


if __name__ == "__main__":
    sys.exit(not main())
