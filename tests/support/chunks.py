"""A reader's chunks as plain Python values, checking what holds for every format on the way."""

from dataclasses import dataclass, field

import numpy as np

from channel.formats import REJECTS
from channel.units import iso


@dataclass(kw_only=True)
class Gathered:
    rows: list = field(default_factory=list)  # time, resource, metric, value
    lines: list = field(default_factory=list)
    rejects: list = field(default_factory=list)  # line, text, reason
    counters: set = field(default_factory=set)
    empty: int = 0
    suspect: int = 0

    def gather(self, chunks, time=iso):
        """`time` is given each instant in microseconds."""
        for chunk in chunks:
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
                self.rows.append(
                    (time(int(chunk.time[at])), *keys, whole or float(chunk.value[at]))
                )
            self.lines += chunk.line.tolist()
            self.empty += chunk.empty
            self.suspect += chunk.suspect
            self.counters.update(chunk.counters)
            if chunk.rejects is not None:
                assert chunk.rejects.schema == REJECTS
                self.rejects += [tuple(row.values()) for row in chunk.rejects.to_pylist()]
        return self
