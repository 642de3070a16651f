"""What `channel run` and `channel replay` say."""

import os
import re

import pytest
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


def test_the_longest_name_has_a_gap_after_it_too(home):
    home.configure(
        '[[preaggregator]]\nname = "ams"\n'
        '[[canister]]\nname = "one"\npath = "one"\npreaggregator = "ams"\n'
    )
    (home.path / "one/do").mkdir(parents=True)
    (home.path / "one/do/a.csv").write_text(long_csv(*polls(1)))
    os.utime(home.path / "one/do/a.csv", (1, 1))
    said = home.run().stderr

    names = re.findall(r"(?m)^(?:pbl|preaggregator\.ams|collector)  +", said)
    assert [len(name) for name in names] == [len("preaggregator.ams  ")] * 3


@pytest.mark.parametrize("word", ["some/file.csv", "polls.csv.gz"])
def test_a_file_in_place_of_a_component_points_to_the_inbox(home, word):
    assert f"copy it to {home.staging / 'do'}" in home.run(word, status=2).stderr


@pytest.mark.parametrize("word", ["loader", "collector.ams", "cme.9"])
def test_a_wrong_component_does_not(home, word):
    assert "copy it" not in home.run(word, status=2).stderr


def test_a_run_ends_though_a_preaggregator_has_no_canisters(home):
    home.configure('[[preaggregator]]\nname = "ams"\n')

    assert "Finished" in home.process("run").stderr
