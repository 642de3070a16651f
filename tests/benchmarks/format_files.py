"""The same readings, written in every format and packing."""

import bz2
import gzip
import sys
import tarfile
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import duckdb
import openpyxl
import pyarrow as pa

sys.path.append(str(Path(__file__).resolve().parents[1]))

from support import measurements

METRICS = 20
RESOURCES = 5000
PATTERN = r"^(?P<timestamp>\S+) (?P<resource>\S+) poller: (?P<metric>\w+)=(?P<value>\S+)$"

Writer = Callable[[Path, int], None]


def readings(count: int) -> duckdb.DuckDBPyRelation:
    """Polls five minutes apart, in which half the values are whole and half have a fraction."""
    return duckdb.sql(f"""
        select 1740873600 + i // {METRICS * RESOURCES} * 300 as seconds,
            strftime(make_timestamp(seconds * 1000000), '%Y-%m-%dT%H:%M:%SZ') as t,
            'router-' || i // {METRICS} % {RESOURCES} as r,
            'metric_' || i % {METRICS} as m,
            if(i % 2 = 0, (hash(i) % 1000000000)::text, (hash(i) % 10000 / 100)::text) as v
        from range({count}) as numbers(i)""")


def lines(path: Path, count: int, line: str, header: str | None = None) -> None:
    """`line` is an SQL expression over the columns of `readings`."""
    rows = readings(count).project(f'{line} as "{header or "line"}"')
    rows.write_csv(str(path), header=header is not None, quotechar="", sep="\t", compression="none")


def clean_csv(path: Path, count: int) -> None:
    lines(path, count, "concat_ws(',', t, r, m, v)", "timestamp,resource,metric,value")


def csv_with_a_bad_row(path: Path, count: int, row: bytes) -> None:
    clean_csv(path, count)
    text = path.read_bytes()
    middle = text.index(b"\n", len(text) // 2) + 1
    path.write_bytes(text[:middle] + row + text[middle:])


def parquet(path: Path, count: int) -> None:
    columns = "to_timestamp(seconds) as timestamp, r as resource, m as metric, v::double as value"
    readings(count).project(columns).write_parquet(str(path))


def xlsx(path: Path, count: int) -> None:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.append(["timestamp", "resource", *(f"metric_{n}" for n in range(METRICS))])
    for time, name, values in readings(count).aggregate("t, r, list(v::double)", "t, r").fetchall():
        sheet.append([time, name, *values])
    book.save(path)


def xml(path: Path, count: int, form: str) -> None:
    measurements.write_file(path, count // METRICS, METRICS, form)


def packed(path: Path, count: int, pack: Callable[[bytes], bytes]) -> None:
    clean_csv(path, count)
    path.write_bytes(pack(path.read_bytes()))


def bundled(path: Path, count: int) -> None:
    member = path.with_name("member.csv")
    clean_csv(member, count)
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.write(member, member.name)
    else:
        with tarfile.open(path, "w") as tar:
            tar.add(member, member.name)
    member.unlink()


# For each case: the file's extension, its writer, and its share of the large size. The slow
# writers get less.
CASES: dict[str, tuple[str, Writer, float]] = {
    "csv": ("csv", clean_csv, 1),
    "semicolons": (
        "csv",
        partial(
            lines,
            line="concat_ws(';', t, r, m, replace(v, '.', ','))",
            header="timestamp;resource;metric;value",
        ),
        1,
    ),
    "bad value": ("csv", partial(csv_with_a_bad_row, row=b"2025-03-02T00:00:00Z,r,m,oops\n"), 1),
    "short row": ("csv", partial(csv_with_a_bad_row, row=b"2025-03-02T00:00:00Z,r\n"), 1),
    "parquet": ("parquet", parquet, 1),
    "xlsx": ("xlsx", xlsx, 0.1),
    "jsonl": (
        "jsonl",
        partial(
            lines,
            line="""printf('{"timestamp":"%s","resource":"%s","metric":"%s","value":%s}', """
            "t, r, m, v)",
        ),
        1,
    ),
    "influx": (
        "lp",
        partial(lines, line="printf('net,host=%s %s=%s %d000000000', r, m, v, seconds)"),
        1,
    ),
    "prometheus": (
        "prom",
        partial(lines, line="""printf('%s{host="%s"} %s %d000', m, r, v, seconds)"""),
        1,
    ),
    "graphite": ("txt", partial(lines, line="printf('%s.%s %s %d', r, m, v, seconds)"), 1),
    "pattern": ("log", partial(lines, line="printf('%s %s poller: %s=%s', t, r, m, v)"), 1),
    **{f"3gpp {form}": ("xml", partial(xml, form=form), 0.4) for form in measurements.FORMS},
    "gzip": ("csv.gz", partial(packed, pack=partial(gzip.compress, compresslevel=1)), 1),
    "zstd": ("csv.zst", partial(packed, pack=partial(pa.compress, codec="zstd", asbytes=True)), 1),
    "bzip2": ("csv.bz2", partial(packed, pack=bz2.compress), 0.2),
    "zip": ("zip", bundled, 1),
    "tar": ("tar", bundled, 1),
}

if __name__ == "__main__":
    clean_csv(Path(sys.argv[1]), int(sys.argv[2]))
