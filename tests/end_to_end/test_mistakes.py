"""A user's mistake gets a message that names it, the right exit status, and no traceback.

The harness fails any command that raises an exception or prints a traceback.
"""

import pytest
from support.harness import long_csv, polls

# Each configuration with a word that its error must contain.
BAD_CONFS = [
    ("[channel\n", "line"),
    ("[chanel]\nsubchannels = 2\n", "chanel"),
    ("[channel]\nsubchanels = 2\n", "subchanels"),
    ("[channel]\nsubchannels = 0\n", "subchannels"),
    ('[channel]\nsubchannels = "two"\n', "subchannels"),
    ('[channel]\ntimezone = "Mars/Olympus"\n', "Mars/Olympus"),
    ('[[metric]]\nmatch = "m"\nkind = "meter"\n', "counter"),
    ('[metric]\nmatch = "m"\n', "metric"),
    ('[[group]]\nmatch = "r*"\n', "name"),
    ('[[threshold]]\nname = "hot"\nmetric = "m"\n', "above"),
    ('[[threshold]]\nname = "hot"\nabove = 1\n', "metric"),
    ('[[threshold]]\nname = "hot"\nmetric = "m"\nabove = "high"\n', "above"),
]


@pytest.mark.parametrize(("conf", "word"), BAD_CONFS)
def test_a_bad_configuration_is_named_and_nothing_moves(home, conf, word):
    home.configure(conf)
    outcome = home.load(long_csv(*polls(1)), status=2)

    assert "channel.toml" in outcome.stderr
    assert word in outcome.stderr
    assert home.names("do") == ["data.csv"]


def test_a_mended_configuration_lets_the_waiting_file_load(home):
    home.configure("[channel]\nsubchannels = 0\n")
    home.load(long_csv(*polls(3)), status=2)
    home.configure("[channel]\nsubchannels = 2\n\n[history]\nmetrics = []\n")
    home.run()

    assert home.value("select count(*) from readings") == 3


def test_an_inventory_needs_a_resource_column(home):
    home.configure("", inventory="device,site\nr1,ams\n")
    message = home.run(status=2).stderr

    assert "inventory.csv" in message
    assert "resource" in message


@pytest.mark.parametrize(
    ("arguments", "word", "status"),
    [
        (["query", "selec 1"], "selec", (1, 2)),
        (["query", "select * from nowhere"], "nowhere", (1, 2)),
        (["query", "select colour from readings"], "colour", (1, 2)),
        (["query", "select 1", "--format", "yaml"], "yaml", 2),
        (["query"], "SQL", 2),
        (["run", "loader9"], "loader9", 2),
        (["run", "cme.7"], "cme.7", 2),
        (["inspect", "absent.parquet"], "absent.parquet", (1, 2)),
        (["launch"], "launch", 2),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_a_wrong_command_is_explained(home, arguments, word, status):
    outcome = home.process(*arguments, status=status)

    assert word in outcome.stderr
    assert outcome.stdout == ""


def test_inspecting_a_damaged_file_is_explained(home):
    path = home.path / "damaged.parquet"
    path.write_bytes(b"PAR1" + bytes(100))

    assert "damaged.parquet" in home.channel("inspect", path, status=(1, 2, 3)).stderr


def test_inspecting_a_stored_file_checks_its_footer(home):
    home.load(long_csv("2025-03-02T10:00:00Z,r199,m,1"))
    [path] = home.store.glob("readings/**/*.parquet")
    path.write_bytes(path.read_bytes().replace(b'"r199"', b'"r099"'))

    assert f"{path.name} is damaged" in home.channel("inspect", path, status=1).stderr


def test_the_installed_command_exits_with_3_when_input_is_set_aside(home):
    home.drop("bad.csv", "nonsense\n")

    assert home.process("run", status=None).status == 3
