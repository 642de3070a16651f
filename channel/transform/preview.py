"""How a raw file would be read, found out in memory."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from channel.errors import RefusedFileError
from channel.formats import RawFile
from channel.formats.readings import REJECTS
from channel.intake.arrivals import as_text
from channel.plan.model import Plan, Source
from channel.transform import clashes, spill
from channel.transform.output import digits
from channel.transform.sample import sample_of
from channel.units import DAY, iso, now

_ENOUGH = 1 << 20  # readings and rejects


@dataclass(frozen=True)
class Preview:
    facts: dict[str, str]
    readings: pa.Table
    rejects: pa.Table


def preview(path: Path, plan: Plan, staging: Path, rows: int, whole: bool) -> Preview:
    """Look at a file's start. With `whole`, the rest settles what the start leaves open."""
    folders = (staging / "do", staging / "done", staging / "failed")
    place = path.parent.resolve() / path.name
    name = next((place.relative_to(f) for f in folders if place.is_relative_to(f)), place)
    rule = plan.source_rule(as_text(str(name)))
    if whole:
        return _look(path, rule, plan, rows, {}, cut=False)
    with sample_of(path) as (sample, packing):
        try:
            known = {"compression": packing} if packing else {}
            return _look(sample, rule, plan, rows, known, cut=sample is not path)
        except RefusedFileError as error:
            if sample is path:
                raise
            raise RefusedFileError(
                f"{error}\n\nThat goes by the file's start. With --whole, the rest may settle it."
            ) from None


def _look(
    path: Path, rule: Source, plan: Plan, rows: int, known: dict[str, str], cut: bool
) -> Preview:
    raw = RawFile(path, rule, plan.timezone, None, plan.source_rule)
    account, ceiling = spill.Account(0, path.name), now() + DAY
    batches, bad, seen, suspect = [], [REJECTS.empty_table()], 0, 0
    for chunk in raw:
        if seen >= _ENOUGH:
            cut = True
            break
        kept = account.admit(raw, chunk, ceiling, bad.append)
        batches.append(spill.as_batch(chunk, kept, 0, seen))
        seen += len(chunk) + len(chunk.rejects or ())
        suspect += chunk.suspect
    readings = pa.Table.from_batches(batches, spill.SCHEMA)
    rejects = pa.concat_tables(table.select(["line", "reason"]) for table in bad)
    if not cut and not account.readings and (len(rejects) or not account.empty):
        raise RefusedFileError(spill.nothing_loads(rejects))
    displaced = _displaced(readings)
    lines = len(displaced.group_by(["part", "line"]).aggregate([]))
    if not cut and 3 * lines > account.lines:
        example = displaced[:1].to_pylist()[0]
        raise RefusedFileError(clashes.refusal(lines, account, example))
    later = pa.table({"line": displaced["line"], "reason": clashes.reasons(displaced["winner"])})
    rejects = pa.concat_tables([rejects, later]).sort_by("line")
    readings = readings.filter(pc.invert(pc.is_in(readings["place"], displaced["place"])))

    facts = raw.describe() | known
    facts["rule"] = "none" if rule == Source() else f'[[source]] match = "{rule.match}"'
    facts["looked at"] = "the file's start" if cut else "the whole file"
    facts["readings"] = f"{len(readings):,}" + _extent(readings)
    facts |= {"no value": f"{account.empty:,}", "set aside": f"{len(rejects):,}"}
    if suspect:
        facts["suspect"] = f"{suspect:,}"
    if account.counters:
        facts["counters"] = f"{len(account.counters):,}, such as {min(account.counters)}"
    return Preview(facts, _shown(readings[:rows]), rejects[:rows])


def _displaced(readings: pa.Table) -> pa.Table:
    """The readings for which a later row gives another value, with that row's line as `winner`."""
    key = ["time", "resource", "metric", "part"]
    last = [("value", "last"), ("exact", "last"), ("line", "last"), ("line", "count")]
    groups = readings.group_by(key, use_threads=False).aggregate(last)
    paired = readings.join(groups.filter(pc.field("line_count") > 1), key, join_type="inner")
    differs = pc.field("value") != pc.field("value_last")
    differs |= pc.field("exact") != pc.field("exact_last")
    return paired.filter(differs).rename_columns({"line_last": "winner"}).sort_by("place")


def _extent(readings: pa.Table) -> str:
    if not len(readings):
        return ""
    time = np.asarray(readings["time"])
    resources, metrics = (len(readings[name].unique()) for name in ("resource", "metric"))
    return (
        f" ({resources:,} resource{'s' * (resources > 1)}, {metrics:,} metric{'s' * (metrics > 1)}"
        f", {iso(int(time.min()))} to {iso(int(time.max()))})"
    )


def _shown(readings: pa.Table) -> pa.Table:
    return pa.table(
        {
            "line": readings["line"],
            "timestamp": readings["time"].cast(pa.timestamp("us", "UTC")),
            "resource": readings["resource"],
            "metric": readings["metric"],
            "value": digits(readings),
        }
    )
