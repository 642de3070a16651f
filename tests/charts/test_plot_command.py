"""`channel plot`, and the lines that it draws."""

import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from support.harness import Home, long_csv

from channel.api import Channel
from channel.charts import chart_of

ODD = r"$\frac{a$ <b>&_x 東京"
CONF = """
[channel]
timezone = "Asia/Kolkata"
[[group]]
name = "all"
match = "*"
[[threshold]]
name = "_hot $x$"
metric = "load"
above = 90
"""


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    """Polls each ten minutes from 00:00 to 05:50 local time, but none from 02:00 to 03:50."""
    home = Home(tmp_path_factory.mktemp("plots"))
    home.configure(CONF)
    times = [f"2025-03-02T{h:02d}:{m}0:00" for h in (0, 1, 4, 5) for m in range(6)]
    names = ODD, "core-1"
    home.load(long_csv(*(f"{t},{r},load,{n}" for n, t in enumerate(times) for r in names)))
    return home


def test_names_are_plain_text_and_times_are_local(loaded, tmp_path):
    out = tmp_path / "a.svg"
    span = "--from", "2025-03-02", "--to", "2025-03-02T06:00"
    loaded.channel("plot", "--resource", ODD, "--metric", "load", *span, "--out", out)

    texts = {text.text for text in ElementTree.parse(out).findall(".//{*}text")}
    assert {ODD, "_hot $x$: above 90", "02 Mar", "06:00"} <= texts
    assert "2025-03-02 00:00 to 2025-03-02 06:00, Asia/Kolkata" in texts


def test_a_group_as_png(loaded, tmp_path):
    loaded.channel("plot", "--group", "all", "--metric", "load", "--out", tmp_path / "a.PNG")

    assert (tmp_path / "a.PNG").read_bytes().startswith(b"\x89PNG")


def test_gaps_break_the_line(loaded):
    channel, gap = Channel(loaded.path), np.nan
    _, _, samples, _ = chart_of(channel, "load", resource="core-1").line()
    _, least, mean, most = chart_of(channel, "load", group="all").line()

    np.testing.assert_equal(samples, [*range(12), gap, *range(12, 24)])
    np.testing.assert_equal(least, [0, 0, 6, 6, gap, 12, 12, 18, 18])
    np.testing.assert_equal([mean, most], [least + 2.5, least + 5])


def test_a_slower_pace_is_no_gap(home):
    minutes = [*range(10), *range(10, 60, 5)]
    home.load(long_csv(*(f"2025-03-02T00:{m:02d}:00Z,r,m,1" for m in minutes)))

    assert chart_of(Channel(home.path), "m", resource="r").line()[2].tolist() == [1] * 20


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--resource Core1 --metric load", 'no resource "Core1". Did you mean "core-1"?'),
        ("--resource core-1 --metric lood", 'no metric "lood". Did you mean "load"?'),
        ("--group zzz --metric load", 'no group "zzz". There are "all".'),
        ("--group all --metric load --to 2024-01-01", "no samples in this range"),
        ("--group all --metric load --from soon", "is not like 2026-03-02"),
        ("--metric load", "either --resource or --group"),
        ("--group all --metric load --out a.gif", ".png or .svg"),
    ],
)
def test_mistakes(loaded, tmp_path, arguments, message):
    outcome = loaded.channel("plot", "--out", tmp_path / "a.png", *arguments.split(), status=2)

    assert message in outcome.stderr
    assert not list(tmp_path.iterdir())


def test_without_matplotlib(loaded):
    code = "import sys; sys.modules['matplotlib'] = None; from channel.cli import main; main()"
    arguments = ["--home", ".", "plot", "--group", "all", "--metric", "load", "--out", "a.png"]
    done = subprocess.run(
        [sys.executable, "-c", code, *arguments], cwd=loaded.path, capture_output=True, text=True
    )

    assert (done.returncode, ".[plot]" in done.stderr) == (2, True)
