"""`channel transform` on files and folders."""

import csv
import gzip
import json
import os
import random
import zipfile

import pyarrow.parquet as pq
import pytest
from support.harness import Home, long_csv, polls

from channel.transform import output, spill

READINGS = "select timestamp, resource, metric, value, exact from readings order by all"
OUTPUTS = [
    f"out.{kind}{packing}" for kind in ("csv", "jsonl", "parquet") for packing in ("", ".gz")
]
T = "2025-03-02T10:00:00Z"


@pytest.fixture
def put(tmp_path):
    def put(name, text):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    return put


def rejects(out):
    with open(f"{out}.rejects.csv", encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("name", OUTPUTS)
def test_the_output_loads_as_the_inputs_do(home, put, tmp_path, monkeypatch, name):
    monkeypatch.setattr(spill, "ROWS", 7)
    rng = random.Random(1)
    names = ["007", "NA", "1e3", '"a,""b"";\\c"', '"x\ny"', "Zürich", "k=v"]
    values = [2**64 - 1, 2**53 + 1, 2**53, 0, -5, 0.1, 1.234, 1e-300, -1e300, 1e25, ""]
    keys = [
        f"2025-03-02T10:00:0{second}Z,{resource},{metric}"
        for second in ("0", "0.25", "1.000001")
        for resource in names
        for metric in ("m", "01")
    ]
    paths = []
    for number in range(4):
        chosen = rng.sample(keys, 25)
        text = long_csv(*(f"{key},{rng.choice(values)}" for key in chosen + chosen[:4]))
        paths.append(put(f"{9 - number}.csv", text))
        home.drop(paths[-1].name, text)
    home.run(status=3)
    home.channel("transform", *paths, "--out", tmp_path / name, status=3)
    other = Home(tmp_path / "other")
    other.load((tmp_path / name).read_bytes(), name)

    assert other.query(READINGS) == home.query(READINGS)
    assert other.value("select max(exact) from readings") == 2**64 - 1
    assert len(rejects(tmp_path / name)) == home.value("select sum(rejected)::int from files")


def test_text_outputs(home, put, tmp_path):
    first = put("a.csv", long_csv(f"{T},007,m,1", f"{T},b,m,{2**64 - 1}"))
    second = put("b.csv", "Time;Device;m\n2025-03-02 11:00;007;2,5\n")
    for name in ("o.csv", "o.jsonl.gz"):
        options = "--timezone", "Europe/Amsterdam", "--out", tmp_path / name
        home.process("transform", first, second, *options)

    assert (tmp_path / "o.csv").read_text() == long_csv(f"{T},007,m,2.5", f"{T},b,m,{2**64 - 1}")
    assert list(
        map(json.loads, gzip.decompress((tmp_path / "o.jsonl.gz").read_bytes()).split())
    ) == [
        {"timestamp": T, "resource": "007", "metric": "m", "value": 2.5},
        {"timestamp": T, "resource": "b", "metric": "m", "value": 2**64 - 1},
    ]
    assert list(home.path.iterdir()) == []
    assert sorted(os.listdir(tmp_path)) == ["a.csv", "b.csv", "home", "o.csv", "o.jsonl.gz"]


@pytest.mark.parametrize(
    "values", [[1.5, 2.0**60], [3, 2**64 - 1], ["1.5", str(2**53 + 1)]], ids=str
)
def test_parquet_values_have_the_plainest_exact_type(home, put, tmp_path, values):
    path = put("a.csv", long_csv(*(f"{T},r{n},m,{value}" for n, value in enumerate(values))))
    home.channel("transform", path, "--out", tmp_path / "o.parquet")

    found = pq.read_table(tmp_path / "o.parquet")["value"].to_pylist()
    assert [(type(v), v) for v in found] == [(type(v), v) for v in values]


def test_a_folder_applies_by_modification_time(home, put, tmp_path):
    os.utime(put("in/a.csv", long_csv(f"{T},r,m,1")), (2000, 2000))
    os.utime(put("in/b.csv", long_csv(f"{T},r,m,2")), (1000, 1000))
    put("in/c.csv.part", long_csv(f"{T},r,m,3"))
    home.channel("transform", tmp_path / "in", "--out", tmp_path / "o.csv")

    assert (tmp_path / "o.csv").read_text() == long_csv(f"{T},r,m,1")


def test_bad_rows_and_refused_files_are_listed(home, put, tmp_path):
    rows, out = polls(5), tmp_path / "o.csv"
    bad = ["2025-03-02T00:00:00Z,r1,m,9", f"{T},r1,m,oops", "2099-01-01T00:00:00Z,r1,m,1"]
    good = put("good.csv", long_csv(*bad, *rows))
    clashing = put("clash.csv", long_csv(*(f"2025-03-02T00:01:00Z,r1,m,{n}" for n in (7, 8))))
    junk = put("junk.csv", "nonsense\n")
    home.channel("transform", good, clashing, junk, "--out", out, status=3)

    assert out.read_text() == long_csv(*rows)
    assert {(row["input"], row["line"], row["text"]) for row in rejects(out)} == {
        *((str(good), str(line), text) for line, text in enumerate(bad, 2)),
        (str(clashing), "", ""),
        (str(junk), "", ""),
    }
    home.channel("transform", put("clean.csv", long_csv(*rows)), "--out", out)
    assert not (tmp_path / "o.csv.rejects.csv").exists()


def test_a_later_member_of_a_bundle_corrects(home, tmp_path):
    path, out = tmp_path / "day.zip", tmp_path / "o.csv"
    displaced = "2025-03-02T00:00:00Z,r1,m,8"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("1.csv", long_csv(*(f"{row}9" for row in polls(3))))
        archive.writestr("2.csv", long_csv(displaced, *polls(3)))
    home.channel("transform", path, "--out", out, status=3)

    assert out.read_text() == long_csv(*polls(3))
    assert [(row["text"], row["reason"][:13]) for row in rejects(out)] == [
        (displaced, "2.csv: line 3")
    ]


def test_a_rule_from_conf(home, put, tmp_path):
    path, out = put("a.csv", long_csv("02/03/2025 11:00,r,m,1")), tmp_path / "o.csv"
    assert "time_format" in home.channel("transform", path, "--out", out, status=1).stderr
    assert not out.exists()

    rule = (
        '[channel]\ntimezone = "Europe/Paris"\n[[source]]\nmatch = "a.*"\ntime_format = "day-first"'
    )
    for conf in (put("rules.toml", rule), put("conf/channel.toml", rule).parent):
        home.channel("transform", path, "--out", out, "--conf", conf)
        assert out.read_text() == long_csv(f"{T},r,m,1")


def test_an_input_is_never_overwritten(home, put, tmp_path):
    text = long_csv(*polls(2))
    path, notes = put("in/a.csv", text), put("o.csv.rejects.csv", text)
    (tmp_path / "link.csv").symlink_to(path)
    for given, out in [
        (path, path),
        (path.parent, path),
        (tmp_path / "link.csv", path),
        (notes, tmp_path / "o.csv"),
    ]:
        assert "among the inputs" in home.channel("transform", given, "--out", out, status=2).stderr
    assert path.read_text() == notes.read_text() == text


def test_a_failure_leaves_the_earlier_output(home, put, tmp_path, monkeypatch):
    def full(rows):
        raise OSError(28, "No space left on device")

    path, out = put("a.csv", long_csv(*polls(2))), put("o.csv", "earlier")
    monkeypatch.setattr(output, "digits", full)
    home.channel("transform", path, "--out", out, status=1)

    assert out.read_text() == "earlier"
    assert sorted(os.listdir(tmp_path)) == ["a.csv", "home", "o.csv"]


@pytest.mark.parametrize("name", OUTPUTS[::2])
def test_an_input_with_no_values_gives_no_readings(home, put, tmp_path, name):
    outcome = home.channel(
        "transform", put("a.csv", long_csv(f"{T},r,m,")), "--out", tmp_path / name
    )

    assert "0 readings" in outcome.stderr
    assert (tmp_path / name).exists()


@pytest.mark.parametrize(
    ("options", "word"),
    [
        ("--out o.xlsx", ".parquet"),
        ("--out absent/o.csv", "absent"),
        ("--out o.csv --timezone Mars/Base", "Mars/Base"),
        ("--out o.csv --odbc DSN=x", "--sql"),
        ("--out o.csv --sql select", "CHANNEL_ODBC"),
    ],
)
def test_a_wrong_option_is_explained(home, put, tmp_path, monkeypatch, options, word):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CHANNEL_ODBC", raising=False)
    path = put("a.csv", long_csv(*polls(1)))

    assert word in home.channel("transform", path, *options.split(), status=2).stderr
