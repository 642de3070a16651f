"""Bills, against a calculation that goes second by second in exact fractions."""

import csv
import io
import math
import random
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from itertools import pairwise

import pytest
from sites.estate import Estate
from support.harness import long_csv

from channel import tuning

MARCH = datetime(2026, 2, 28, 23, tzinfo=UTC)  # its start in Amsterdam
CONF = """
[channel]
timezone = "Europe/Amsterdam"
subchannels = 2
[[metric]]
match = "*_octets"
kind = "counter"
[[formula]]
name = "in_bits"
expr = "8 * in_octets"
[[group]]
name = "all"
match = "*"
[[group]]
by = "customer"
"""


def at(seconds):
    return (MARCH + timedelta(seconds=seconds)).isoformat()


def rows(resource, metric, readings):
    return [f"{at(second)},{resource},{metric},{value}" for second, value in readings]


def bill(home, *options, span=("--month", "2026-03")):
    text = home.channel("report", "billing", *options, *span, "--format", "csv").stdout
    return list(csv.DictReader(io.StringIO(text)))


def slot_rates(readings):
    seconds = defaultdict(list)
    for (begun, old), (ended, new) in pairwise(readings):
        for second in range(begun, ended) if new >= old else ():
            seconds[second // 300].append((new - old, ended - begun))
    return {
        slot: sum(Fraction(*rate) * rates.count(rate) for rate in set(rates)) / len(rates)
        for slot, rates in seconds.items()
    }


@pytest.mark.parametrize("slice_rows", [60, tuning.SLICE_ROWS])
def test_a_group_with_jitter_gaps_resets_and_moves(home, monkeypatch, slice_rows):
    rng, polls = random.Random(slice_rows), {}
    for resource, every in {"a": 300, "b": 300, "c": 60, "d": 900, "other": 300}.items():
        value, polls[resource] = 0, []
        for second in range(-1800, 30_000, every):
            value = 0 if rng.random() < 0.02 else value + rng.randrange(10**9)
            if rng.random() > 0.03:
                polls[resource].append((second + rng.randint(-25, 25), value))
    member = {
        "a": lambda t: True,
        "b": lambda t: t < 10_000,
        "c": lambda t: t >= 6000,
        "d": lambda t: not 3000 <= t < 9100,
    }
    home.configure(
        CONF,
        f"resource,customer,valid_from\na,x,\nb,x,\nb,y,{at(10_000)}\nc,x,{at(6000)}\n"
        f"d,x,\nd,y,{at(3000)}\nd,x,{at(9100)}\nother,y,\n",
    )
    home.load(long_csv(*(row for r in polls for row in rows(r, "in_octets", polls[r]))))
    monkeypatch.setattr(tuning, "SLICE_ROWS", slice_rows)

    sums, present = defaultdict(Fraction), defaultdict(int)
    for resource, is_member in member.items():
        for slot, rate in slot_rates(polls[resource]).items():
            if slot >= 0 and is_member(slot * 300):
                sums[slot] += rate
                present[slot] += 1
    p95 = sorted(sums.values())[math.ceil(Fraction(95, 100) * len(sums)) - 1]
    short = sum(n < sum(test(s * 300) for test in member.values()) for s, n in present.items())

    octets, bits, larger = bill(
        home, "--group", "customer=x", "--metric", "in_octets", "--metric", "in_bits"
    )
    assert float(octets["p95"]) == pytest.approx(float(p95), rel=1e-12)
    assert float(octets["mean"]) == pytest.approx(float(sum(sums.values()) / len(sums)), rel=1e-12)
    assert float(bits["p95"]) == pytest.approx(8 * float(p95), rel=1e-12)
    assert larger == bits | {"metric": "max(in_octets, in_bits)"}
    assert (int(octets["slots"]), int(octets["partial_slots"])) == (len(sums), short)
    assert int(octets["expected_slots"]) == 31 * 288 - 12  # the clocks go forward


def test_members_that_peak_at_different_times_are_summed_slot_by_slot(home):
    home.configure(CONF)
    up, down = ([(300 * n, sign * n + 50) for n in range(40)] for sign in (1, -1))
    home.load(long_csv(*rows("a", "bps", up), *rows("b", "bps", down)))

    assert bill(home, "--group", "all", "--metric", "bps")[0]["p95"] == "100"
    assert bill(home, "--resource", "a", "--metric", "bps")[0]["p95"] == "87"  # rank 38 of 40


def test_a_rate_stamped_at_midnight_belongs_to_the_month_that_ends(home):
    home.configure(CONF)
    home.load(long_csv(*rows("a", "in_octets", [(-300, 0), (0, 3000), (300, 3300)])))

    for month, p95 in {"2026-02": "10", "2026-03": "1"}.items():
        [row] = bill(home, "--resource", "a", "--metric", "in_octets", span=("--month", month))
        assert (row["p95"], row["slots"]) == (p95, "1")


def test_jitter_leaves_no_hole_in_a_gauge_but_a_missed_poll_does(home):
    home.configure(CONF)
    home.load(long_csv(*rows("a", "bps", [(1, 1), (299, 3), (601, 7), (1201, 6)])))

    [row] = bill(home, "--resource", "a", "--metric", "bps")
    assert (row["slots"], row["mean"]) == ("4", "5")  # 2, 5, 7, none, 6


def test_purged_readings_give_no_bill(home):
    home.configure(CONF + '[retention]\nreadings = "2d"\n')
    home.load(long_csv(*rows("a", "bps", [(86_400 * n, n) for n in range(6)])))
    options = "--resource", "a", "--metric", "bps"

    refused = home.channel("report", "billing", *options, "--month", "2026-03", status=1)
    assert "purged" in refused.stderr
    assert not refused.stdout
    assert bill(home, *options, span=("--from", "2026-03-05"))[0]["p95"] == "5"


def test_readings_at_a_site_give_no_bill(home):
    estate = Estate(home, {"far": "ams", "near": None})
    for canister in estate.owners:
        estate.poll(canister, range(0, 130, 5))
    estate.run()
    month = "--month", "2025-03"

    for who in (("--group", "all"), ("--resource", "far")):
        refused = home.channel("report", "billing", *who, "--metric", "m", *month, status=1)
        assert "far are only at a site" in refused.stderr
    assert bill(home, "--resource", "near", "--metric", "m", span=month)[0]["p95"] == "120"
    assert "only at a site" in home.channel("export", "--grain", "sample").stderr


def test_mistakes_are_named(home):
    home.load(long_csv(*rows("a", "bps", [(0, 1)])))
    for options, status, words in [
        (["--resource", "b", "--month", "2026-03"], 2, "no resource 'b'"),
        (["--group", "g", "--month", "2026-03"], 2, "no group 'g'"),
        (["--month", "2026-03"], 2, "either a resource or a group"),
        (["--resource", "a"], 2, "--month"),
        (["--resource", "a", "--month", "2026-05"], 1, "no samples"),
    ]:
        outcome = home.channel("report", "billing", "--metric", "bps", *options, status=status)
        assert words in outcome.stderr
