"""The tables that people query, as SQL over the stored ones."""

from dataclasses import dataclass

from channel.store import tables
from channel.store.tables import FILE_COUNTS, Table


@dataclass(frozen=True)
class View:
    """`sql` names each of its `sources` in braces."""

    sources: tuple[Table, ...]
    sql: str


def _as_stored(table: Table) -> View:
    return View((table,), f"select * from {{{table.name}}}")


VIEWS = {
    "readings": View(
        tables.READINGS,
        """select timestamp, resource, metric, value, exact from {gauges}
           union all select timestamp, resource, metric, value, exact from {counters}""",
    ),
    "samples": View(
        tables.SAMPLES,
        """select timestamp, resource, metric, value from {gauges}
           union all select timestamp, resource, metric, increase / seconds from {rates}
           union all select timestamp, resource, metric, value from {formulas}""",
    ),
    **{table.name: _as_stored(table) for table in (*tables.AGGREGATES, *tables.EWMA.values())},
    "violations": View(
        (tables.VIOLATIONS,),
        """select threshold, resource, metric, severity, started, ended, samples, peak, seconds
           from {violations}""",
    ),
    "files": View(
        (tables.FILES,),
        f"""select name, {", ".join(f'sum("{c}")::bigint as "{c}"' for c in FILE_COUNTS)},
                   checksum, bytes, modified, min(received) as received, earliest, latest,
                   path, error, id
            from {{files}} group by all order by id, name, modified""",
    ),
}
