"""Which home a command works in when none is named."""

import json

import pytest
from click.testing import CliRunner

from channel.cli import cli


def home_seen_from(folder, monkeypatch):
    folder.mkdir(parents=True, exist_ok=True)
    monkeypatch.chdir(folder)
    result = CliRunner().invoke(cli, ["status", "--json"], env={"CHANNEL_HOME": None})
    return json.loads(result.stdout)["home"]


@pytest.mark.parametrize("inside", [".", "conf", "staging/do/ams", "staging/failed", "store"])
def test_a_homes_own_folders_stand_for_it(home, monkeypatch, inside):
    home.channel("init")

    assert home_seen_from(home.path / inside, monkeypatch) == str(home.path.resolve())


def test_any_other_folder_is_a_home_of_its_own(home, monkeypatch):
    home.channel("init")
    site = home.staging / "preaggregator.ams/site"
    (site / "staging").mkdir(parents=True)

    for folder in (site, home.path / "trial"):
        assert home_seen_from(folder, monkeypatch) == str(folder.resolve())


@pytest.mark.parametrize("place", range(3))
def test_a_report_takes_the_home_before_between_or_after_its_words(home, tmp_path, place):
    (named := tmp_path / "named").mkdir()
    words = ["report", "top", "--metric", "m"]
    words[place:place] = "--home", named

    assert f"{named} has no samples" in home.channel(*words).stderr
