"""Time the reader on a small and a large file of every format and packing, on one core.

Exits with 1 if a file gives the wrong number of readings or a target is missed.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from race import HERE, MAX_MIB, report, timed, verdict

SMALL = 1000
LARGE = 1_000_000
HUGE_BYTES = 5e9
BYTES_IN_A_ROW = 49
AWKWARD = ("semicolons", "bad value", "short row")
MAX_AWKWARD_RATIO = 2.0
LINE_FORMATS = ("jsonl", "influx", "prometheus", "graphite", "pattern")
MIN_LINE_RATE = 1e6
MIN_XML_LEAD = 2.0


def best(job: Callable[[], int], count: int, runs: int) -> float:
    """The shortest time of a job that must find `count` readings."""
    laps = []
    for _ in range(runs):
        start = time.perf_counter()
        found = job()
        laps.append(time.perf_counter() - start)
        if found != count:
            raise ValueError(f"{found:,} readings where {count:,} were written")
    return min(laps)


def on_one_core() -> None:
    """Threads that are already running are pinned too."""
    if hasattr(os, "sched_setaffinity"):
        core = {min(os.sched_getaffinity(0))}
        for thread in os.listdir("/proc/self/task"):
            os.sched_setaffinity(int(thread), core)


def readers(scratch: Path, options: argparse.Namespace) -> list[bool]:
    # Imported late, because a child's peak memory counts that of its parent.
    import pyarrow as pa
    from format_files import CASES, METRICS, PATTERN, measurements

    from channel.cli.process import prepare
    from channel.errors import RefusedFileError
    from channel.formats import RawFile
    from channel.plan.model import Source

    def read(path: Path) -> int:
        rule = Source(pattern=PATTERN) if path.suffix == ".log" else Source()
        return sum(map(len, RawFile(path, rule, "UTC")))

    prepare()
    pa.set_cpu_count(1)
    on_one_core()
    verdicts, rates, plain = [], {}, {}
    print(f"{'':14}{'small':>9}{'large':>11}{'readings':>12}{'readings/s':>13}{'MB/s':>7}")
    for name, (extension, write, share) in CASES.items():
        path, seconds = scratch / f"polls.{extension}", []
        large = max(int(LARGE * options.scale * share) // METRICS * METRICS, SMALL)
        try:
            for count in (SMALL, large):
                write(path, count)
                seconds.append(best(partial(read, path), count, options.runs))
        except (RefusedFileError, ValueError) as error:
            verdicts.append(verdict(False, f"{name}: {error}"))
            continue
        rates[name] = large / seconds[1]
        print(
            f"{name:14}{seconds[0] * 1e3:6.1f} ms{seconds[1] * 1e3:8.1f} ms{large:12,}"
            f"{rates[name]:13,.0f}{path.stat().st_size / seconds[1] / 1e6:7.0f}"
        )
        if extension == "xml":
            loop = partial(lambda path: len(measurements.plain_loop(path)), path)
            plain[name] = large / best(loop, large, options.runs)
        path.unlink()
    return verdicts + targets(rates, plain)


def targets(rates: dict[str, float], plain: dict[str, float]) -> list[bool]:
    verdicts = []
    for name, rate in rates.items():
        if name in AWKWARD and "csv" in rates:
            ratio = rates["csv"] / rate
            text = f"{ratio:.2f}x the time of clean CSV; wanted at most {MAX_AWKWARD_RATIO}x"
            verdicts.append(verdict(ratio <= MAX_AWKWARD_RATIO, f"{name}: {text}"))
        elif name in LINE_FORMATS:
            text = f"{rate:,.0f} readings a second; wanted {MIN_LINE_RATE:,.0f}"
            verdicts.append(verdict(rate >= MIN_LINE_RATE, f"{name}: {text}"))
        elif name in plain:
            lead = rate / plain[name]
            text = f"{lead:.2f}x as fast as a plain lxml loop; wanted {MIN_XML_LEAD}x"
            verdicts.append(verdict(lead >= MIN_XML_LEAD, f"{name}: {text}"))
    return verdicts


def huge(home: Path, scale: float) -> list[bool]:
    channel, path = Path(sys.executable).with_name("channel"), home / "staging/do/huge.csv"
    path.parent.mkdir(parents=True)
    count = int(HUGE_BYTES * scale / BYTES_IN_A_ROW)
    subprocess.run([sys.executable, HERE / "format_files.py", path, str(count)], check=True)
    cost = report(f"{path.stat().st_size / 1e9:.2f} GB CSV", [timed([channel, "run"], home)])
    query = [channel, "query", "select count(*) from readings", "--format", "csv"]
    loaded = int(subprocess.check_output(query, cwd=home).split()[1])
    return [
        verdict(loaded == count, f"{loaded:,} of {count:,} readings loaded"),
        verdict(cost.mib < MAX_MIB, f"{cost.mib:.0f} MiB at peak; wanted under {MAX_MIB}"),
    ]


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="a factor for the large sizes")
    parser.add_argument("--runs", type=int, default=3, help="laps for each file; the best counts")
    parser.add_argument("--huge", action="store_true", help="also load a 5 GB CSV file")
    parser.add_argument("--scratch", type=Path, help="a folder for the files (default: temporary)")
    options = parser.parse_args()
    os.environ.pop("CHANNEL_HOME", None)
    with tempfile.TemporaryDirectory(prefix="channel-formats-", dir=options.scratch) as folder:
        scratch = Path(folder).resolve()
        verdicts = huge(scratch / "home", options.scale) if options.huge else []
        return all(verdicts + readers(scratch, options))


if __name__ == "__main__":
    sys.exit(not main())
