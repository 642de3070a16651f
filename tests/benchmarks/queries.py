"""Time charts, a top-N and `channel query` on a month of 100,000 series.

The last day has a poll every five minutes, and the others have fewer, spread over their hours.
Exits with 1 if a target is missed.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sized
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from race import timed, verdict
from workload import CONF, METRICS

from channel.api import Channel

CHANNEL = Path(sys.executable).with_name("channel")
START = datetime(2026, 4, 1)
FULL_DAY = 288
POLLS_PER_FILE = 12
RANGES = {"hour": 1, "day": 24, "2 days": 48, "week": 168, "month": 720, "year": 8760}
MAX_CHART_SECONDS = 0.2
MAX_TOP_SECONDS = 1.0
MAX_QUERY_SECONDS = 1.0


def build(home: Path, resources: int, days: int, polls_per_day: int) -> None:
    rng = np.random.default_rng(1)
    sites = [f"site{r // 480:03d}" for r in range(resources)]
    names = [f"{site}-rtr{r // 48 % 10:02d}/Gi0/{r % 48}" for r, site in enumerate(sites)]
    for folder in ("conf", "staging/do"):
        (home / folder).mkdir(parents=True)
    (home / "conf/channel.toml").write_text(CONF)
    inventory = "".join(f"{name},{site}\n" for name, site in zip(names, sites, strict=True))
    (home / "conf/inventory.csv").write_text("resource,site\n" + inventory)
    keys = {
        "resource": pa.array(np.repeat(names, len(METRICS))),
        "metric": pa.array(np.tile(METRICS, resources)),
    }
    octets = np.zeros((resources, 2))

    def poll(moment: datetime) -> pa.Table:
        octets[:] += rng.integers(0, 10**9, octets.shape)
        values = np.column_stack([octets, rng.uniform(0, 90.1, (resources, 3)).round(2)]).ravel()
        times = pa.repeat(pa.scalar(moment, pa.timestamp("us", "UTC")), len(values))
        return pa.table({"timestamp": times, **keys, "value": values})

    for day in range(days):
        polls = FULL_DAY if day == days - 1 else polls_per_day
        moments = [START + timedelta(day, 86_400 * n // polls) for n in range(polls)]
        for first in range(0, polls, POLLS_PER_FILE):
            rows = pa.concat_tables(map(poll, moments[first : first + POLLS_PER_FILE]))
            path = home / f"staging/do/poll-{day:03d}-{first:04d}.parquet"
            pq.write_table(rows, path, use_dictionary=list(keys))
            os.utime(path, (time.time() - 3600,) * 2)
    print(f"Loaded in {timed([CHANNEL, 'run'], home).seconds:.0f} s", file=sys.stderr)


def seconds_of(ask: Callable[[], Sized]) -> float:
    start = time.perf_counter()
    if not len(ask()):
        sys.exit(f"{ask} gave no rows")
    return time.perf_counter() - start


def judged(name: str, seconds: list[float], limit: float) -> bool:
    median = statistics.median(seconds)
    text = f"{median:.3f} s (at most {max(seconds):.3f}) for {name}; wanted under {limit}"
    return verdict(median < limit, text)


def measure(home: Path, runs: int) -> list[bool]:
    """Each lap asks about another resource."""
    channel = Channel(home)
    everyone = channel.resources()["resource"].to_pylist()
    names = [everyone[(2 * lap + 1) * len(everyone) // (2 * runs)] for lap in range(runs)]
    newest = channel.sql("select max(day) as day from group_daily")["day"][0].as_py()
    end = datetime.combine(newest + timedelta(1), datetime.min.time())
    verdicts = []
    for label, hours in RANGES.items():
        chart = partial(channel.series, "in_octets", start=end - timedelta(hours=hours), end=end)
        laps = [seconds_of(partial(chart, resource=name)) for name in names]
        verdicts.append(judged(f"a series' chart over the last {label}", laps, MAX_CHART_SECONDS))
    for label, span in {
        "the calendar month": (START, (START + timedelta(31)).replace(day=1)),
        "the last 29 days": (end - timedelta(29), end),
        "30 days from noon": (end - timedelta(30.5), end - timedelta(0.5)),
    }.items():
        top = partial(channel.top, "utilization", start=span[0], end=span[1])
        laps = [seconds_of(top) for _ in names]
        verdicts.append(judged(f"the top 10 of {label}", laps, MAX_TOP_SECONDS))
    sql = f"from samples where metric = 'in_octets' and timestamp >= '{newest}' and resource = "
    laps = [timed([CHANNEL, "query", f"{sql}'{name}'"], home).seconds for name in names]
    return [*verdicts, judged("channel query on a series' day", laps, MAX_QUERY_SECONDS)]


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--home", type=Path, help="a home to reuse, or to build and keep")
    parser.add_argument("--resources", type=int, default=20_000, help="each has five series")
    parser.add_argument("--days", type=int, default=30)
    parser.add_argument("--polls-per-day", type=int, default=12)
    parser.add_argument("--runs", type=int, default=5, help="laps for each question")
    options = parser.parse_args()
    os.environ.pop("CHANNEL_HOME", None)
    with tempfile.TemporaryDirectory(prefix="channel-queries-") as scratch:
        home = (options.home or Path(scratch)).resolve()
        if not (home / "store").exists():
            build(home, options.resources, options.days, options.polls_per_day)
        return all(measure(home, options.runs))


if __name__ == "__main__":
    sys.exit(not main())
