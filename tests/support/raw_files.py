"""Write readings as raw files, in a layout, format and style of time picked at random."""

import csv
import gzip
import io
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from support.reference import Cell

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
NO_VALUE = ("", "", "NaN", "null", "NIL", "inf", "-Inf")


class RawFile(NamedTuple):
    name: str
    content: bytes
    cells: list  # all that it holds, in order, with the blanks that a wide layout adds


def write(rng, stem, cells, zone):
    """A file of these cells. `zone` is the channel's, in which times with no offset are read."""
    repeats_a_key = len({cell[:3] for cell in cells}) < len(cells)
    layout = long if repeats_a_key or rng.random() < 0.6 else wide
    columns, cells = layout(cells)
    suffix = rng.choice([".csv", ".csv", ".csv.gz", ".parquet"])
    if suffix == ".parquet":
        if content := as_parquet(rng, columns):
            return RawFile(stem + suffix, content, cells)
        suffix = ".csv"
    content = as_csv(rng, columns, zone)
    return RawFile(stem + suffix, gzip.compress(content) if ".gz" in suffix else content, cells)


def long(cells):
    return dict(zip(Cell._fields, zip(*cells, strict=True), strict=True)), cells


def wide(cells):
    values = {cell[:3]: cell.value for cell in cells}
    rows = list(dict.fromkeys(cell[:2] for cell in cells))
    metrics = list(dict.fromkeys(cell.metric for cell in cells if cell.value is not None))
    columns = {"timestamp": [row[0] for row in rows], "resource": [row[1] for row in rows]}
    columns |= {metric: [values.get((*row, metric)) for row in rows] for metric in metrics}
    return columns, [Cell(*row, m, values.get((*row, m))) for row in rows for m in metrics]


def as_csv(rng, columns, zone):
    texts = columns | {"timestamp": time_texts(rng, columns["timestamp"], zone)}
    out = io.StringIO()
    writer = csv.writer(out, lineterminator=rng.choice(["\n", "\n", "\r\n"]))
    writer.writerow(texts)
    for row in zip(*texts.values(), strict=True):
        writer.writerow([rng.choice(NO_VALUE) if value is None else value for value in row])
    return out.getvalue().encode()


def time_texts(rng, instants, zone):
    """The instants in one of the styles that lose nothing of them."""
    local = [instant.astimezone(zone) for instant in instants]
    styles = [
        [instant.isoformat().replace("+00:00", "Z") for instant in instants],
        [time.isoformat() for time in local],
    ]
    if all(time.utcoffset() == time.replace(fold=1 - time.fold).utcoffset() for time in local):
        styles.append([time.replace(tzinfo=None).isoformat(" ") for time in local])
    for unit in (timedelta(seconds=1), timedelta(milliseconds=1), timedelta(microseconds=1)):
        if not any((instant - EPOCH) % unit for instant in instants):
            styles.append([(instant - EPOCH) // unit for instant in instants])
            break
    return rng.choice(styles)


def as_parquet(rng, columns):
    """The file's bytes, or None if no Parquet type holds one of the columns exactly."""
    arrays = {}
    for name, values in columns.items():
        if name == "timestamp":
            arrays[name] = pa.array(values, pa.timestamp(rng.choice(["us", "ns"]), "UTC"))
        elif name in ("resource", "metric"):
            names = pa.array(values)
            arrays[name] = names.dictionary_encode() if rng.random() < 0.5 else names
        elif all(v is None or (isinstance(v, int) and v >= 0) for v in values):
            arrays[name] = pa.array(values, pa.uint64())
        elif all(v is None or abs(v) < 2**53 for v in values):
            arrays[name] = pa.array(values, pa.float64())
        else:
            return None
    out = io.BytesIO()
    pq.write_table(pa.table(arrays), out, row_group_size=rng.choice([7, 10_000]))
    return out.getvalue()
