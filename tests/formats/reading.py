"""Read a raw file into plain Python values, checking what holds for every file on the way."""

from dataclasses import dataclass, field

import numpy as np
import xxhash

from channel.formats import REJECTS, RawFile
from channel.plan.model import Source
from channel.units import iso

HEADER = "timestamp,resource,metric,value\n"
T = "2026-03-02T10:00:00Z"


@dataclass
class Result:
    raw: RawFile
    rows: list = field(default_factory=list)  # time, resource, metric, value
    lines: list = field(default_factory=list)
    rejects: list = field(default_factory=list)  # line, text, reason
    empty: int = 0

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
    for chunk in result.raw:
        resources, metrics = chunk.resources.to_pylist(), chunk.metrics.to_pylist()
        for names, index in ((resources, chunk.resource), (metrics, chunk.metric)):
            assert index.dtype == np.int32
            assert len(set(names)) == len(names) == len(set(index.tolist()))
            assert all(names)
        assert chunk.time.dtype == np.int64
        assert np.isfinite(chunk.value).all()
        for at in range(len(chunk)):
            whole = chunk.exact is not None and int(chunk.exact[at])
            keys = resources[chunk.resource[at]], metrics[chunk.metric[at]]
            result.rows.append((iso(int(chunk.time[at])), *keys, whole or float(chunk.value[at])))
        result.lines += chunk.line.tolist()
        result.empty += chunk.empty
        if chunk.rejects is not None:
            assert chunk.rejects.schema == REJECTS
            result.rejects += [tuple(row.values()) for row in chunk.rejects.to_pylist()]
    assert (result.raw.checksum, result.raw.size) == (xxhash.xxh3_128_hexdigest(data), len(data))
    return result


def column(cells, header="value", separator=","):
    """A file of one series with these value cells."""
    rows = (f"{1772445600 + at}{separator}{cell}\n" for at, cell in enumerate(cells))
    return f"timestamp{separator}{header}\n" + "".join(rows)


def timed(cells):
    """A file of one series with these time cells."""
    return "timestamp,value\n" + "".join(f'"{cell}",{at}\n' for at, cell in enumerate(cells))
