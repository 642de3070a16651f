"""Race `channel run` on every shape of data in shaped.py, and with each component in a process.

The peers run beside each shape that they can do, which leaves out the overlapping groups. Needs
the `bench` dependency group. Exits with 1 if totals disagree or a target is missed.
"""

import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from peers import ENGINES
from race import (
    HERE,
    Cost,
    Lap,
    common_options,
    in_fresh_folder,
    report,
    run_channel,
    run_peer,
    timed,
    totals_agree,
    verdict,
)
from shaped import SHAPES

LEADS = {"plain": 2.0, "messy": 2.0}  # on any other shape, no slower
MAX_MIB = 2048
COMPONENTS = ["collector", "fte", "cme", "fte", "ldr", "fte", "dldr"]


def run_apart(channel: Path, work: Path, home: Path) -> Lap:
    shutil.copytree(work / "conf", home / "conf")
    shutil.copytree(work / "polls", home / "staging/do")
    costs = [timed([channel, "run", component], home) for component in COMPONENTS]
    return Lap(Cost(sum(cost.seconds for cost in costs), max(cost.mib for cost in costs)), [])


def race(shape: str, work: Path, options) -> list[bool]:
    print(f"\n{shape}", flush=True)
    peers = [] if shape == "groups" else options.peers
    jobs = {peer: partial(run_peer, peer, work) for peer in peers}
    jobs["channel"] = partial(run_channel, options.channel, work)
    if shape == "plain":
        jobs["apart"] = partial(run_apart, options.channel, work)
    laps = {name: [] for name in jobs}
    for _ in range(options.runs):
        for name, job in jobs.items():
            laps[name].append(in_fresh_folder(job, work))

    costs = {name: report(name, [lap.cost for lap in rounds]) for name, rounds in laps.items()}
    verdicts = [verdict(costs["channel"].mib < MAX_MIB, f"under {MAX_MIB} MiB")]
    if peers:
        laps.pop("apart", None)
        verdicts.append(totals_agree(laps))
        fastest = min(peers, key=costs.__getitem__)
        for name in costs.keys() - set(peers):
            lead = costs[fastest].seconds / costs[name].seconds
            wanted = LEADS.get(shape, 1.0) if name == "channel" else 1.0
            text = f"{name} is {lead:.2f}x as fast as {fastest}; wanted {wanted}x"
            verdicts.append(verdict(lead >= wanted, text))
    return verdicts


def main() -> bool:
    parser = common_options(__doc__)
    parser.add_argument("--shapes", nargs="+", default=list(SHAPES), choices=list(SHAPES))
    parser.add_argument("--peers", nargs="+", default=list(ENGINES), choices=list(ENGINES))
    parser.add_argument("--scale", type=float, default=1.0)
    options = parser.parse_args()
    verdicts = []
    with tempfile.TemporaryDirectory(prefix="channel-shapes-") as temporary:
        for shape in options.shapes:
            # A folder that is given keeps the shapes for next time.
            work = (options.work or Path(temporary)).resolve() / shape
            if not work.exists():
                command = [sys.executable, HERE / "shaped.py", shape, work, str(options.scale)]
                subprocess.run(command, check=True)
            verdicts += race(shape, work, options)
            if not options.work:
                shutil.rmtree(work)
    return all(verdicts)


if __name__ == "__main__":
    sys.exit(not main())
