"""A random network, its configuration, and an untidy delivery of its readings, from a seed."""

import os
from dataclasses import dataclass
from datetime import UTC, datetime

from support import conf_files, network, plans, raw_files
from support.deliveries import deliveries
from support.reference import Reference, Rules

SEEDS = range(int(os.environ.get("CHANNEL_TEST_SEEDS", "40")))

# Each zone with a day on which its clocks change or, if they never do, a month or year ends.
ZONES = [
    ("UTC", "2024-12-31"),
    ("UTC", "2024-02-29"),
    ("Europe/Berlin", "2024-10-27"),
    ("Europe/Berlin", "2024-03-31"),
    ("America/New_York", "2024-11-03"),
    ("America/Santiago", "2024-09-08"),  # a day with no midnight
    ("Australia/Adelaide", "2024-04-06"),
    ("Asia/Kolkata", "2024-06-30"),
    ("Asia/Kathmandu", "2024-12-31"),
    ("Pacific/Kiritimati", "2024-01-31"),
]


@dataclass(frozen=True)
class Scenario:
    rules: Rules
    times: list
    files: list

    @property
    def components(self):
        cmes = [f"cme.{n + 1}" for n in range(self.rules.conf["channel"]["subchannels"])]
        return ["pbl", "collector", "fte", *cmes, "ldr", "dldr"]

    def configure(self, home):
        """Write the home's conf/, and return a reference to which nothing is delivered yet."""
        conf_files.configure(home, self.rules)
        return Reference(self.rules)


def deliver(file, home, reference):
    home.drop(file.name, file.content)
    reference.deliver(file.name, file.cells)


def generate(rng, subchannels=None):
    zone, day = rng.choice(ZONES)
    times = network.timeline(rng, datetime.fromisoformat(day).replace(tzinfo=UTC))
    rules = plans.generate(rng, zone, subchannels or rng.randint(1, 4), times)
    cells = network.readings(rng, rng.sample(network.RESOURCES, rng.randint(2, 5)), times)
    files = [
        # Names are in no order, so that only modification times tell which file is later.
        raw_files.write(rng, f"{rng.randrange(1000):03d}-{n}", part, rules.zone)
        for n, part in enumerate(deliveries(rng, cells))
    ]
    return Scenario(rules, times, files)
