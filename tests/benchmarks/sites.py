"""Compare a site that preaggregates with loading its canisters' files at the centre.

Reports the bytes that cross the link, and the centre's CPU time, for 10-second and 5-minute polls.
Needs the `bench` dependency group. Exits with 1 if the totals disagree or a target is missed.
"""

import argparse
import math
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

import numpy as np
import polars as pl
from race import TABLES, TOTALS, timed, verdict
from workload import CONF, METRICS, START

CANISTERS = [f"can{n:02d}" for n in range(15)]
CENTRE = ["pbl", "fte", "collector", "cme", "ldr", "dldr"]
FILE_SECONDS = 300  # pollers close a file this often
WANTED = {"raw CSV": 50, "gzipped CSV": 10, "CPU": 5}


def write_polls(folder: Path, resources: int, hours: int, step: int) -> list[str]:
    """Fill each canister's do/ with values like workload.py's. Gives the resources' names."""
    rng, everyone = np.random.default_rng(1), []
    polls, value = FILE_SECONDS // step, pl.col("value")
    as_text = pl.when(value == value.floor()).then(value.cast(pl.Int64).cast(pl.String))
    for canister in CANISTERS:
        (folder / canister / "do").mkdir(parents=True)
        names = [f"{canister}-rtr{r // 48:02d}/Gi0/{r % 48}" for r in range(resources)]
        everyone += names
        keys = pl.DataFrame({"resource": np.repeat(names, 5), "metric": METRICS * resources})
        keys = pl.concat([keys] * polls)
        octets = rng.integers(0, 2**40, (1, resources, 2)).astype(float)
        speed, load = rng.lognormal(14, 1.5, (resources, 2)), rng.uniform(5, 70, resources)
        shape = polls, resources
        for start in range(0, hours * 3600, FILE_SECONDS):
            steps = np.floor(speed * step * rng.uniform(0.5, 1.5, (*shape, 2)))
            octets = octets[-1] + steps.cumsum(axis=0)
            gauges = [
                np.clip(load + rng.normal(0, 10, shape), 0, 100).round(2),
                rng.lognormal(2.5, 0.5, shape).round(3),
                rng.poisson(0.1, shape),
            ]
            seconds = np.repeat(start + step * np.arange(polls), resources * 5)
            keys.with_columns(
                timestamp=START + seconds.astype("timedelta64[s]"),
                value=np.dstack([octets, *gauges]).ravel(),
            ).select(
                "timestamp", "resource", "metric", as_text.otherwise(value.cast(pl.String))
            ).write_csv(
                folder / canister / f"do/poll-{start:06d}.csv", datetime_format="%Y-%m-%dT%H:%M:%SZ"
            )
    return everyone


def configure(home: Path, names: list[str], conf: str) -> None:
    (home / "conf").mkdir(parents=True)
    (home / "conf/channel.toml").write_text(conf)
    inventory = {"resource": names, "site": [name.partition("-")[0] for name in names]}
    pl.DataFrame(inventory).write_csv(home / "conf/inventory.csv")


def cpu_of(command: list, home: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    timed(command, home)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def totals(channel: Path, home: Path) -> list[float]:
    sql = " union all ".join(f"({TOTALS.format(table)})" for table in TABLES)
    query = [channel, "query", sql, "--format", "csv"]
    rows = subprocess.check_output(query, cwd=home, text=True).splitlines()[1:]
    return sorted(float(total.strip('"')) for row in rows for total in row.split(","))


def compare(scratch: Path, step: int, options: argparse.Namespace) -> tuple[bool, dict[str, float]]:
    """Whether both ways give the same totals, and how many times less a site costs."""
    channel, polls = options.channel, scratch / "canisters"
    names = write_polls(polls, options.resources, options.hours, step)
    files = sorted(polls.glob("*/do/*.csv"))
    raw = sum(path.stat().st_size for path in files)
    # Every seventh file stands for the rest, since gzip is slower than all else here.
    sample = [path.read_bytes() for path in files[::7]]
    zipped = raw * sum(len(zlib.compress(text, wbits=31)) for text in sample)
    zipped /= sum(map(len, sample))
    conf = CONF.replace("metrics = []", 'metrics = ["*"]') if options.history else CONF

    direct = scratch / "direct"
    configure(direct, names, conf)
    shutil.copytree(polls, direct / "staging/do", copy_function=os.link)
    direct_cpu = cpu_of([channel, "run"], direct)

    centre = scratch / "centre"
    conf += '[[preaggregator]]\nname = "site"\n' + "".join(
        f'[[canister]]\nname = "{name}"\npath = "{polls / name}"\npreaggregator = "site"\n'
        for name in CANISTERS
    )
    configure(centre, names, conf)
    timed([channel, "run", "pbl", "fte"], centre)
    site_cpu = cpu_of([channel, "run", "preaggregator"], centre)
    mail = centre / "staging/preaggregator.site"
    crossing = [*mail.glob("output/*"), *mail.glob("do/*"), mail / "report.json"]
    link = sum(path.stat().st_size for path in crossing)
    centre_cpu = cpu_of([channel, "run", *CENTRE], centre)

    print(f"{step}-second polls: {len(names) * 5 * options.hours * 3600 // step:,} readings")
    print(f"  MB: {raw / 1e6:.1f} raw, {zipped / 1e6:.1f} gzipped, {link / 1e6:.2f} on the link")
    print(f"  CPU s: {direct_cpu:.2f} direct, {centre_cpu:.2f} centre, {site_cpu:.2f} site")
    pairs = zip(totals(channel, direct), totals(channel, centre), strict=True)
    agree = all(math.isclose(*pair, rel_tol=1e-9) for pair in pairs)
    savings = raw / link, zipped / link, direct_cpu / centre_cpu
    return agree, dict(zip(WANTED, savings, strict=True))


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--resources", type=int, default=240, help="in each canister")
    parser.add_argument("--hours", type=int, default=4)
    parser.add_argument("--history", action="store_true", help="keep EWMA tiers for every metric")
    parser.add_argument(
        "--channel",
        type=lambda path: Path(path).absolute(),
        default=Path(sys.executable).with_name("channel"),
    )
    options, verdicts = parser.parse_args(), []
    os.environ.pop("CHANNEL_HOME", None)
    for step in (10, 300):
        with tempfile.TemporaryDirectory(prefix="channel-sites-") as folder:
            agree, savings = compare(Path(folder).resolve(), step, options)
        verdicts.append(verdict(agree, "the totals agree"))
        for name, times in savings.items():
            text = f"{times:.1f}x less than {'direct loading, in CPU' if name == 'CPU' else name}"
            if step == 10:
                verdicts.append(verdict(times >= WANTED[name], f"{text}; wanted {WANTED[name]}x"))
            else:
                print(f"{'':7}{text}")
    return all(verdicts)


if __name__ == "__main__":
    sys.exit(not main())
