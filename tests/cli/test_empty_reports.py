"""A report, an export or a section with no rows says why."""

import pytest
from support.harness import long_csv


def test_an_empty_report_names_the_home_the_metric_or_the_range(home):
    top = "report", "top", "--metric"
    assert "has no samples yet" in home.channel(*top, "load").stderr

    home.drop("a.csv", long_csv("2025-03-02T10:00:00Z,r1,load,1"))
    home.channel("run")

    assert home.channel(*top, "load").stderr == ""
    assert 'Did you mean "load"?' in home.channel(*top, "loads").stderr
    assert "No rows from 2025-04-01" in home.channel(*top, "load", "--month", "2025-04").stderr


LOAD = long_csv("2025-03-02T10:00:00Z,r1,load,1")
MISSPELT = """no metric 'loads' has samples. Did you mean "load"?"""


def test_an_empty_export_names_the_home_the_metric_or_the_range(home):
    export = "export", "--metric"
    assert "has no samples yet" in home.channel(*export, "load").stderr

    home.load(LOAD)

    assert home.channel(*export, "lo*").stderr == ""
    assert MISSPELT in home.channel(*export, "loads").stderr
    assert MISSPELT in home.channel(*export, "loads", "--out", home.path / "a.parquet").stderr
    assert "No rows from 2025-04-01" in home.channel(*export, "lo*", "--month", "2025-04").stderr
    assert "No rows before 2025-01-01" in home.channel("export", "--to", "2025-01-01").stderr


def test_one_misspelt_metric_among_others_gets_a_warning(home):
    home.load(LOAD)
    outcome = home.channel("export", "--metric", "lo*d", "--metric", "loads")

    assert ",r1,load," in outcome.stdout
    assert outcome.stderr == f"Warning: {MISSPELT}\n"


@pytest.mark.parametrize("earlier", [False, True])
def test_a_metric_that_has_not_reached_the_dldr_is_not_called_missing(home, earlier):
    if earlier:
        home.load(long_csv("2025-03-01T10:00:00Z,r1,other,1"), "earlier.csv")
    home.drop("a.csv", LOAD)
    home.run("collector", "fte", "cme", "ldr")

    daily = home.channel("export", "--metric", "load", "--grain", "day").stderr
    assert "have none at this grain. Some data has yet to reach every table" in daily
    top = "report", "top", "--month", "2025-04", "--metric"
    assert "No rows from 2025-04-01" in home.channel(*top, "load").stderr
    assert MISSPELT in home.channel(*top, "loads").stderr
    plot = "plot", "--resource", "r1", "--metric", "load", "--out", home.path / "a.png"
    assert "in this range" in home.channel(*plot, "--to", "2025-01-01", status=2).stderr
