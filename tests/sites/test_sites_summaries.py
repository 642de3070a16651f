"""What a site sends, keeps and reports, and what the centre makes of it."""

import pytest
from manager.running import staying, until
from sites.estate import Estate, minute

OWNERS = {"a1": "ams", "a2": "ams", "f1": "fra"}
HOURS = "select hour, complete, missing from hours order by hour"


@pytest.fixture
def estate(home):
    return Estate(home, OWNERS)


def test_a_replay_applies_a_new_plan_at_the_sites(estate, home):
    for canister in OWNERS:
        estate.poll(canister, range(0, 130, 10))
    estate.run()
    estate.rules.conf["threshold"] = [{"name": "cold", "metric": "m", "below": 50}]
    estate.rules.conf["formula"] = [{"name": "twice", "expr": "2 * m"}]
    estate.rules.conf["group"] = [{"name": "a", "match": "a*"}]
    estate.configure()
    estate.run()
    assert home.query("select distinct threshold from violations") == [("hot",)]

    home.channel("replay", "--from", "2025-03-01", "--to", "2025-03-04")
    estate.assert_tables()


def test_hours_name_a_silent_site_until_it_catches_up(estate, home):
    for canister, last in [("a1", 130), ("a2", 70), ("f1", 130)]:
        estate.poll(canister, range(0, last, 10))
    estate.run(without=["fra"])
    assert estate.untaken("f1")
    assert home.query(HOURS) == [
        (minute(0), False, "fra"),
        (minute(60), False, "a2, fra"),
        (minute(120), False, "ams, fra"),
    ]

    estate.set_active("fra", False)
    estate.run()
    assert estate.untaken("f1")
    assert home.query(HOURS)[:2] == [(minute(0), True, None), (minute(60), False, "a2")]

    estate.set_active("fra", True)
    estate.poll("a2", [120])
    estate.run()
    assert [complete for _, complete, _ in home.query(HOURS)] == [True, True, False]
    estate.assert_tables()


def test_no_source_is_named_before_the_wait_is_over(estate, home):
    estate.rules.conf["channel"] = {"wait": "9000d"}
    estate.configure()
    estate.poll("a1", [0, 10])
    estate.run()
    assert home.query(HOURS) == [(minute(0), False, None)]


def test_the_statistics_line_counts_aggregates_keys_and_paths(estate, home):
    estate.rules.conf.update(history={"metrics": []}, threshold=[])
    estate.configure()
    home.run("pbl", "fte")
    estate.poll("a1", range(0, 120, 10))
    estate.poll("a1", range(0, 120, 10), metric="n")
    estate.poll("a2", range(0, 60, 10))
    assert (
        "preaggregator.ams aggregates/keys/paths: read 30/3/2, "
        "written before preaggregation 30/3/2, written after preaggregation 5/3/2, held 30/3/2, "
        "waiting to be collected 5/3/2, waiting to be trimmed 0/0/0"
    ) in home.run("preaggregator.ams").stderr

    estate.run()
    estate.poll("a2", [60, 70])
    assert (
        "read 2/1/1, written before preaggregation 2/1/1, written after preaggregation 1/1/1, "
        "held 32/3/2, waiting to be collected 1/1/1, waiting to be trimmed 5/3/2"
    ) in home.run("preaggregator.ams").stderr


def test_a_site_trims_only_what_the_centre_has_acknowledged(estate, home):
    estate.rules.conf["staging"] = {"done_size": "1kB"}
    estate.configure()
    home.run("pbl", "fte")
    estate.poll("a1", range(0, 120, 10))
    home.run("preaggregator.ams")
    sent = home.names("preaggregator.ams/output")
    assert sent

    home.run("preaggregator.ams", "fte", "collector", "dldr")
    assert home.names("preaggregator.ams/output") == sent

    estate.run()
    estate.run()
    assert not home.names("preaggregator.ams/output")
    assert not home.names("preaggregator.ams/done")
    estate.assert_tables()


@pytest.mark.parametrize(
    ("folder", "before"),
    [
        ("preaggregator.ams/output", []),
        ("summaries/ams/do", ["fte"]),
        ("summaries/ams/output", ["fte", "collector"]),
    ],
)
def test_a_damaged_summary_is_sent_again(estate, home, folder, before):
    home.run("pbl", "fte")
    estate.poll("a1", range(0, 120, 10))
    home.run("preaggregator.ams")
    if before:
        home.run(*before)
    path = home.staging / folder / home.names(folder)[1]
    content = path.read_bytes()
    path.unlink()
    path.write_bytes(content[:40] + bytes([content[40] ^ 1]) + content[41:])

    estate.run()
    estate.assert_tables()


def test_under_watch_an_hour_and_a_violation_arrive(home):
    estate = Estate(home, {"a1": "ams"})
    estate.sites["ams"]["every"] = "1s"
    estate.configure()
    with staying(home, "run", "--watch"):
        estate.poll("a1", [0, 10])
        until(lambda: home.query("select count from resource_hourly") == [(2,)])
        estate.poll("a1", [30, 60])
        until(lambda: home.query(HOURS)[:1] == [(minute(0), True, None)])
        until(lambda: home.query("select started from violations") == [(minute(30),)])
    estate.run()
    estate.assert_tables()
