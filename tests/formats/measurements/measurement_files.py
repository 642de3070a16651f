"""Small measurement files, and what the reader makes of them in plain Python values."""

from dataclasses import dataclass, field

import numpy as np
from support.measurements import NAMESPACE

from channel.formats import REJECTS, KeyMemo, measurements
from channel.formats.tabular import Context
from channel.plan.model import Source
from channel.units import iso

START = "2026-03-02T10:00:00Z"
END = "2026-03-02T10:15:00Z"


def document(*blocks: str, node: str = "ME=1", prolog: str = "", header: str = "") -> str:
    return (
        f'{prolog}<measCollecFile xmlns="{NAMESPACE}">{header}<measData>'
        f'<managedElement localDn="{node}"/>{"".join(blocks)}</measData></measCollecFile>'
    )


def block(
    *objects: str, names: str = "a b", end: str = END, duration: str = "PT900S", id: str = ""
) -> str:
    types = "".join(f'<measType p="{p}">{n}</measType>' for p, n in enumerate(names.split(), 1))
    return (
        f'<measInfo measInfoId="{id}"><granPeriod duration="{duration}" endTime="{end}"/>'
        f"{types}{''.join(objects)}</measInfo>"
    )


def measured(body: str, name: str = "Cell=1") -> str:
    return f'<measValue measObjLdn="{name}">{body}</measValue>'


def listed(results: str, name: str = "Cell=1") -> str:
    return measured(f"<measResults>{results}</measResults>", name)


@dataclass
class Result:
    rows: list = field(default_factory=list)  # time, resource, metric, value
    lines: list = field(default_factory=list)
    rejects: list = field(default_factory=list)  # line, text, reason
    empty: int = 0
    suspect: int = 0

    @property
    def values(self) -> dict:
        return {row[2]: row[3] for row in self.rows}


def reader(content: str | bytes, zone: str = "UTC", cut: int = 1 << 24, **rule):
    data = content.encode() if isinstance(content, str) else content
    context = Context(Source(**rule), zone, "file", KeyMemo())
    return measurements.reader(
        "3gpp", lambda: (data[at : at + cut] for at in range(0, len(data), cut)), context
    )


def read(content: str | bytes, **options) -> Result:
    result = Result()
    for chunk in reader(content, **options):
        resources, metrics = chunk.resources.to_pylist(), chunk.metrics.to_pylist()
        for names, index in ((resources, chunk.resource), (metrics, chunk.metric)):
            assert index.dtype == np.int32
            assert len(set(names)) == len(names) == len(set(index.tolist()))
            assert all(names)
        assert np.isfinite(chunk.value).all()
        for at in range(len(chunk)):
            whole = chunk.exact is not None and int(chunk.exact[at])
            keys = resources[chunk.resource[at]], metrics[chunk.metric[at]]
            result.rows.append((iso(int(chunk.time[at])), *keys, whole or float(chunk.value[at])))
        result.lines += chunk.line.tolist()
        result.empty += chunk.empty
        result.suspect += chunk.suspect
        if chunk.rejects is not None:
            assert chunk.rejects.schema == REJECTS
            result.rejects += [tuple(row.values()) for row in chunk.rejects.to_pylist()]
    return result
