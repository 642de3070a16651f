"""How the violations table changed: what the ldr hands to the alerter.

A *change* is a violation's row with `change`, which is "open" (newly so, or with another
severity), "closed" or "gone", and `fresh`, which says whether it is news by the wall clock.
"""

import json
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from channel.arrays import Flags, Ints
from channel.metrics import runs
from channel.metrics.frame import Frame
from channel.plan.model import Plan
from channel.spool.commit import Commit
from channel.spool.home import Home
from channel.store.parquet import FOOTER_KEY, FORMAT, check_format
from channel.store.tables import INSTANT
from channel.units import HOUR, NEVER, SECOND, now

STAGE = "alerter"

# What happened longer ago than this is history. It leaves room for an hourly file that is
# written late and then waits for an hourly cron job.
FRESH_FOR = 3 * HOUR

SERIES = ("threshold", "resource", "metric")
IDENTITY = (*SERIES, "started")
VIOLATION = pa.schema(
    [(name, pa.string()) for name in (*SERIES, "severity")]
    + [("started", INSTANT), ("ended", INSTANT), ("samples", pa.int64()), ("peak", pa.float64())]
)

_COUNTER = "alert_changes"
_NAME = re.compile(r"\d{12}-changes\.parquet")


def record(
    commit: Commit, plan: Plan, old: Frame, new: Frame, batch: int, newest: int, replay: bool
) -> None:
    """Hand the alerter, in this commit, the difference between two sets of violations' rows."""
    changes = _between(old, new, replay) if len(old) or len(new) else None
    if changes is None or not len(changes):
        return
    # Batch numbers would not do for the order or for events' ids, since a replay brings no batch.
    number = commit.home.memory(_COUNTER).get("number", 0) + 1
    commit.put_bytes(json.dumps({"number": number}).encode(), commit.home.memory_path(_COUNTER))
    label = {"batch": batch, "plan": plan.number, "newest": newest, "sources": []}
    target = commit.home.trays(STAGE).do / f"{number:012d}-changes.parquet"
    write(commit, target, changes, "alert_changes", label)


def waiting(home: Home) -> list[Path]:
    """The files of changes that the alerter has yet to take, oldest first."""
    folder = home.trays(STAGE).do
    names = os.listdir(folder) if folder.is_dir() else []
    return [folder / name for name in sorted(names) if _NAME.fullmatch(name)]


def still_open(violations: Frame) -> pa.Table:
    """Open violations, as the changes that would have opened them."""
    return marked(_rows(violations), "open", _is_fresh(violations))


def marked(rows: pa.Table, change: str, fresh: Flags | bool) -> pa.Table:
    flags = pa.array(np.full(len(rows), fresh, bool))
    kept = rows.select(VIOLATION.names)
    return kept.append_column("change", pa.repeat(change, len(rows))).append_column("fresh", flags)


def keys(rows: pa.Table, columns: tuple[str, ...] = IDENTITY) -> pa.Array:
    cells = (rows[name].cast(pa.int64()) if name == "started" else rows[name] for name in columns)
    texts = [column.cast(pa.large_string()) for column in cells]
    return pc.binary_join_element_wise(*texts, pa.scalar("\0", pa.large_string())).combine_chunks()


def places(sought: pa.Array, among: pa.Array) -> Ints:
    """Each value's index among the others, or -1."""
    found: Ints = pc.index_in(sought, value_set=among).fill_null(-1).to_numpy()
    return found


def same_severity(rows: pa.Table, others: pa.Table, at: Ints) -> Flags:
    """Whether each row has the severity of the other row at its place, if it has a place."""
    theirs = others["severity"].take(pa.array(at, mask=at < 0))
    return flags(pc.equal(rows["severity"], theirs))


def flags(column: pa.ChunkedArray) -> Flags:
    return np.asarray(column.fill_null(False), bool)


def write(commit: Commit, target: Path, rows: pa.Table, name: str, label: dict[str, Any]) -> None:
    about = {"format": FORMAT, "table": name, "groups": [], "label": label}
    aside = commit.aside()
    labelled = rows.replace_schema_metadata({FOOTER_KEY: json.dumps(about)})
    pq.write_table(labelled, aside, compression="zstd", write_page_checksum=True)
    commit.put(aside, target)


def read(path: Path) -> pa.Table:
    with path.open("rb") as source, pq.ParquetFile(source, page_checksum_verification=True) as file:
        rows = file.read(use_threads=False)
    check_format(json.loads(rows.schema.metadata[FOOTER_KEY.encode()])["format"])
    return rows.replace_schema_metadata()


def _between(old: Frame, new: Frame, replay: bool) -> pa.Table:
    if not len(old):
        new = new.where(new.time >= now() - FRESH_FOR)
    before, after = _rows(old), _rows(new)
    at = places(keys(after), keys(before))
    is_open, was_open = new.time >= NEVER, runs.pick(old.time, at, 0) >= NEVER
    fresh = _is_fresh(new) & (is_open | (not replay))
    opened = is_open & ~(was_open & same_severity(after, before, at))
    closed = ~is_open & (was_open | ((at < 0) & fresh))
    gone = np.ones(len(old), bool)
    gone[at[at >= 0]] = False
    return pa.concat_tables(
        [
            marked(before.filter(gone), "gone", False),
            marked(after.filter(closed), "closed", fresh[closed]),
            marked(after.filter(opened), "open", fresh[opened]),
        ]
    )


def _is_fresh(violations: Frame) -> Flags:
    """Whether each ended lately or, if it is open, is known to have held lately."""
    if not len(violations):
        return np.zeros(0, bool)
    held_until = violations["started"] + np.nan_to_num(violations["seconds"]) * float(SECOND)
    last: Ints = np.where(violations.time >= NEVER, held_until, violations.time)
    return last >= now() - FRESH_FOR


def _rows(violations: Frame) -> pa.Table:
    if not len(violations):
        return VIOLATION.empty_table()
    columns = violations.columns | {
        "resource": violations.resources.take(violations.resource),
        "metric": violations.metrics.take(violations.metric),
        "ended": pa.array(violations.time, mask=violations.time >= NEVER),
    }
    return pa.table({name: columns[name] for name in VIOLATION.names}).cast(VIOLATION)
