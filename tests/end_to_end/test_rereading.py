"""Setting rows aside takes a fixed number of passes over a file, however many chunks have some."""

import gzip
import io
import zipfile
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from support.harness import long_csv
from support.measurements import NAMESPACE

from channel import tuning
from channel.formats import bundles, content, parquet, sheet
from channel.formats.linewise import readers

START, FUTURE = 1740873600, 4070908800  # in 2025 and 2099
ROWS = [(FUTURE + n if n % 20 == 7 else START + n, n) for n in range(600)]
MOST_PASSES = 5
PATTERN = r"""
[[source]]
match = "*.log"
pattern = '^at (?P<timestamp>\d+) v=(?P<v>\d+)'
"""
# The lines above the rows, and a row's text.
TEXTS = {
    "a.csv": ("timestamp,value\n", "{},{}"),
    "a.jsonl": ("", '{{"timestamp":{},"v":{}}}'),
    "a.lp": ("", "m v={1} {0}"),
    "a.prom": ("# TYPE m gauge\n", "m {1} {0}000"),
    "a.graphite": ("", "a.b {1} {0}"),
    "a.log": ("", "at {} v={}"),
}


def text_file(name):
    above, row = TEXTS[name]
    texts = [row.format(*cells) for cells in ROWS]
    return (above + "\n".join([*texts, ""])).encode(), 1 + above.count("\n"), texts


def parquet_file():
    out, (times, values) = io.BytesIO(), zip(*ROWS, strict=True)
    pq.write_table(pa.table({"timestamp": times, "value": values}), out)
    return out.getvalue(), 1, [f"{time},{value}" for time, value in ROWS]


def workbook():
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"in_memory": True}) as book:
        cells = book.add_worksheet()
        for number, row in enumerate([("timestamp", "value"), *ROWS]):
            cells.write_row(number, 0, row)
    return out.getvalue(), 2, [f"{time},{value}" for time, value in ROWS]


def measurements():
    ends = [f"{2099 if time >= FUTURE else 2025}-03-02T10:15:00Z" for time, _ in ROWS]
    blocks = "".join(
        f'<measInfo><granPeriod duration="PT900S" endTime="{end}"/><measTypes>m</measTypes>'
        f'<measValue measObjLdn="C={n}"><measResults>1</measResults></measValue></measInfo>'
        for n, end in enumerate(ends)
    )
    text = (
        f'<measCollecFile xmlns="{NAMESPACE}"><measData><managedElement localDn="ME=1"/>'
        f"{blocks}</measData></measCollecFile>"
    )
    texts = [f"measValue 'C={n}' of ME=1, ending {end}" for n, end in enumerate(ends)]
    return text.encode(), 1, texts


def file_of(name):
    """Its bytes, the line of its first row, and each row's text."""
    if name in TEXTS:
        return text_file(name)
    return {"a.parquet": parquet_file, "a.xlsx": workbook, "a.xml": measurements}[name]()


@pytest.fixture
def passes(monkeypatch):
    """Makes chunks small, and counts the readings begun of each kind."""
    monkeypatch.setattr(content, "BLOCK_BYTES", 500)
    monkeypatch.setattr(readers, "STRETCH_BYTES", 500)
    monkeypatch.setattr(parquet, "MAX_CELLS", 40)
    monkeypatch.setattr(sheet, "_STRETCH_CELLS", 40)
    begun = []

    def count(owner, method):
        original = getattr(owner, method)

        def counted(self):
            begun.append((owner, getattr(self, "place", ())))
            return original(self)

        monkeypatch.setattr(owner, method, counted)

    count(content.Content, "blocks")
    count(parquet.Parquet, "__iter__")
    count(sheet.Sheet, "__iter__")
    return lambda: max(Counter(begun).values())


def packed(name, data, packing):
    if packing == "plain":
        return name, data
    if packing == "gz":
        return f"{name}.gz", gzip.compress(data)
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr(name, data)
    return "a.zip", out.getvalue()


@pytest.mark.parametrize(
    ("name", "packing"),
    [
        *((n, p) for n in [*TEXTS, "a.parquet", "a.xlsx", "a.xml"] for p in ("plain", "zip")),
        ("a.csv", "gz"),
        ("a.csv", "big zip"),
    ],
)
def test_future_rows_all_through_a_file(home, monkeypatch, passes, name, packing):
    if packing == "big zip":
        monkeypatch.setattr(bundles, "HELD_ROWS", 100)
    data, first, texts = file_of(name)
    delivered, data = packed(name, data, packing)
    home.configure(PATTERN)
    home.drop(delivered, data)
    home.run("collector", status=3)

    rejects = home.rejects(delivered)
    expected = [(first + n, texts[n]) for time, n in ROWS if time >= FUTURE]
    assert [(int(row["line"]), row["text"]) for row in rejects] == expected
    assert all("in the future" in row["reason"] for row in rejects)
    assert all(row["reason"].startswith(name) == ("zip" in packing) for row in rejects)
    # A bundle's member is checked whole before any of it is used.
    assert passes() <= MOST_PASSES * (2 if "zip" in packing else 1)


def test_future_rows_in_a_transform(home, passes):
    (home.path / "a.csv").write_bytes(text_file("a.csv")[0])
    home.channel("transform", home.path / "a.csv", "--out", home.path / "b.csv", status=3)

    assert passes() <= MOST_PASSES


def test_purged_rows_all_through_a_file(home, passes):
    home.configure('[retention]\nreadings = "2d"\n')
    home.load(long_csv(f"{START},r,m,1"), "first.csv")
    rows = [f"{START + n - (n % 20 == 7) * 10**7},r,m,1" for n in range(600)]
    home.load(long_csv(*rows), status=3)

    rejects = home.rejects("data.csv")
    assert [row["text"] for row in rejects] == rows[7::20]
    assert all("purged" in row["reason"] for row in rejects)
    assert passes() <= MOST_PASSES


def test_displaced_rows_in_every_batch_of_a_file(home, monkeypatch, passes):
    monkeypatch.setattr(tuning, "BATCH_ROWS", 40)
    rows = [f"{START + 600 * (n - (n % 20 == 8))},r,m,{n}" for n in range(600)]
    home.drop("data.csv", long_csv(*rows))
    home.run("collector", status=3)

    assert [row["text"] for row in home.rejects("data.csv")] == rows[7::20]
    assert passes() <= MOST_PASSES
