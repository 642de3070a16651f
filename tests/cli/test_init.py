"""`channel init`, and the commented configuration that it writes."""

import re
import shutil
import subprocess

import pytest
from support.harness import REPOSITORY

from channel.plan.conf import load
from channel.plan.model import Group, Metric, Plan, Threshold

TEMPLATE = "channel/plan/channel.toml"


@pytest.mark.skipif(
    not (shutil.which("git") and (REPOSITORY / ".git").exists()), reason="this is no git checkout"
)
def test_the_committed_configuration_is_the_template():
    """The repository's root is a home, so the working copy is the user's to edit."""

    def committed(path):
        return subprocess.check_output(["git", "show", f"HEAD:{path}"], cwd=REPOSITORY)

    assert committed("conf/channel.toml") == committed(TEMPLATE)


def test_a_new_home_has_the_template(home):
    fresh = home.path / "new/home"
    outcome = home.channel("init", fresh)
    expected = (REPOSITORY / TEMPLATE).read_bytes()

    assert (fresh / "conf/channel.toml").read_bytes() == expected
    assert list((fresh / "staging/do").iterdir()) == []
    assert load(fresh / "conf") == Plan()
    assert f"channel run --home {fresh}" in outcome.stderr


@pytest.mark.parametrize("words", [("--home", "{}", "init"), ("init", "--home", "{}")])
def test_the_home_option_names_the_folder(home, words):
    home.channel(*(word.format(home.path / "named") for word in words))

    assert (home.path / "named/conf/channel.toml").is_file()
    assert not (home.path / "conf").exists()


def test_the_examples_are_valid_when_uncommented(home):
    home.channel("init")
    text = (home.path / "conf/channel.toml").read_text(encoding="utf-8")
    home.configure(re.sub(r"(?m)^#(?=\S)", "", text))
    plan = load(home.path / "conf")

    assert (plan.timezone, plan.subchannels) == ("Europe/Amsterdam", 2)
    assert plan.source_rule("a-cisco.csv.gz").resource == ("Producer", "interface-name")
    assert plan.metrics[0] == Metric("*_octets", "counter")
    assert plan.groups == (
        Group(by="site"),
        Group(name="core", match=("core-*",), where=(("role", "core"),)),
    )
    assert plan.thresholds[0] == Threshold("hot", "utilization", above=90, severity="critical")
    assert [rule.name for rule in plan.thresholds[1:]] == ["congested", "often-slow", "unusual"]


def test_nothing_is_overwritten(home):
    home.configure("# mine\n")
    waiting = home.drop("data.csv", "mine")

    assert "Kept" in home.channel("init").stderr
    assert (home.path / "conf/channel.toml").read_text() == "# mine\n"
    assert waiting.read_text() == "mine"


def test_a_file_cannot_be_a_home(home):
    (home.path / "taken").touch()

    assert "taken" in home.channel("init", home.path / "taken", status=2).stderr
