"""What becomes of a delivered file: kept byte for byte, and counted in `files`."""

import gzip

from support.harness import long_csv, polls

COUNTS = "select rows, loaded, repeated, replaced, empty, rejected from files"


def test_a_raw_file_reaches_done_byte_for_byte(home):
    files = {
        "plain.csv": b"\xef\xbb\xbf" + long_csv(*polls(3)).replace("\n", "\r\n").encode(),
        "packed.csv.gz": gzip.compress(long_csv(*polls(3, start=3)).encode()),
        "Zürich [1] 'a'.csv": long_csv(*polls(3, start=6)).rstrip().encode(),
    }
    for name, content in files.items():
        home.drop(name, content)
    home.run()

    assert home.names("do") == []
    assert {n: (home.staging / "done" / n).read_bytes() for n in home.names("done")} == files
    assert home.value("select count(*) from readings") == 9


def test_a_name_that_is_taken_gets_a_suffix(home):
    texts = [long_csv(*polls(2, start=start)) for start in (0, 2, 4)]
    for text in texts:
        home.load(text, "poll.csv")

    kept = {name: (home.staging / "done" / name).read_text() for name in home.names("done")}
    assert kept["poll.csv"] == texts[0]
    assert sorted(kept.values()) == texts
    assert all(name.startswith("poll") for name in kept)
    assert home.query(COUNTS) == [(2, 2, 0, 0, 0, 0)] * 3


def test_the_same_file_twice_is_all_repeats(home):
    for _ in range(2):
        home.load(long_csv(*polls(4)))

    assert home.query(f"{COUNTS} order by repeated") == [(4, 4, 0, 0, 0, 0), (4, 0, 4, 0, 0, 0)]
    assert home.query("select count, sum from resource_hourly") == [(4, 6)]


def test_sending_the_original_again_undoes_a_correction(home):
    original = long_csv("2025-03-02T10:00:00Z,r1,m,1")
    home.drop("data.csv", original, mtime=1_700_000_000)
    home.run()
    home.load(long_csv("2025-03-02T10:00:00Z,r1,m,2"))
    home.drop("data.csv", original, mtime=1_700_000_000)
    home.run()

    assert home.query("select sum from resource_daily") == [(1,)]
    assert home.query("select count(*), sum(replaced) from files") == [(3, 2)]


def test_every_row_is_counted_once(home):
    home.load(long_csv(*polls(3)), "first.csv")
    second = long_csv(
        *polls(2),
        "2025-03-02T00:02:00Z,r1,m,99",
        *polls(5, start=3),
        *(f"2025-03-02T01:0{n}:00Z,r1,m,{v}" for n, v in enumerate(["", "NIL", "null", "-inf"])),
        "2025-03-02T02:00:00Z,r1,m,oops",
    )
    home.load(second, "second.csv", status=3)

    assert home.query(f"{COUNTS} where name = 'second.csv'") == [(13, 5, 2, 1, 4, 1)]


def test_among_files_found_together_the_newest_wins_then_the_last_by_name(home):
    for name, mtime, value in [("a", 20, 1), ("b", 20, 2), ("c", 10, 3)]:
        text = long_csv(f"2025-03-02T10:00:00Z,r1,m,{value}")
        home.drop(f"{name}.csv", text, mtime=1_700_000_000 + mtime)
    home.run()

    assert home.value("select value from readings") == 2


def test_with_no_resource_column_the_file_name_is_the_resource(home):
    text = "timestamp,load,errors\n1740909600,1.5,2\n"
    home.load(gzip.compress(text.encode()), "router-7.csv.gz")

    assert home.query("select resource, metric, value from readings order by metric") == [
        ("router-7", "errors", 2),
        ("router-7", "load", 1.5),
    ]


def test_small_files_that_come_together_keep_their_own_lines_and_counts(home):
    home.drop("a.csv", long_csv(*polls(5), "2025-03-02T10:00:00Z,r2,m,"))
    late = ["2025-03-03T10:00:00Z,r2,m,1", "2025-03-03T10:00:00Z,r2,m,2", "2099-01-01,r2,m,3"]
    home.drop("b.csv", "A title\n" + long_csv(*polls(5, start=5), *late))
    home.run(status=3)

    counts = home.query("select loaded, empty, rejected from files order by name")
    assert counts == [(5, 1, 0), (6, 0, 2)]
    assert sorted((int(row["line"]), row["text"]) for row in home.rejects("b.csv")) == [
        (8, late[0]),
        (10, late[2]),
    ]


def test_a_name_finds_its_inventory_row_however_its_accents_and_spaces_are_stored(home):
    listed = ["Zu\u0308rich", "Zu\u0308g", "core\xa01", "core\xa02"]
    polled = ["Zu\u0308rich", "Z\xfcg", "core\xa01", "core 2"]
    inventory = "resource,site\n" + "".join(f"{name},zrh\n" for name in listed)
    home.configure('[[group]]\nby = "site"\n', inventory)
    home.load(long_csv(*polls(1, polled)))

    assert home.query("select count from group_hourly") == [(4,)]
