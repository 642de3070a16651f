"""What `channel run` and `channel replay` say."""

from support.harness import long_csv, polls


def summary(outcome):
    return dict(line.split(maxsplit=1) for line in outcome.stderr.splitlines() if " " in line)


def test_a_replay_is_counted_as_work(home):
    assert summary(home.channel("replay"))["collector"] == "nothing to do"
    home.load(long_csv(*polls(3, "ab")))

    said = summary(home.channel("replay"))
    assert (said["collector"], said["cme.1"]) == ("replays started: 1", "resources replayed: 2")
    assert summary(home.channel("replay", "--from", "2025-06-01"))["cme.1"] == "nothing to do"
    assert summary(home.run())["collector"] == "nothing to do"


def test_so_is_the_replay_for_a_new_time_zone(home):
    home.load(long_csv(*polls(3, "ab")))
    home.configure('[channel]\ntimezone = "Asia/Tokyo"\n')

    said = summary(home.run())
    assert (said["collector"], said["cme.1"]) == ("replays started: 1", "resources replayed: 2")
