"""The commands around a run: `init`, `status`, `inspect` and `demo`."""

import json

from support.harness import Home, long_csv, polls


def test_init_makes_a_home_that_runs(home):
    home.process("init", "fresh")
    fresh = Home(home.path / "fresh")

    assert "#" in (fresh.path / "conf/channel.toml").read_text(encoding="utf-8")
    assert (fresh.staging / "do").is_dir()
    fresh.load(long_csv(*polls(3)))
    assert fresh.value("select count(*) from readings") == 3


def test_init_keeps_an_existing_configuration(home):
    conf = "[channel]\nsubchannels = 3\n"
    home.configure(conf)
    home.channel("init", home.path, status=(0, 1, 2))

    assert (home.path / "conf/channel.toml").read_text() == conf


def test_the_home_option_overrides_the_environment(home, tmp_path):
    other = Home(tmp_path / "other")
    other.drop("data.csv", long_csv(*polls(3)))
    home.channel("run", "--home", other.path)

    assert other.value("select count(*) from readings") == 3
    assert home.value("select count(*) from readings") == 0


def test_status_names_every_component(home):
    home.configure("[channel]\nsubchannels = 2\n")
    home.load(long_csv(*polls(3)))
    text = home.channel("status").stdout
    as_json = json.dumps(json.loads(home.channel("status", "--json").stdout))

    for component in ("pbl", "collector", "fte", "cme.1", "cme.2", "ldr", "dldr"):
        assert component in text
        assert f'"{component}"' in as_json


def test_status_counts_waiting_files_and_leaves_them_alone(home):
    for n in range(37):
        home.drop(f"poll-{n}.csv", long_csv(*polls(1, start=n)))
    lines = home.channel("status").stdout.splitlines()

    assert any("collector" in line and "37" in line.split() for line in lines)
    assert len(home.names("do")) == 37


def test_status_works_in_an_empty_home(home):
    assert "collector" in home.channel("status").stdout
    assert json.loads(home.channel("status", "--json").stdout)


def test_inspect_says_what_a_staged_file_holds_and_where_it_came_from(home):
    home.load(long_csv(*polls(137, ["router-1"])), "morning-poll.csv")
    [name] = home.names("cme.1/done")
    text = home.channel("inspect", home.staging / "cme.1/done" / name).stdout

    for word in ("morning-poll.csv", "137", "resource", "plan"):
        assert word in text


def test_inspect_reads_every_file_that_a_run_leaves(home):
    home.load(long_csv(*polls(3)))
    paths = list(home.path.glob("**/*.parquet"))

    assert paths
    for path in paths:
        assert "rows" in home.channel("inspect", path).stdout.lower(), path


def test_demo_fills_a_home_of_its_own(home):
    outcome = home.process("demo")
    [store] = home.path.glob("*/store")

    assert outcome.stdout
    assert not home.store.exists()
    for table in ("readings", "resource_hourly", "group_daily", "violations"):
        assert Home(store.parent).value(f"select count(*) from {table}") > 0
