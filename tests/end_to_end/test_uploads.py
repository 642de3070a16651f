"""Files that are half written when the channel comes for them."""

import os
import time

import pytest

from channel.intake import arrivals

HEAD = "timestamp,resource,metric,value\n2026-03-02T10:00:00Z,r1,m,5\n2026-03-02T10:05:00Z,r1,m,12"
REST = "34\n2026-03-02T10:10:00Z,r1,m,7\n"
VALUES = "select value from readings order by timestamp"
WHOLE = [(5,), (1234,), (7,)]


@pytest.fixture
def do(home):
    folder = home.staging / "do"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@pytest.fixture
def no_leases(monkeypatch):
    monkeypatch.setattr(arrivals, "_has_writer", lambda _: None)


@pytest.mark.parametrize("name", [".a.csv", "a.csv.tmp", "a.PART", "a.csv.filepart", ".in/a.csv"])
def test_upload_names_are_left_alone(home, do, name):
    (do / name).parent.mkdir(exist_ok=True)
    (do / name).write_text(HEAD + REST)
    home.run()
    assert home.query(VALUES) == []

    (do / name).rename(do / "a.csv")
    home.run()
    assert home.query(VALUES) == WHOLE


def test_an_open_file_is_left_until_it_is_closed(home, do):
    with (do / "a.csv").open("w") as file:
        print(HEAD, end="", file=file, flush=True)
        home.run()
        assert home.query(VALUES) == []
        file.write(REST)
    home.run()
    assert home.query(VALUES) == WHOLE


def test_a_writer_that_stalls_for_ten_seconds_gives_the_whole_number(home, do):
    with (do / "a.csv").open("w") as file:
        print(HEAD, end="", file=file, flush=True)
        for _ in range(5):
            home.run()
            time.sleep(2)
        file.write(REST)
    home.run()
    assert home.query(VALUES) == WHOLE
    assert home.query("select loaded, replaced from files") == [(3, 0)]


def test_a_finished_file_needs_no_last_line_end(home, do):
    (do / "a.csv").write_text(HEAD)
    home.run()
    assert home.query(VALUES) == [(5,), (12,)]


def test_where_writers_cannot_be_seen_only_a_fresh_cut_line_waits(home, do, no_leases):
    (do / "cut.csv").write_text(HEAD)
    (do / "whole.csv").write_text((HEAD + REST).replace("r1", "r2"))
    home.run()
    assert home.query("select distinct resource from readings") == [("r2",)]


def test_a_file_that_grows_after_it_was_taken_is_loaded_again(home, do, no_leases):
    with (do / "a.csv").open("w") as file:
        print(HEAD, end="", file=file, flush=True)
        os.utime(do / "a.csv", (0, time.time() - 60))
        home.run()
        assert home.query(VALUES) == [(5,), (12,)]
        file.write(REST)
    home.run()
    assert home.query(VALUES) == WHOLE
    assert home.names("done") == ["a.csv"]


def test_the_rest_of_a_cut_row_under_the_same_name_completes_it(home, do):
    for text in (HEAD, REST):
        with (do / "a.csv").open("a") as file:
            file.write(text)
        home.run()
    assert home.query(VALUES) == WHOLE
    assert (home.staging / "done/a.csv").read_text() == HEAD + REST


@pytest.mark.parametrize(("text", "status"), [(HEAD + REST, 0), ("no data today\n", 3)])
def test_another_file_under_the_same_name_is_not_joined_on(home, do, text, status):
    (do / "a.csv").write_text(HEAD)
    home.run()
    (do / "a.csv").write_text(text)
    home.run(status=status)
    assert (home.staging / "done/a.csv").read_text() == HEAD


def test_sub_folders_load_and_keep_their_paths(home, do):
    home.load(HEAD + REST, "ams")
    for site in ("ams", "fra/rack 1"):
        (do / site).mkdir(parents=True)
        (do / site / "a.csv").write_text((HEAD + REST).replace("r1", site))
    (do / "fra/bad.csv").write_text("nonsense\n")
    home.run(status=3)

    assert home.query("select name, path from files order by name") == [
        ("ams", "staging/done/ams"),
        ("ams/a.csv", "staging/done/ams.d/a.csv"),
        ("fra/bad.csv", "staging/failed/fra/bad.csv"),
        ("fra/rack 1/a.csv", "staging/done/fra/rack 1/a.csv"),
    ]
    assert home.value("select count(*) from readings") == 9
    assert (home.staging / "failed/fra/bad.csv.error.txt").exists()
