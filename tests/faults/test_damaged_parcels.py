"""Staged files that are damaged on their way are made again."""

import random
import shutil

import pytest
from support import scenario
from support.compare import assert_tables
from support.harness import long_csv, polls


def flip(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 0xFF
    path.write_bytes(content)


def truncate(path):
    path.write_bytes(path.read_bytes()[:20])


def remove(path):
    path.unlink()


def staged(home, folder):
    return sorted(home.staging.glob(f"{folder}/*.parquet"))


ROUTES = {
    "output": ["collector"],
    "cme.*/do": ["collector", "fte"],
    "cme.*/output": ["collector", "fte", "cme"],
    "ldr/do": ["collector", "fte", "cme", "fte"],
    "ldr/output": ["collector", "fte", "cme", "fte", "ldr"],
    "dldr/do": ["collector", "fte", "cme", "fte", "ldr", "fte"],
}


@pytest.mark.parametrize("harm", [flip, truncate, remove])
@pytest.mark.parametrize("folder", ROUTES)
def test_the_tables_end_as_if_nothing_had_happened(home, folder, harm):
    rng = random.Random(f"{folder} {harm.__name__}")
    case = scenario.generate(rng, subchannels=rng.randint(1, 2))
    reference = case.configure(home)
    count = len(case.files)
    for number in range(4):
        for file in case.files[count * number // 4 : count * (number + 1) // 4]:
            scenario.deliver(file, home, reference)
        for component in ROUTES[folder] if number else ["*"]:
            home.run(component, status=(0, 3))
    files = staged(home, folder)
    for path in rng.sample(files, (len(files) + 1) // 2):
        harm(path)
    assert "made again" in home.run().stderr
    assert_tables(home, reference)
    assert not list(home.staging.glob("failed/*-s*of*.error.txt"))


def test_a_later_correction_still_wins(home):
    for value in (1, 2):
        home.drop("same.csv", long_csv(f"2025-03-02T00:00:00Z,r1,m,{value}"))
        home.run("collector")
    remove(staged(home, "output")[0])
    home.run()
    assert home.query("select value from readings") == [(2,)]
    assert home.query("select loaded, replaced from files order by id") == [(1, 0), (0, 1)]


def test_only_a_changed_raw_file_is_lost(home):
    home.drop("a.csv", long_csv(*polls(2, ["a"])))
    home.drop("b.csv", long_csv(*polls(3, ["b"])))
    home.run("collector")
    [path] = staged(home, "output")
    flip(path)
    (home.staging / "done" / "a.csv").write_text(long_csv(*polls(2, ["x"])))
    home.run(status=3)
    note = home.error(f"cme.1-{path.name}")
    assert "staging/done/a.csv" in note
    assert "b.csv" not in note
    assert home.query("select resource, count(*) from readings group by 1") == [("b", 3)]
    counts = home.query("select name, loaded, rejected from files order by 1")
    assert counts == [("a.csv", 0, 2), ("b.csv", 3, 0)]


def test_the_replay_that_a_note_gives_mends_the_tables(home):
    home.drop("a.csv", long_csv(*polls(3)))
    for component in ROUTES["dldr/do"]:
        home.run(component)
    path = staged(home, "dldr/do")[0]
    flip(path)
    shutil.rmtree(home.staging / "ldr" / "done")
    home.run(status=3)
    assert home.query("select count from resource_daily") == []
    home.channel(*home.error(f"dldr-{path.name}").splitlines()[-1].split()[1:])
    home.run()
    assert home.query("select count, sum from resource_daily") == [(3, 3)]


def test_trimming_spares_what_a_waiting_parcel_is_made_from(home):
    home.configure('[staging]\ndone_size = "0B"\n')
    home.drop("a.csv", long_csv(*polls(3)))
    for component in [*ROUTES["ldr/output"], "dldr"]:
        home.run(component)
    assert not staged(home, "cme.1/done")
    flip(staged(home, "ldr/output")[0])
    home.run()
    assert home.query("select count, sum from resource_daily") == [(3, 3)]
    assert not staged(home, "*ldr/done")
    assert home.names("done") == ["a.csv"]
