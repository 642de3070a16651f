"""Which rows `[retention]` leaves."""

from support.reference.aggregates import LENGTHS, time_column
from support.reference.periods import bounds, duration, period


def horizon(rules, origin):
    """The instant before which readings and samples are purged, or None."""
    keep = rules.conf.get("retention", {}).get("readings")
    if keep is None or origin is None:
        return None
    return bounds("day", period("day", origin - duration(keep), rules.zone), rules.zone)[0]


def kept(rules, table, rows, origin):
    keep = rules.conf.get("retention", {}).get("readings" if table == "samples" else table)
    if keep is None or not rows:
        return rows
    if table in ("readings", "samples"):
        first = horizon(rules, origin)
        return [row for row in rows if row["timestamp"] >= first]
    oldest = origin - duration(keep)
    if table == "violations":
        return [row for row in rows if row["ended"] is None or row["ended"] >= oldest]
    length = LENGTHS[table.split("_")[1]]
    return [row for row in rows if bounds(length, row[time_column(length)], rules.zone)[1] > oldest]
