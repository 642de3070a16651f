"""A centre with its sites and canisters, and the reference that its tables must equal."""

import os
import time
from dataclasses import replace
from datetime import UTC, datetime

from support import conf_files, network, plans, raw_files
from support.compare import assert_rows
from support.deliveries import deliveries
from support.harness import long_csv
from support.reference import Cell, Reference, Rules
from support.reference.values import ROUNDING, SKETCH_ERROR, near
from support.scenario import ZONES

SITES = ("ams", "fra", "lon")
BY_HAND = ""  # in place of a canister's name: staging/do
OWNERS = {f"{site}-{n}": site for site in SITES for n in range(1, 5)} | {"direct": None}
NOT_SENT = ("readings", "samples", "last_hour", "files")
CONF = {
    "metric": [{"match": "octets", "kind": "counter"}],
    "group": [{"name": "all", "match": "*"}],
    "threshold": [{"name": "hot", "metric": "m", "above": 20}],
}


class Estate:
    """`owners` gives each canister's site, or None for the collector."""

    def __init__(self, centre, owners, rules=None):
        self.centre = centre
        self.rules = rules or Rules(dict(CONF), {})
        self.reference = Reference(self.rules)
        self.owners = dict(owners)
        self.sites = {site: {} for site in owners.values() if site}  # further keys of each
        self.folders = {name: centre.path.parent / "canisters" / name for name in owners}
        self.paths = {name: str(folder) for name, folder in self.folders.items()}
        self.cells = {name: [] for name in (*owners, BY_HAND)}
        self._mtime = int(time.time()) - 86_400
        for folder in self.folders.values():
            (folder / "do").mkdir(parents=True)
        self.configure()

    def configure(self):
        conf = self.rules.conf | {
            "canister": [
                {"name": name, "path": self.paths[name]} | ({"preaggregator": site} if site else {})
                for name, site in self.owners.items()
            ],
            "preaggregator": [{"name": name} | keys for name, keys in self.sites.items()],
        }
        conf_files.configure(self.centre, replace(self.rules, conf=conf))

    def move(self, canister, site):
        self.owners[canister] = site
        self.configure()

    def set_active(self, site, active):
        self.sites[site]["active"] = active
        self.configure()

    def deliver(self, canister, file):
        self.reference.deliver(file.name, file.cells)
        self.cells[canister] += file.cells
        if canister == BY_HAND:
            self.centre.drop(file.name, file.content)
        else:
            self.put(canister, file)

    def put(self, canister, file):
        self._mtime += 1
        aside = self.folders[canister] / "upload"
        aside.write_bytes(file.content)
        os.utime(aside, (self._mtime, self._mtime))
        aside.rename(self.folders[canister] / "do" / file.name)

    def poll(self, canister, minutes, value=float, metric="m"):
        """Deliver readings of the resource named as the canister, so many minutes into a day."""
        cells = [Cell(minute(n), canister or "by-hand", metric, value(n)) for n in minutes]
        rows = (f"{c.timestamp.isoformat()},{c.resource},{c.metric},{c.value}" for c in cells)
        name = f"poll-{len(self.reference.files):04d}.csv"
        self.deliver(canister, raw_files.RawFile(name, long_csv(*rows).encode(), cells))

    def untaken(self, canister):
        return sorted(path.name for path in (self.folders[canister] / "do").iterdir())

    def central_components(self):
        count = self.rules.conf.get("channel", {}).get("subchannels", 1)
        return ["pbl", "collector", "fte", *(f"cme.{n + 1}" for n in range(count)), "ldr", "dldr"]

    def run(self, without=()):
        """Run until idle, with these sites down."""
        up = [f"preaggregator.{site}" for site in self.sites if site not in without]
        names = ["pbl", "collector", "fte", "cme", "ldr", "dldr", *up] if without else []
        return self.centre.run(*names, status=(0, 3))

    def assert_tables(self):
        tables = self.reference.tables()
        for row in tables["resource_daily"]:
            for column in ("p50", "p95", "p99"):
                row[column] = near(row[column].value, SKETCH_ERROR + ROUNDING)
        assert_rows(self.centre, {k: rows for k, rows in tables.items() if k not in NOT_SENT})


def minute(number):
    start = datetime(2025, 3, 2, tzinfo=UTC).timestamp()
    return datetime.fromtimestamp(start + 60 * number, UTC)


def random_estate(rng, centre):
    """An estate, and the untidy files that each of its canisters is yet to be given."""
    zone, day = rng.choice(ZONES)
    times = network.timeline(rng, datetime.fromisoformat(day).replace(tzinfo=UTC))
    rules = plans.generate(rng, zone, rng.randint(1, 3), times)
    names = [*network.RESOURCES, "core-7", "edge-7", "edge-8", "site=fra,cell=1"]
    rng.shuffle(names)
    cells = network.readings(rng, names, times)
    sources = [*OWNERS, BY_HAND]
    files = {}
    for number, source in enumerate(sources):
        own = [cell for cell in cells if cell.resource in names[number :: len(sources)]]
        files[source] = [
            raw_files.write(rng, f"{rng.randrange(1000):03d}-{n}", part, rules.zone)
            for n, part in enumerate(deliveries(rng, own) if len(own) > 1 else [])
        ]
    return Estate(centre, OWNERS, rules), files


def deliver_share(estate, files, rounds_left):
    """Deliver one round's share of each canister's files. The last round delivers the rest."""
    for canister, waiting in files.items():
        for _ in range(-(-len(waiting) // rounds_left)):
            estate.deliver(canister, waiting.pop(0))
