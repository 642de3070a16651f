"""Time the database loader beside a plain binary COPY of the same rows into a like table.

Starts its own PostgreSQL. The COPY's bytes are ready in memory, and its table has the same
indexes. Exits with 1 if the rows differ or the target is missed.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from race import HERE, common_options, timed, verdict

from channel.spool.home import Home
from channel.stages.database import DatabaseLoader

sys.path.insert(0, str(HERE.parent / "database"))
from cluster import Cluster, programs

WANTED = 0.8
ENTRY = """
[[database]]
name = "bench"
url_env = "BENCH_DATABASE"
tables = ["resource_hourly"]
"""
OURS, PLAIN = "channel.resource_hourly", "plain"


def prepare(channel: Path, work: Path | None, home: Path) -> None:
    if work is None:
        work = home / "workload"
        size = ["--resources", "10000", "--hours", "8"]
        subprocess.run([sys.executable, HERE / "workload.py", work, *size], check=True)
    shutil.copytree(work / "conf", home / "conf")
    shutil.copytree(work / "polls", home / "staging/do")
    with (home / "conf/channel.toml").open("a") as conf:
        conf.write(ENTRY)
    timed([channel, "run"], home)


def load(server: Cluster, home: Path) -> float:
    server.sql(f"truncate {OURS}, channel.channel_tiles; checkpoint")
    start = time.perf_counter()
    with closing(DatabaseLoader(Home(home), "dldr.bench")) as loader:
        while loader.step():
            pass
    if loader.trouble:
        sys.exit(loader.trouble)
    return time.perf_counter() - start


def copy(server: Cluster, content: bytes) -> float:
    server.sql(f"truncate {PLAIN}; checkpoint")
    start = time.perf_counter()
    statement = f"copy {PLAIN} from stdin (format binary)"
    with server.connect() as link, link.cursor().copy(statement) as stream:
        for at in range(0, len(content), 1 << 17):
            stream.write(content[at : at + (1 << 17)])
    return time.perf_counter() - start


def main() -> bool:
    options = common_options(__doc__).parse_args()
    if not programs():
        sys.exit("This needs PostgreSQL's server. On Debian: apt-get install postgresql")
    os.environ.pop("CHANNEL_HOME", None)
    with Cluster(durable=True) as server, tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        os.environ["BENCH_DATABASE"] = server.url()
        prepare(options.channel, options.work, home)
        server.sql(f"create table {PLAIN} (like {OURS} including all)")
        statement = f"copy {OURS} to stdout (format binary)"
        with server.connect() as link, link.cursor().copy(statement) as stream:
            content = b"".join(map(bytes, stream))
        laps = [(load(server, home), copy(server, content)) for _ in range(options.runs)]
        totals = "select count(*), sum(hashtext(t::text)) from {} t"
        (ours,), (plain,) = (server.sql(totals.format(table)) for table in (OURS, PLAIN))
    for name, seconds in zip(("channel", "plain COPY"), zip(*laps, strict=True), strict=True):
        median, spread = statistics.median(seconds), f"{min(seconds):.2f}-{max(seconds):.2f}"
        print(f"{name:11} {median:6.2f} s ({spread}) {ours[0] / median:10,.0f} rows/s")
    ratio = statistics.median(theirs / mine for mine, theirs in laps)
    return verdict(ours == plain, f"the same {ours[0]:,} rows") & verdict(
        ratio >= WANTED, f"{ratio:.0%} of a plain COPY's speed; wanted {WANTED:.0%}"
    )


if __name__ == "__main__":
    sys.exit(not main())
