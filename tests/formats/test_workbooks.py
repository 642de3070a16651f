"""xlsx workbooks."""

import io
import random
import zipfile
from contextlib import suppress
from datetime import date, datetime, time, timedelta

import pytest
import xlsxwriter
from reading import T, read

from channel.errors import RefusedFileError
from channel.formats import sheet

TEN = datetime(2026, 3, 2, 10)


def workbook(corner=(0, 0), from_1904=False, **sheets):
    out = io.BytesIO()
    options = {"default_date_format": "dd/mm/yy hh:mm", "in_memory": True, "date_1904": from_1904}
    with xlsxwriter.Workbook(out, options) as book:
        for title, rows in sheets.items():
            cells = book.add_worksheet(title)
            for number, row in enumerate(rows):
                cells.write_row(corner[0] + number, corner[1], row)
    return out.getvalue()


@pytest.mark.parametrize("cell", [TEN, T, 46083 + 10 / 24, 1772445600, 1772445600000, 202603021000])
def test_time_cells(tmp_path, cell):
    result = read(tmp_path, workbook(s=[["Time", "v"], [cell, 1.234]]), "r1.xlsx")

    assert result.rows == [(T, "r1", "v", 1.234)]


@pytest.mark.parametrize("cells", [(date(2026, 3, 2), time(10)), (46083, 10 / 24)])
def test_date_and_time_in_two_columns(tmp_path, cells):
    assert read(tmp_path, workbook(s=[["Date", "Time", "v"], [*cells, 1]])).times == [T]


def test_a_repeated_header_with_a_byte_order_mark_is_skipped(tmp_path):
    rows = [["time", "m"], [T, 1], ["\ufefftime", "m"], [T, 2]]
    result = read(tmp_path, workbook(Data=rows))

    assert ([row[-1] for row in result.rows], result.rejects) == ([1, 2], [])


def test_days_counted_from_1904(tmp_path):
    rows = [["Time", "v"], [TEN, 1], [46083 - 1462 + 10 / 24, 2]]

    assert read(tmp_path, workbook(from_1904=True, s=rows)).times == [T, T]


def test_numbers_as_text_among_true_ones(tmp_path):
    cells = [1.234, "2,5", "1.234,5", -1e-12, "18446744073709551615", None, "oops"]
    rows = [["Weekly report"], [], ["Time", "Port", "v"], *([TEN, 7, cell] for cell in cells)]
    result = read(tmp_path, workbook((2, 1), s=rows))

    assert result.values == [1.234, 2.5, 1234.5, -1e-12, 2**64 - 1]
    assert (set(result.resources), result.lines, result.empty) == ({"7"}, [6, 7, 8, 9, 10], 1)
    [(line, text, reason)] = result.rejects
    assert (line, text, reason[:9]) == (12, "2026-03-02 10:00:00,7,oops", "s: 'oops'")


def test_every_sheet_that_holds_a_table(tmp_path):
    data = workbook(
        cover=[["Report"], ["Made on", TEN]],
        r1=[["Time", "v"], [TEN, 1]],
        empty=[],
        all=[["Time", "Host", "v"], [TEN, "r2", 2]],
    )
    result = read(tmp_path, data, "week.xlsx")

    assert (result.rows, result.rejects) == ([(T, "week/r1", "v", 1), (T, "r2", "v", 2)], [])


def test_refusals(tmp_path):
    with pytest.raises(RefusedFileError, match="no table"):
        read(tmp_path, workbook(s=[["Dear operator"]]))
    with pytest.raises(RefusedFileError, match="20,000,000 cells"):
        read(tmp_path, workbook(s=[["Time", "v"], *[[]] * 5000, [*[None] * 16000, 1]]))


@pytest.mark.parametrize("seed", range(10))
def test_random_sheets(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(sheet, "_STRETCH_CELLS", rng.choice([8, 1000]))
    rows, expected = [["When", "Host", "a", "b"]], []
    for _ in range(30):
        moment = TEN - timedelta(seconds=rng.randrange(10**8))
        host = rng.choice(["007", 12, "é,x"])
        values = [rng.choice([None, rng.randrange(10**15), rng.randrange(999) / 16]) for _ in "ab"]
        rows += [[]] * rng.randrange(2)
        rows.append([moment, host, *(v and rng.choice([v, v, f"{v:.4f}"]) for v in values)])
        found = zip("ab", values, strict=True)
        expected += [(f"{moment.isoformat()}Z", str(host), m, v) for m, v in found if v is not None]
    result = read(tmp_path, workbook((rng.randrange(3), rng.randrange(3)), s=rows))

    assert (result.rows, result.rejects) == (expected, [])


@pytest.mark.parametrize("seed", range(4))
def test_damaged_workbooks_are_read_or_refused(tmp_path, seed):
    rng = random.Random(seed)
    rows = [["Time", "Host", "v"], [TEN, "r", 1.5], [46083.5, 2, "2"]]
    with zipfile.ZipFile(io.BytesIO(workbook(s=rows))) as book:
        files = {name: book.read(name) for name in book.namelist()}
    for _ in range(100):
        name = rng.choice(["xl/worksheets/sheet1.xml"] * 9 + list(files))
        data, out = bytearray(files[name]), io.BytesIO()
        at = rng.randrange(len(data) // 2, len(data))
        data[at : at + rng.randrange(2)] = rng.choice([b"", b"9", b"99999999", b"ZZ", b"<", b"-"])
        with zipfile.ZipFile(out, "w") as book:
            for member in (files | {name: bytes(data)}).items():
                book.writestr(*member)
        with suppress(RefusedFileError):
            read(tmp_path, out.getvalue())
