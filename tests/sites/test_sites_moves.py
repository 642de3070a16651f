"""A canister changes owner in mid-hour, and its rates and open violations carry on."""

import pytest
from sites.estate import Estate

OWNERS = {"moved": "ams", "a": "ams", "f": "fra"}


def poll(estate, minutes):
    estate.poll("moved", minutes)
    estate.poll("moved", minutes, lambda n: n * n, "octets")


@pytest.mark.parametrize(("first", "second"), [("ams", "fra"), ("ams", None), (None, "ams")])
def test_there_and_back_with_late_data_for_the_time_before(home, first, second):
    estate = Estate(home, OWNERS | {"moved": first})
    estate.poll("f", range(0, 200, 7))
    poll(estate, range(0, 90, 10))
    estate.run()

    estate.move("moved", second)
    poll(estate, [5, *range(90, 150, 10)])
    estate.poll("moved", [40], lambda _: 1)
    estate.run()
    estate.assert_tables()

    estate.move("moved", first)
    poll(estate, [15, 95, *range(150, 200, 10)])
    estate.run()
    estate.assert_tables()
    assert home.value("select count(*) from violations where ended is null") == 2


@pytest.mark.parametrize("owner", ["fra", None])
def test_a_summary_from_before_the_move_cannot_undo_the_new_owners_rows(home, owner):
    estate = Estate(home, OWNERS)
    home.run("pbl", "fte")
    poll(estate, range(0, 90, 10))
    estate.poll("a", range(0, 90, 10))
    home.run("preaggregator.ams")
    assert home.names("preaggregator.ams/output")

    estate.move("moved", owner)
    poll(estate, [5, 90])
    estate.run(without=["ams"])
    estate.run()
    estate.assert_tables()


@pytest.mark.parametrize(("first", "second"), [("ams", "fra"), ("ams", None), (None, "ams")])
def test_a_replay_after_a_move_uses_the_new_owners_readings(home, first, second):
    estate = Estate(home, OWNERS | {"moved": first})
    poll(estate, range(0, 90, 10))
    estate.run()
    estate.move("moved", second)
    poll(estate, [5, 100, 130])
    estate.run()

    home.channel("replay", "--from", "2025-03-01", "--to", "2025-03-04")
    estate.run()
    estate.assert_tables()


def test_a_replay_reaches_a_canister_that_is_back_at_the_collector(home):
    estate = Estate(home, {"moved": None, "a": "ams"})
    poll(estate, range(0, 200, 10))
    for owner in (None, "ams", None):
        estate.move("moved", owner)
        estate.run()

    estate.rules.conf["threshold"] = [{"name": "hot", "metric": "m", "above": 100}]
    estate.configure()
    home.channel("replay", "--from", "2025-03-01", "--to", "2025-03-04")
    estate.assert_tables()


@pytest.mark.parametrize(("first", "second"), [(None, "ams"), ("ams", None)])
def test_a_correction_made_while_away_can_be_undone_after_the_return(home, first, second):
    estate = Estate(home, {"moved": first, "a": "ams"})
    poll(estate, range(0, 200, 10))
    for owner, value in [(first, 70), (second, 1), (first, 70)]:
        estate.move("moved", owner)
        estate.poll("moved", [70], lambda _, value=value: value)
        estate.run()
    estate.assert_tables()
