"""`channel.toml` becomes a plan, or an error that names the file, the key and the fix."""

import re
import subprocess
import sys
from dataclasses import fields

import pytest
from support.harness import REPOSITORY

from channel.errors import ConfigError
from channel.plan.conf import fingerprint, load
from channel.plan.model import Group, Metric, Plan, Source, Threshold
from channel.plan.sections import RULES, SETTINGS

EVERYTHING = """\ufeff
[channel]
timezone = "Asia/Kolkata"
subchannels = 4

[[source]]
match = "*.csv.gz"
timestamp = 1
resource = ["Producer", 3]
metrics = "bytes-*"
encoding = "cp1252"
decimal = ","

[[metric]]
match = "*_octets"
kind = "counter"

[[group]]
by = "site"

[[group]]
name = "core"
match = "core-*"
where = { vlan = 10, role = "p" }

[[threshold]]
name = "idle"
metric = "load"
below = 0

[history]
metrics = []
"""
HOT = '[[threshold]]\nname = "hot"\nmetric = "m"\n'


def loaded(folder, text):
    (folder / "channel.toml").write_text(text, encoding="utf-8")
    return load(folder)


def test_no_files_give_the_defaults(tmp_path):
    plan = load(tmp_path / "conf")

    assert plan == Plan()
    assert plan.inventory is None


def test_every_table_reaches_the_plan(tmp_path):
    assert loaded(tmp_path, EVERYTHING) == Plan(
        timezone="Asia/Kolkata",
        subchannels=4,
        sources=(
            Source(
                "*.csv.gz",
                timestamp=1,
                resource=("Producer", 3),
                metrics=("bytes-*",),
                encoding="cp1252",
                decimal=",",
            ),
        ),
        metrics=(Metric("*_octets", "counter"),),
        groups=(
            Group(by="site"),
            Group(name="core", match=("core-*",), where=(("role", "p"), ("vlan", "10"))),
        ),
        thresholds=(Threshold("idle", "load", below=0.0),),
        history=(),
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[channel]\ntimezone = UTC", "line 2"),
        ("[[thresholds]]", 'unknown table "thresholds". Did you mean "threshold"?'),
        ("subchannels = 2", "It belongs under [channel]."),
        ("[metric]", "write [[metric]] with double brackets"),
        ("[[channel]]", "write [channel] with single brackets"),
        ("[channel]\nsubchanels = 2", 'unknown key "subchanels". Did you mean "subchannels"?'),
        ("[channel]\nabove = 2", "It belongs under [[threshold]]."),
        ("[channel]\nsubchannels = 0", "expected a whole number from 1 to 256, found 0."),
        ("[channel]\nsubchannels = true", "found true."),
        ('[channel]\nsubchannels = "2"', "Remove the quotes."),
        ('[channel]\ntimezone = "amsterdam"', 'Did you mean "Europe/Amsterdam"?'),
        ('[channel]\ntimezone = "Europe"', "expected an IANA time zone"),
        ('[channel]\ntimezone = "localtime"', "expected an IANA time zone"),
        ("[history]\nmetrics = [1]", '[history], key "metrics": expected text in quotes, found 1.'),
        ("[[source]]\ntimestamp = 0", "its position from 1, found 0."),
        ('[[source]]\nencoding = "hex"', "expected an encoding"),
        ('[[source]]\n[[source]]\nmatch = "*"', 'number 1 has match = "*" too.'),
        ('[[metric]]\nmatch = "m"\nkind = "Counter"', 'Did you mean "counter"?'),
        ('[[metric]]\nkind = "counter"', "[[metric]] number 1: `match` is missing."),
        ('[[group]]\nmatch = "r*"', "`name` or `by` is missing."),
        ('[[group]]\nname = "core"', "nothing says who belongs."),
        ('[[group]]\nby = "site"\nmatch = "r*"', "takes no other key."),
        ('[[group]]\nname = "site=ams"\nmatch = "r*"', 'expected a name without "="'),
        ('[[group]]\nby = "site"\n' * 2, 'number 1 has by = "site" too.'),
        ('[[group]]\nname = "g"\nwhere = { role = ["p"] }', "one value in quotes for role"),
        (HOT, '[[threshold]] number 1 (name = "hot"): the limit is missing.'),
        (HOT + "above = 1\nbelow = 0", "are both set."),
        (HOT + "above = nan", "expected a finite number, found nan."),
        (f"{HOT}above = 1\n" * 2, 'number 2 (name = "hot"): number 1 has name = "hot" too.'),
    ],
)
def test_a_mistake_is_explained(tmp_path, text, message):
    with pytest.raises(ConfigError, match=r"channel\.toml") as caught:
        loaded(tmp_path, text)

    assert message in str(caught.value)


def test_a_file_that_cannot_be_read_is_not_taken_for_absent(tmp_path):
    (tmp_path / "inventory.csv").symlink_to("elsewhere.csv")
    with pytest.raises(ConfigError, match=r"inventory\.csv is a link to nothing"):
        load(tmp_path)

    (tmp_path / "channel.toml").mkdir()
    with pytest.raises(ConfigError, match=r"channel\.toml cannot be read"):
        load(tmp_path)


def test_the_fingerprint_follows_the_bytes_of_both_files(tmp_path):
    def of(settings, inventory):
        (tmp_path / "channel.toml").write_text(settings)
        (tmp_path / "inventory.csv").write_text(inventory)
        return fingerprint(tmp_path)

    assert of("a", "b") == of("a", "b")
    assert len({of("", ""), of("ab", ""), of("a", "b"), of("", "ab"), of("a", "c")}) == 5


def test_every_field_of_the_model_has_a_key():
    reached = {rules.field for rules in RULES.values()}
    reached |= {settings.field_of(key) for settings in SETTINGS.values() for key in settings.keys}

    assert reached == {field.name for field in fields(Plan)} - {
        "number",
        "inventory",
        "declared",
        "tenures",
    }
    for rules in RULES.values():
        assert set(map(rules.field_of, rules.keys)) == {field.name for field in fields(rules.model)}


@pytest.mark.parametrize(("name", "section"), (SETTINGS | RULES).items(), ids=[*SETTINGS, *RULES])
def test_every_key_is_documented_under_its_table(name, section):
    page = (REPOSITORY / "docs/configuration.md").read_text(encoding="utf-8")
    [part] = [part for part in page.split("\n## ") if f"[{name}]" in part.partition("\n")[0]]
    if elsewhere := re.search(r"\((\S+\.md)\)\shas\sthe\skeys", part):
        part = (REPOSITORY / "docs" / elsewhere[1]).read_text(encoding="utf-8")

    assert [key for key in section.keys if not re.search(rf"\n\|[^|]*`{key}`[^|]*\|", part)] == []


def test_the_package_imports_nothing_slow():
    code = (
        "import sys; from channel.plan import compiled, conf, inventory, profiles; "
        "assert not {'pandas', 'pyarrow.dataset'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
