"""The `files` table, from what the collector and the subchannels each counted."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from channel.metrics.frame import Frame
from channel.metrics.merging import join
from channel.metrics.scope import EVERY_METRIC
from channel.store.tables import FILES


def file_rows(labels: Sequence[dict[str, Any]]) -> Frame:
    """A row for each file in each batch, given the labels of all those batches' parcels."""
    counted: Counter[tuple[str, int, int]] = Counter()
    for label in labels:
        for outcome in ("repeated", "replaced"):
            for file, count in label[outcome].items():
                counted[outcome, label["batch"], int(file)] += count
    rows = []
    for label in labels:
        for entry in label["ledger"]:
            known = {o: counted[o, label["batch"], entry["id"]] for o in ("repeated", "replaced")}
            loaded = entry["rows"] - entry["empty"] - entry["rejected"] - sum(known.values())
            rows.append(entry | known | {"loaded": loaded})

    def column(field: pa.Field) -> Any:
        values = [row[field.name] for row in rows]
        return (
            pa.array(values, field.type)
            if field.type == pa.string()
            else np.array(values, np.int64)
        )

    names = pa.array([row["name"] for row in rows], pa.string()).dictionary_encode()
    columns = {field.name: column(field) for field in FILES.columns}
    metric = np.zeros(len(rows), np.int32)
    resource, time = names.indices.to_numpy(), column(FILES.time)
    unsorted = Frame(names.dictionary, EVERY_METRIC, resource, metric, time, columns)
    return join([unsorted], names_in_order=False).sorted()
