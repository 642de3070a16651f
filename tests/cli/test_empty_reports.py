"""A report with no rows says why."""

from support.harness import long_csv


def test_an_empty_report_names_the_home_the_metric_or_the_range(home):
    top = "report", "top", "--metric"
    assert "has no samples yet" in home.channel(*top, "load").stderr

    home.drop("a.csv", long_csv("2025-03-02T10:00:00Z,r1,load,1"))
    home.channel("run")

    assert home.channel(*top, "load").stderr == ""
    assert 'Did you mean "load"?' in home.channel(*top, "loads").stderr
    assert "No rows from 2025-04-01" in home.channel(*top, "load", "--month", "2025-04").stderr
