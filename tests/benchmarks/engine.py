"""Time `channel run` on one workload with the plain configuration and with the whole engine on.

The full one adds history for every metric, two formulas and a threshold of each kind. Needs the
`bench` dependency group. Exits with 1 if it takes over twice as long, or leaves work undone.
"""

import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

from race import Cost, common_options, in_fresh_folder, report, timed, verdict, workload

MAX_RATIO = 2.0
NO_HISTORY = "[history]\nmetrics = []\n"
# The plain threshold is the workload's own.
FULL = """\
[history]
metrics = ["*"]

[[formula]]
name = "total_bps"
expr = "8 * (in_octets + out_octets)"

[[formula]]
name = "strain"
expr = "if(errors > 0, 2, 1) * utilization * latency_ms / 100"

[[threshold]]
name = "lasting"
metric = "utilization"
above = 80
clear = 75
for = "10m"

[[threshold]]
name = "slow"
metric = "latency_ms"
above = 22
average = "30m"

[[threshold]]
name = "budget"
metric = "utilization"
above = 80
allowance = "30m"
per = "day"

[[threshold]]
name = "unusual"
metric = "latency_ms"
baseline = 3
days = 7
"""
# Each is true after a full run. A baseline needs earlier days, so one day cannot violate it.
WORK_DONE = """select
    (select count(distinct metric) from resource_daily) = 7,
    (select count(distinct metric) from ewma_day) = 7,
    (select count(distinct threshold) from violations) >= 4"""


def run(channel: Path, work: Path, full: bool, home: Path) -> Cost:
    shutil.copytree(work / "conf", home / "conf")
    shutil.copytree(work / "polls", home / "staging/do")
    if not full:
        return timed([channel, "run"], home)
    conf = home / "conf/channel.toml"
    conf.write_text(conf.read_text().replace(NO_HISTORY, FULL))
    cost = timed([channel, "run"], home)
    query = [channel, "query", WORK_DONE, "--format", "csv"]
    answer = subprocess.check_output(query, cwd=home, text=True).splitlines()[-1]
    if answer != "true,true,true":
        sys.exit(f"The full run left work undone: {answer} from {WORK_DONE}")
    return cost


def main() -> bool:
    options = common_options(__doc__).parse_args()
    laps: dict[str, list[Cost]] = {"plain": [], "full": []}
    with workload(options.work) as (work, scratch):
        for _ in range(options.runs):
            for name, costs in laps.items():
                job = partial(run, options.channel, work, name == "full")
                costs.append(in_fresh_folder(job, scratch))
    plain, full = (report(name, costs) for name, costs in laps.items())
    ratio = full.seconds / plain.seconds
    return verdict(ratio <= MAX_RATIO, f"{ratio:.2f}x as long; wanted at most {MAX_RATIO}x")


if __name__ == "__main__":
    sys.exit(not main())
