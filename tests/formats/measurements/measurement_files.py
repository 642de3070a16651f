"""Small measurement files, and what the reader makes of them in plain Python values."""

from support.chunks import Gathered
from support.measurements import NAMESPACE

from channel.formats import KeyMemo, measurements
from channel.formats.tabular import Context
from channel.plan.model import Source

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


class Result(Gathered):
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
    return Result().gather(reader(content, **options))
