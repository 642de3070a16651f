"""Packed files, and zip and tar bundles."""

import bz2
import gzip
import io
import random
import tarfile
import zipfile
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pytest
from reading import HEADER, T, read

from channel.errors import RefusedFileError
from channel.formats import RawFile, archives, bundles, content
from channel.plan.model import Plan, Source

NOON = 1772452800
PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}


def zipped(*members):
    """Each member is a name, its bytes and its age in minutes."""
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, data, age in members:
            entry = zipfile.ZipInfo(name, (2026, 3, 2, 11, 59 - age, 0))
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return out.getvalue()


def tarred(*members, links=()):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for name, data, age in members:
            entry = tarfile.TarInfo(name)
            entry.size, entry.mtime = len(data), NOON - 60 * (age + 1)
            archive.addfile(entry, io.BytesIO(data))
        for name, kind in links:
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname = kind, members[0][0]
            archive.addfile(entry)
    return out.getvalue()


def series(*values):
    return ("time,v\n" + "".join(f"{T},{value}\n" for value in values)).encode()


both = pytest.mark.parametrize("bundle", [zipped, tarred])


@pytest.mark.parametrize("ending", PACKERS)
def test_packed_streams_may_be_joined_but_not_cut(tmp_path, ending):
    data = PACKERS[ending](series(1)) + PACKERS[ending](f"{T},2\n".encode())

    assert read(tmp_path, data, f"r1.csv.{ending}").rows == [(T, "r1", "v", 1), (T, "r1", "v", 2)]
    for damaged in (data[:-3], data + b"rubbish"):
        with pytest.raises(RefusedFileError, match="damaged or cut short"):
            read(tmp_path, damaged)


@pytest.mark.parametrize("seed", range(25))
def test_members_read_as_files_in_order_of_time_and_name(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(bundles, "HELD_ROWS", rng.choice([1, 1000]))
    monkeypatch.setattr(content, "BLOCK_BYTES", rng.choice([300, 1 << 20]))
    members, expected = [], []
    for number in rng.sample(range(100), rng.randint(1, 6)):
        values = [rng.randrange(1000) for _ in range(rng.randint(1, 40))]
        name, data, age = f"../d/r{number}.csv", series(*values), rng.randrange(3)
        if ending := rng.choice(["", *PACKERS]):
            name, data = f"{name}.{ending}", PACKERS[ending](data)
        members.append((name, data, age))
        expected.append((-age, name, [(T, f"r{number}", "v", value) for value in values]))
    data = rng.choice([zipped, tarred])(*members)
    if rng.random() < 0.3:
        data = rng.choice([zipped, tarred])(("inner", data, 0))
    result = read(tmp_path, rng.choice([bytes, *PACKERS.values()])(data))

    expected.sort()
    assert result.rows == [row for *_, rows in expected for row in rows]
    chunks = list(result.raw)
    parts = np.concatenate([np.full(len(chunk), chunk.part) for chunk in chunks])
    assert parts.tolist() == [part for part, (*_, rows) in enumerate(expected) for _ in rows]
    texts = result.raw.texts(np.array(result.lines[::-1]), parts[::-1])
    assert texts.to_pylist() == [f"{T},{value:.0f}" for value in result.values[::-1]]
    assert [path.name for path in tmp_path.iterdir()] == ["data.csv"]


@both
@pytest.mark.parametrize("held", [1, 1000])
def test_a_refused_member_gives_no_reading(tmp_path, monkeypatch, bundle, held):
    monkeypatch.setattr(bundles, "HELD_ROWS", held)
    monkeypatch.setattr(content, "BLOCK_BYTES", 300)
    late_fault = series(*range(50)) + b"\xff\n"
    result = read(
        tmp_path, bundle(("a.csv", late_fault, 0), ("b.csv", series(1, "x", 2), 0), ("c", b"", 0))
    )

    assert result.rows == [(T, "b", "v", 1), (T, "b", "v", 2)]
    assert [(line, text, reason[:17]) for line, text, reason in result.rejects] == [
        (0, "", "a.csv: Line 52 is"),
        (3, f"{T},x", "b.csv: 'x' in v i"),
        (0, "", "c: The file is em"),
    ]
    assert 'match = "a.csv"' in result.rejects[0][2]
    late = result.raw.rejects(np.array([4]), pa.array(["late"]), 1)
    assert late.to_pylist() == [{"line": 4, "text": f"{T},2", "reason": "b.csv: late"}]
    assert result.raw.describe()["parts"] == "a.csv, b.csv, c"


def test_folders_links_and_hidden_files_are_skipped(tmp_path):
    files = [("./a.csv", series(1), 0), ("__MACOSX/b", b"x", 0), ("d/._a.csv", b"x", 0)]
    links = [("s", tarfile.SYMTYPE), ("h", tarfile.LNKTYPE), ("d", tarfile.DIRTYPE)]
    for data in (tarred(*files, links=links), zipped(*files, ("d/", b"", 0))):
        result = read(tmp_path, data)

        assert (result.rows, result.rejects) == ([(T, "a", "v", 1)], [])


@both
def test_a_member_takes_its_own_rule_or_the_bundles(tmp_path, bundle):
    text = b"time,v\n2026-03-02 10:00,1\n"
    (tmp_path / "b").write_bytes(bundle(("d/own.csv", text, 1), ("other.csv", text, 0)))
    plan = Plan(sources=(Source("own*", timezone="Etc/GMT-1"), Source("b", timezone="Etc/GMT-2")))
    raw = RawFile(tmp_path / "b", plan.source_rule("b"), "UTC", rules=plan.source_rule)

    assert [(NOON - chunk.time[0] // 10**6) // 3600 for chunk in raw] == [3, 4]


@both
def test_limits_refuse_the_whole_bundle(tmp_path, monkeypatch, bundle):
    good, data = ("a.csv", series(1), 0), series(1)
    for _ in range(bundles.MAX_NESTING):
        data = bundle(("inner", data, 0))
    assert read(tmp_path, data).values == [1]
    with pytest.raises(RefusedFileError, match="more than 3 deep"):
        read(tmp_path, bundle(good, ("inner", data, 0)))

    monkeypatch.setattr(content, "MAX_UNPACKED_BYTES", 1 << 20)
    monkeypatch.setattr(content, "MAX_UNPACKED_RATIO", 2)
    padded = bz2.compress(series(1) + b"\n" * 600_000)
    with pytest.raises(RefusedFileError, match="unpacks to over"):
        read(tmp_path, bundle(good, ("b", padded, 0), ("c", padded, 0)))

    monkeypatch.setattr(archives, "MAX_MEMBERS", 1)
    with pytest.raises(RefusedFileError, match="over 1 members"):
        read(tmp_path, bundle(good, ("b", series(1), 0)))


@pytest.mark.parametrize("length", [520, 1024, 1100, 1540])
def test_a_tar_that_is_cut_short_is_refused(tmp_path, length):
    with pytest.raises(RefusedFileError, match="cut short"):
        read(tmp_path, tarred(("a", series(1), 0), ("b", series(2), 0))[:length])


@pytest.mark.parametrize("seed", range(8))
def test_damaged_bundles_are_read_or_refused(tmp_path, seed):
    rng = random.Random(seed)
    table = f"{HEADER}{T},r,m,1\n".encode()
    members = [("é.csv", table, 0), ("b.zst", PACKERS["zst"](table), 1)]
    samples = [zipped(*members), tarred(*members)[:4096], *(p(table) for p in PACKERS.values())]
    for _ in range(150):
        data = bytearray(rng.choice([samples[0], rng.choice(samples)]))
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(data))
            data[at : at + 1] = rng.choice([rng.randbytes(1), rng.randbytes(1), b"\xff", b""])
        with suppress(RefusedFileError):
            read(tmp_path, bytes(data))
