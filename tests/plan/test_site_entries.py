"""`[[canister]]`, `[[preaggregator]]` and `[[kafka]]` entries are checked against each other."""

import pytest

from channel.errors import ConfigError
from channel.plan.compiled import from_table, to_table
from channel.plan.conf import load
from channel.plan.model import Canister, Preaggregator
from channel.units import MINUTE

SITE = '[[preaggregator]]\nname = "ams"\n'
TOPIC = '[[kafka]]\nname = "a"\nbrokers = "k:1"\ntopics = "t"\nformat = "influx"\n'


def canister(name, path, more=""):
    return f'[[canister]]\nname = "{name}"\npath = "{path}"\n{more}\n'


def loaded(home, text):
    home.configure(text)
    return load(home.path / "conf")


def test_entries_survive_compiling(home):
    text = canister("ams", "in/a", 'preaggregator = "ams"') + canister("b", "in/ab") + SITE + TOPIC
    plan = loaded(home, f'[channel]\nwait = "5m"\n{text}')
    assert plan.canisters == (Canister("ams", "in/a", "ams"), Canister("b", "in/ab"))
    assert plan.preaggregators == (Preaggregator("ams"),)
    assert (plan.wait, plan.topics[0].brokers) == (5 * MINUTE, ("k:1",))
    assert from_table(to_table(plan)) == plan


@pytest.mark.parametrize(
    ("text", "key", "advice"),
    [
        (canister("../a", "in"), "name", "letters, digits"),
        ('[[preaggregator]]\nname = "a.b"', "name", "letters, digits"),
        (canister("a", "x") + canister("A", "y"), "name", "another name"),
        (canister("a", "x") + TOPIC, "name", '[[canister]] is named "a"'),
        (SITE + SITE.replace("ams", "AMS"), "name", "another name"),
        (canister("a", "x", 'preaggregator = "amss"') + SITE, "preaggregator", 'mean "ams"'),
        (canister("a", "x") + canister("b", "./y/../x/"), "path", "is also the folder"),
        (canister("a", "x/y") + canister("b", "x"), "path", "overlaps"),
        (canister("a", "sftp://u@h/x") + canister("b", "sftp://v@H:22/x/y"), "path", "overlaps"),
        (canister("a", "staging/do/a"), "path", "outside it"),
        (canister("a", "ftp://h/x"), "path", "not supported"),
        (SITE + 'path = "sftp://u:hunter2@h/x"', "path", "no password"),
    ],
)
def test_a_mistake_names_its_key_and_its_fix(home, text, key, advice):
    with pytest.raises(ConfigError) as caught:
        loaded(home, text)
    assert f'key "{key}"' in str(caught.value)
    assert advice in str(caught.value)
    assert "hunter2" not in str(caught.value)
