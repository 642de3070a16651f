"""The keys for counters, formulas, thresholds and retention."""

import random
import re
from itertools import permutations

import pytest
from support.harness import REPOSITORY

from channel.errors import ConfigError
from channel.plan.alerts import Receiver
from channel.plan.compiled import from_table, to_table
from channel.plan.conf import load
from channel.plan.durations import duration, written
from channel.plan.model import Metric, Threshold
from channel.plan.values import BadValueError
from channel.units import DAY, HOUR, MINUTE, SECOND

GAUGE = '[[metric]]\nmatch = "m"\n'
COUNTER = GAUGE + 'kind = "counter"\n'
RULE = '[[threshold]]\nname = "t"\nmetric = "m"\n'
HOT = RULE + "above = 90\n"
USUAL = RULE + "baseline = 3\n"
GROUPS = '[[group]]\nby = "site"\n[[group]]\nname = "core"\nmatch = "c*"\n'


def formula(name, expr):
    return f'[[formula]]\nname = "{name}"\nexpr = "{expr}"\n'


@pytest.fixture
def loaded(tmp_path):
    def read(settings, inventory=""):
        (tmp_path / "channel.toml").write_text(settings, encoding="utf-8")
        (tmp_path / "inventory.csv").write_text(inventory, encoding="utf-8")
        return load(tmp_path)

    return read


@pytest.mark.parametrize(
    ("text", "length", "canonical"),
    [
        ("90s", 90 * SECOND, "1m30s"),
        ("10m", 10 * MINUTE, "10m"),
        ("1h 30m", 90 * MINUTE, "1h30m"),
        ("1.5d", 36 * HOUR, "1d12h"),
        ("14d", 14 * DAY, "2w"),
        ("1y", 365 * DAY, "1y"),
        ("1y1d", 366 * DAY, "366d"),
        ("100ms", 100_000, "0.1s"),
    ],
)
def test_durations(text, length, canonical):
    assert duration(text) == length
    assert written(length) == canonical


def test_a_written_duration_reads_back():
    rng = random.Random(1)
    for length in (rng.randint(1, 10 ** rng.randint(1, 16)) for _ in range(500)):
        assert duration(written(length)) == length


@pytest.mark.parametrize(
    "value", ["", "0s", "-5m", "1M", "1mo", "1h30", "30m1h", "1h1h", "1001y", "9" * 5000, 1.5, True]
)
def test_what_is_no_duration(value):
    with pytest.raises(BadValueError, match="expected a duration"):
        duration(value)


def test_the_template_with_every_example_in_use(loaded):
    template = (REPOSITORY / "channel/plan/channel.toml").read_text(encoding="utf-8")
    plan = loaded(re.sub(r"(?m)^#(?=\S)", "", template))

    assert plan.metrics[1] == Metric(
        "if*Octets", "counter", 32, "resource.speed / 8", 30 * MINUTE, "sysUpTime", 5 * MINUTE
    )
    assert plan.thresholds[1:] == (
        Threshold(
            "congested",
            "load_pct",
            85,
            group="core",
            clear=75,
            lasting=15 * MINUTE,
            average=10 * MINUTE,
        ),
        Threshold("often-slow", "latency_ms", 40, allowance=2 * HOUR, per="week"),
        Threshold("unusual", "in_octets", baseline=4, days=14),
    )
    assert dict(plan.retention) == {
        "readings": 90 * DAY,
        "resource_hourly": 365 * DAY,
        "done": 14 * DAY,
    }
    assert plan.receivers == (
        Receiver("noc", alertmanager="http://localhost:9093", severities=("critical",)),
    )
    assert from_table(to_table(plan)) == plan


@pytest.mark.parametrize(
    "text",
    [
        GAUGE + 'interval = "5m"',
        COUNTER + 'max_rate = "1e9 / 8"',
        HOT + "clear = 90",
        USUAL + 'for = "1h"',
        GROUPS + HOT + 'group = "site=a=b"',
        GAUGE.replace('"m"', '"a-*"') + formula("f", "a - b + `a-b` + c-d"),
        GAUGE.replace('"m"', '"[a-c]*"') + formula("f", "a-b"),
    ],
)
def test_what_is_allowed(loaded, text):
    loaded(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GAUGE + "interval = 300", 'Add a unit, as in "300s".'),
        (GAUGE + "bits = 64", '`bits` is only for counters. Set kind = "counter"'),
        (GAUGE + 'uptime = "u"', "`uptime` is only for counters."),
        (COUNTER + "bits = 16", "expected 32 or 64, found 16."),
        (COUNTER + "bits = 32", "bits = 32 needs `max_rate`"),
        (COUNTER + "max_rate = 0", "expected a number above zero, found 0."),
        (COUNTER + 'max_rate = "-5"', "expected a number above zero"),
        (COUNTER + 'max_rate = "2 * speed"', '/ 8".\n    2 * speed\n        ^'),
        (formula("f", "resource.speed"), "uses no metric"),
        (formula("f", "a +"), '(name = "f"), key "expr": expected a number'),
        (formula("f", "a") * 2, 'number 1 has name = "f" too.'),
        (formula("f", "2 * f"), '"f" uses itself.'),
        (
            formula("a", "b") + formula("b", "c") + formula("c", "a + m") + formula("d", "a"),
            'cycle: "a" uses "b", which uses "c", which uses "a".',
        ),
        ('[[source]]\nmetrics = "bytes-*"\n' + formula("f", "8*bytes-sent"), "Write `bytes-sent`"),
        (formula("a-b-c", "m") + formula("f", "a-b-c"), "Write `a-b-c`"),
        (HOT + "clear = 95", "`clear` is 95.0, which is beyond above = 90.0. Lower it."),
        (RULE + "below = 0\nclear = -1", "Raise it."),
        (HOT + "baseline = 3", "`above` and `baseline` are both set."),
        (HOT + 'per = "day"', "`per` means nothing without `allowance`."),
        (HOT + "days = 7", "`days` means nothing without `baseline`."),
        (HOT + 'side = "both"', "`side` means nothing without `baseline`."),
        (HOT + 'allowance = "1h"\nfor = "5m"', "`allowance` cannot be combined with `for`."),
        (HOT + 'allowance = "25h"', "longer than a day."),
        (RULE + 'allowance = "1h"', "the limit is missing."),
        (USUAL + 'allowance = "1h"', "`baseline` cannot be combined with `allowance`."),
        (USUAL + "clear = 1", "`baseline` cannot be combined with `clear`."),
        (USUAL + "days = 61", "from 1 to 60"),
        (RULE + "baseline = 0", "above zero"),
        (
            GROUPS + HOT + 'group = "cor"',
            'key "group": there is no group "cor". Did you mean "core"?',
        ),
        (GROUPS + HOT + 'group = "Site = ams"', 'Did you mean "site=ams"?'),
        (GROUPS + HOT + 'group = "site"', 'as in "site=VALUE".'),
        (GROUPS + HOT + 'group = "role=peering"', 'Add a [[group]] with by = "role".'),
        ('[retention]\nsamples = "1d"', "`samples` follows `readings`."),
        ('[retention]\nreading = "1d"', 'Did you mean "readings"?'),
    ],
)
def test_a_mistake_is_explained(loaded, text, message):
    with pytest.raises(ConfigError, match=r"channel\.toml") as caught:
        loaded(text)

    assert message in str(caught.value)


def test_formulas_follow_those_that_they_use(loaded):
    for entries in permutations([formula("a", "b + c"), formula("b", "c"), formula("c", "m")]):
        assert [f.name for f in loaded("".join(entries)).formulas] == ["c", "b", "a"]


@pytest.mark.parametrize("cell", ["1,000", "1G", "nan", "1e999"])
@pytest.mark.parametrize(
    "settings", [formula("f", "m / resource.speed"), COUNTER + 'max_rate = "resource.speed"']
)
def test_a_property_in_an_expression_must_be_a_number(loaded, settings, cell):
    sound = "resource,Speed,site\nz,+1e9,ams\ny,,fra\n\n"
    assert len(loaded(settings, sound).inventory) == 2

    with pytest.raises(ConfigError) as caught:
        loaded(settings, f'{sound}a,"{cell}",lon\n')

    assert f'inventory.csv: line 5: `Speed` of "a" is "{cell}", and [[' in str(caught.value)
