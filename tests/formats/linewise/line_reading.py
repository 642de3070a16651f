"""Read text in a line format into plain Python values, checking what holds for every file."""

from dataclasses import dataclass, field

import numpy as np

from channel.formats import REJECTS, KeyMemo, linewise
from channel.formats.tabular import Context
from channel.plan.model import Source

T = 1772445600
MODIFIED = T + 77


@dataclass
class Loaded:
    reader: object
    rows: list = field(default_factory=list)  # seconds, resource, metric, value
    lines: list = field(default_factory=list)
    rejects: list = field(default_factory=list)  # line, text, reason
    counters: set = field(default_factory=set)
    empty: int = 0


def load(format, content, block=1 << 20, memo=None, **rule):
    data = content.encode() if isinstance(content, str) else content
    context = Context(Source(**rule), "UTC", "file", memo or KeyMemo(), modified=MODIFIED * 10**6)

    def blocks():
        return (data[at : at + block] for at in range(0, len(data), block))

    result = Loaded(linewise.reader(format, blocks, context))
    for chunk in result.reader:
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
            result.rows.append((int(chunk.time[at]) / 1e6, *keys, whole or float(chunk.value[at])))
        result.lines += chunk.line.tolist()
        result.empty += chunk.empty
        result.counters.update(chunk.counters)
        if chunk.rejects is not None:
            assert chunk.rejects.schema == REJECTS
            result.rejects += [tuple(row.values()) for row in chunk.rejects.to_pylist()]
    return result


def assert_set_aside(format, good, bad, reason):
    """The bad line is set aside with that reason, and the good ones around it load."""
    result = load(format, f"{good}\n\n{bad}\n{good}\n")
    assert result.lines == [1, 4]
    [(line, text, found)] = result.rejects
    assert (line, text) == (3, bad)
    assert reason in found
