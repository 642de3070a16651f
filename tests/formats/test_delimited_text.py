"""Separators, titles, quotes, line numbers, packing and limits."""

import csv
import gzip
import io
import random
import subprocess
import sys
import tomllib
from contextlib import suppress

import numpy as np
import pytest
from reading import HEADER, T, read

from channel.errors import RefusedFileError
from channel.formats import KeyMemo, RawFile, content, lines, tabular
from channel.plan.model import Source

CLEAN = f"{HEADER}{T},r1,m,1.5\n{T},Zürich 2,m,2\n"
SAVED_AGAIN = {
    "clean": CLEAN,
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "padding": CLEAN.replace(",", " , "),
    "padded quotes": CLEAN.replace(",r1", ', "r1"'),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "titles": "Report, weekly\nTime,Last day\nDate,2026-03-02\n\n" + CLEAN,
    "group row": "Time,,Data,\n" + CLEAN,
    "units": CLEAN.replace("value\n", "value\nUTC,,,Mbit/s\n"),
    "empty rows": CLEAN.replace("\n", "\n\n  \n,,,\n,\n"),
    "last separator": CLEAN.replace("\n", ",\n"),
    "last separator in rows": CLEAN.replace("\n", ",\n").replace("value,", "value"),
    "last separator in header": CLEAN.replace("value", "value,"),
    "other names": CLEAN.replace(HEADER, "Date/Time,Host Name,KPI,Value (avg)\n"),
    "unknown time name": "Report\n" + CLEAN.replace("timestamp", "when"),
    "joined files": CLEAN.replace("1.5\n", "1.5\n\ufeff" + HEADER),
    "joined rows": CLEAN.replace("\n", "\n\ufeff"),
    "decomposed accent": CLEAN.replace("ü", "u\u0308"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("way", SAVED_AGAIN)
def test_a_file_saved_another_way_reads_the_same(tmp_path, way):
    result = read(tmp_path, SAVED_AGAIN[way])

    assert result.rows == [(T, "r1", "m", 1.5), (T, "Zürich 2", "m", 2)]
    assert (result.rejects, result.empty) == ([], 0)


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        (f"{T},r,m,oops", "'oops' in value is not a number"),
        ("2026-02-30T10:00:00Z,r,m,1", "'2026-02-30T10:00:00Z' is not a time"),
        (",r,m,1", "the time is empty"),
        (f"{T}, ,m,1", "the resource is empty"),
        (f"{T},r,,1", "the metric is empty"),
        (f"{T},r,m,1,5", "expected 4 columns, found 5"),
        ("Total,3", "expected 4 columns, found 2"),
        (f'{T},"r,m,1', "never closed"),
        (f'{T},r,m,"1', "never closed"),
    ],
)
@pytest.mark.parametrize("after", ["", f"\n{T},b,m,2\n"])
def test_a_bad_row_is_set_aside(tmp_path, row, reason, after):
    result = read(tmp_path, f"Title\n{HEADER}{T},a,m,1\n\n{row}{after}")

    [(line, text, why)] = result.rejects
    assert (line, text) == (5, row)
    assert reason in why
    assert result.lines == ([3, 6] if after else [3])


@pytest.mark.parametrize("seed", range(40))
def test_every_row_is_accounted_for_however_the_file_is_cut(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(content, "BLOCK_BYTES", rng.choice([200, 333, 1 << 20]))
    monkeypatch.setattr(tabular, "MAX_CELLS", rng.choice([3, 1000]))
    end, separator = rng.choice(["\n", "\r\n", "\r"]), rng.choice(",;\t")
    text, line = HEADER.replace(",", separator).replace("\n", end), 2
    rows, texts, bad, empty = [], {}, [], 0
    for number in range(60):
        kind = rng.choice(["good"] * 5 + ["blank", "empty", "short", "bad"]) if number else "good"
        name = rng.choice(["007", "NA", 'a "b"', "a,b;c", "two\nlines", "é"])
        value = {"good": number + 0.5, "empty": "", "bad": "oops"}.get(kind)
        cells = {"blank": [], "short": [T, name]}.get(kind, [T, name, "m", value])
        if kind == "short":
            cells[1] = "short"
        out = io.StringIO()
        csv.writer(out, delimiter=separator).writerow(cells)
        row = out.getvalue().removesuffix("\r\n")
        if kind == "good":
            rows.append((T, name, "m", value))
            texts[line] = row
        bad += [(line, row)] * (kind in ("short", "bad"))
        empty += kind == "empty"
        text, line = text + row + end, line + 1 + row.count("\n")
    result = read(tmp_path, gzip.compress(text.encode()) if seed % 2 else text)

    assert (result.rows, result.lines, result.empty) == (rows, list(texts), empty)
    assert [reject[:2] for reject in result.rejects] == bad
    asked = rng.sample(result.lines, 5)
    assert result.raw.texts(np.array(asked)).to_pylist() == [texts[line] for line in asked]


@pytest.mark.parametrize("seed", range(10))
def test_damaged_text_is_read_or_refused(tmp_path, seed):
    rng = random.Random(seed)
    wide = "Date;Time;Host;a;b\n13.03.2026;10:00;r;1,5;2\n26.10.2025;02:30;s;1.234,5;\n"
    texts = [wide, *(text for text in SAVED_AGAIN.values() if isinstance(text, str))]
    for _ in range(40):
        data = bytearray(rng.choice([wide, rng.choice(texts)]).encode())
        for _ in range(rng.randint(1, 5)):
            at = rng.randrange(len(data) + 1)
            data[at : at + rng.choice([0, 1, 9])] = rng.choices(b'\0\n\r\t ",;.:-/09e#', k=at % 3)
        with suppress(RefusedFileError):
            read(tmp_path, bytes(data), zone="Europe/Berlin")


@pytest.mark.parametrize("block", [100, 1 << 20])
@pytest.mark.parametrize(("cell", "name"), [("a", "a"), ('"a,b"', "a,b")])
def test_a_byte_order_mark_is_no_part_of_a_name(tmp_path, monkeypatch, block, cell, name):
    monkeypatch.setattr(content, "BLOCK_BYTES", block)
    result = read(tmp_path, "resource,time,m\n" + f"\ufeff\n\ufeff{cell},{T},1\n" * 9)

    assert (result.rows, result.rejects) == ([(T, name, "m", 1)] * 9, [])
    assert result.lines == list(range(3, 21, 2))


@pytest.mark.parametrize(
    ("text", "resource"),
    [
        (f"time,resource,metric,value\n{T},a,de\u0301bit\xa0in,1\n", "a"),
        (f"time,resource,de\u0301bit\xa0in\n{T},a,1\n", "a"),
        (f"time,host,a\xa0b,de\u0301bit\xa0in\n{T},h,x,1\n", "host=h,a b=x"),
    ],
    ids=["long", "wide", "labels"],
)
def test_a_name_is_spelled_alike_in_a_header_and_in_a_cell(tmp_path, text, resource):
    assert read(tmp_path, text).rows == [(T, resource, "d\xe9bit in", 1)]


def test_two_columns_that_differ_only_in_their_spaces_are_refused(tmp_path):
    with pytest.raises(RefusedFileError, match="2 columns are named 'In Octets'"):
        read(tmp_path, f"time,resource,In\xa0Octets,In Octets\n{T},a,1,2\n")


def test_a_header_alone_gives_nothing(tmp_path):
    (tmp_path / "a.csv").write_text(HEADER)

    assert list(RawFile(tmp_path / "a.csv", Source(), "UTC")) == []


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("", "empty"),
        ("Dear operator,\nthe poller is down.\n", "no table"),
        (f"{HEADER}{T},r,m,oops\n", "Line 2: 'oops'"),
        (CLEAN + f"resource,timestamp,metric,value\nr,{T},m,1\n", "Line 4 is a second header"),
        (gzip.compress(CLEAN.encode())[:-9], "cut short"),
        (b"PK\x03\x04", "zip archive is damaged"),
        ("time," + "a," * 20_000 + "b\n", "limit is 20,000"),
    ],
    ids=range(7),
)
def test_a_refusal_names_its_cause(tmp_path, data, cause):
    with pytest.raises(RefusedFileError, match=cause):
        read(tmp_path, data)


def test_limits_on_lines_and_unpacked_size(tmp_path, monkeypatch):
    with pytest.raises(RefusedFileError, match="longer than the limit of 4 MiB"):
        read(tmp_path, CLEAN + "x" * (lines.MAX_LINE_BYTES + 1))
    monkeypatch.setattr(content, "MAX_UNPACKED_BYTES", 1 << 20)
    with pytest.raises(RefusedFileError, match="unpacks to over"):
        read(tmp_path, gzip.compress(CLEAN.encode() + b"\n" * (2 << 20)))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_needs_a_rule(tmp_path, encoding):
    with pytest.raises(RefusedFileError, match="not UTF-8") as refusal:
        read(tmp_path, CLEAN.encode(encoding), "a [1].csv")

    advice = str(refusal.value)
    [rule] = tomllib.loads(advice[advice.index("\n[[source]]") :])["source"]
    assert rule == {"match": "a [[]1].csv", "encoding": "cp1252"}
    assert read(tmp_path, CLEAN.encode(encoding), encoding=encoding).resources[1] == "Zürich 2"


def test_repeated_key_columns_give_the_same_objects(tmp_path):
    def poll(prefix):
        (tmp_path / "a.csv").write_text(
            HEADER + "".join(f"{T},{prefix}{n},m,1\n" for n in range(50))
        )
        [readings] = RawFile(tmp_path / "a.csv", Source(), "UTC", memo)
        return readings

    memo = KeyMemo()
    first, other, again = poll("a"), poll("b"), poll("a")

    assert again.resources is first.resources and again.resource is first.resource
    assert other.resources[0].as_py() == "b0"


def test_reading_text_imports_no_heavy_module(tmp_path):
    (tmp_path / "a.csv").write_text("time,host,os,a\n13/03/2026 10:00,r,x,1\nx,r,x,\n1,2\n")
    script = """
import pathlib, sys
from channel.formats import RawFile
from channel.plan.model import Source
list(RawFile(pathlib.Path("a.csv"), Source(), "UTC"))
assert not {"pandas", "pyarrow.parquet", "pyarrow.dataset"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_a_title_is_not_counted_in_the_size_of_a_reading(tmp_path):
    row, path = "2026-03-02T10:00:00Z,r1,load,1\n", tmp_path / "poll.csv"
    path.write_text("Report " * 500 + "\ntimestamp,resource,metric,value\n" + row * 200)
    assert RawFile(path, Source(), "UTC").glimpse().bytes_per_reading == pytest.approx(31, 0.01)
