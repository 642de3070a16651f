"""Read a raw file into plain Python values, checking what holds for every file on the way."""

from dataclasses import dataclass

import xxhash
from support.chunks import Gathered

from channel.formats import RawFile
from channel.plan.model import Source

HEADER = "timestamp,resource,metric,value\n"
T = "2026-03-02T10:00:00Z"


@dataclass
class Result(Gathered):
    raw: RawFile

    @property
    def times(self):
        return [row[0] for row in self.rows]

    @property
    def resources(self):
        return [row[1] for row in self.rows]

    @property
    def values(self):
        return [row[3] for row in self.rows]


def read(folder, content, name="data.csv", zone="UTC", **rule):
    data = content.encode() if isinstance(content, str) else content
    (folder / name).write_bytes(data)
    result = Result(RawFile(folder / name, Source(**rule), zone))
    result.gather(result.raw)
    assert (result.raw.checksum, result.raw.size) == (xxhash.xxh3_128_hexdigest(data), len(data))
    return result


def column(cells, header="value", separator=","):
    """A file of one series with these value cells."""
    rows = (f"{1772445600 + at}{separator}{cell}\n" for at, cell in enumerate(cells))
    return f"timestamp{separator}{header}\n" + "".join(rows)


def timed(cells):
    """A file of one series with these time cells."""
    return "timestamp,value\n" + "".join(f'"{cell}",{at}\n' for at, cell in enumerate(cells))
