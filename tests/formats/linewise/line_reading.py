"""Read text in a line format into plain Python values, checking what holds for every file."""

from dataclasses import dataclass

from support.chunks import Gathered

from channel.formats import KeyMemo, linewise
from channel.formats.tabular import Context
from channel.plan.model import Source

T = 1772445600
MODIFIED = T + 77


@dataclass
class Loaded(Gathered):
    reader: object


def load(format, content, block=1 << 20, memo=None, **rule):
    data = content.encode() if isinstance(content, str) else content
    context = Context(Source(**rule), "UTC", "file", memo or KeyMemo(), modified=MODIFIED * 10**6)

    def blocks():
        return (data[at : at + block] for at in range(0, len(data), block))

    result = Loaded(linewise.reader(format, blocks, context))
    return result.gather(result.reader, time=lambda micros: micros / 1e6)


def assert_set_aside(format, good, bad, reason):
    """The bad line is set aside with that reason, and the good ones around it load."""
    result = load(format, f"{good}\n\n{bad}\n{good}\n")
    assert result.lines == [1, 4]
    [(line, text, found)] = result.rejects
    assert (line, text) == (3, bad)
    assert reason in found
