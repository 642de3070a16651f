"""Public files in the line formats, with no configuration, against plain Python."""

import math
import re
import shlex

import pytest
from line_reading import T
from support.harness import REPOSITORY

FOLDER = REPOSITORY.parent / "shared/real"

pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason=f"{FOLDER} is absent")


def influx(line):
    key, fields, time = shlex.split(re.sub(r'"[^"]*"', "nan", line))
    for field in fields.split(","):
        name, value = field.split("=")
        yield (frozenset(key.split(",")), name, time), float(value.removesuffix("i"))


def prometheus(line):
    key, value, time = re.fullmatch(r"(.*\}|\S+) (\S+)(?: (\S+))?", line).groups()
    if float(time or 0) < 2**32:
        yield (key, time), float(value)


def graphite(line):
    path, value, time = line.split()
    yield (path, time), float(value)


@pytest.mark.parametrize(
    ("name", "parse", "status"),
    [
        ("influx-lp/telegraf_metrics.lp", influx, 3),
        ("prometheus-text/node_exporter_e2e-output.prom", prometheus, 0),
        ("prometheus-text/openmetrics_timestamps.om", prometheus, 3),
        ("graphite/nanotube_k8s_in.txt", graphite, 0),
    ],
)
def test_count_and_sum(home, name, parse, status):
    path = FOLDER / name
    lines = [line for line in path.read_text().split("\n") if line and line[0] != "#"]
    last = {key: value for line in lines for key, value in parse(line) if math.isfinite(value)}
    home.drop(path.name, path.read_bytes(), mtime=T)
    home.run(status=status)

    loaded = [value for (value,) in home.query("select value from readings")]
    assert (len(loaded), math.fsum(loaded)) == (len(last), math.fsum(last.values()))
    assert sorted(loaded) == sorted(last.values())
