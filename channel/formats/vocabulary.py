"""The usual names of columns, and the look of a cell that holds a time."""

import re
from collections.abc import Sequence

# The best name comes first. All are spelled as `plain` gives them.
TIME = (
    *("timestamp", "datetime", "time", "ts", "utc", "timeutc", "timestamputc", "datetimeutc"),
    *("localtime", "epoch", "epochms", "epochtime", "unixtime", "unixtimestamp", "timestampms"),
    *("starttime", "begintime", "periodstart", "periodstarttime", "intervalstart", "sampletime"),
    *("collectiontime", "collecttime", "polltime", "resulttime", "eventtime", "measurementtime"),
    *("recordedat", "collectedat", "dateandtime", "zeitstempel", "zeit", "uhrzeit", "heure"),
    *("hora", "clock", "date", "datum", "fecha"),
)
DATE = ("date", "datum", "fecha", "day")
CLOCK = ("time", "timeofday", "hour", "zeit", "uhrzeit", "heure", "hora")
METRIC = (
    *("metric", "metricname", "counter", "countername", "kpi", "kpiname", "field", "variable"),
    *("parameter", "indicator", "measurement", "measure", "item", "oid"),
)
VALUE = ("value", "metricvalue", "countervalue", "kpivalue", "val", "reading", "wert", "valeur")
# These name a resource even when they hold numbers.
RESOURCE = frozenset(
    stem + ending
    for stem in (
        *("resource", "device", "host", "node", "ne", "element", "object", "interface", "iface"),
        *("if", "port", "cell", "site", "router", "switch", "server", "instance", "link", "vm"),
        *("vlan", "slot", "sensor", "circuit", "entity", "target", "source", ""),
    )
    for ending in ("", "name", "id", "index")
) - {"", "index"}
# Text in these is about a reading, and no part of a resource's name.
REMARK = frozenset(
    ("unit", "units", "note", "notes", "comment", "comments", "remark", "remarks", "description")
)
# A state changes over time, so it is no part of a name either. It is known by its column's name,
# or by its cells unless the column gives a direction, as up and down may.
STATE_NAME = re.compile(r".*status|(oper|admin|link|port|if|alarm)\w*state|health|severity")
STATE_LOOK = (
    r"(?i)^\s*((admin\w*[ _-]?)?(up|down)|ok|n(ot)?[ _-]?ok|o(n|ff)(line)?|(in)?active|true|false"
    r"|(en|dis)abled|(dis|not)?connect(ed)?|(un)?(reachable|available|healthy|locked)|yes|no"
    r"|testing|dormant|lowerlayerdown|notpresent|degraded|flapping|standby|running|stopped|good"
    r"|bad|normal|warn(ing)?|critical|alarm|error|fail(ed|ure)?|pass(ed)?|success|timeout)"
    r"(\(\d\))?\s*$"
)
DIRECTION = re.compile(r".*(direction|dir|stream|way)")

PERFMON = re.compile(r"\(PDH-[CT]SV [\d.]+\)(?:.*\((-?\d{1,3})\))?")
SADF = ("# hostname", "interval", "timestamp")

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE_LOOK = (
    r"(?i)^\s*(?:[a-z]{3,9},? )?(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}"
    rf"|\d\d?/\d\d?/\d\d|\d\d[-.]\d\d[-.]\d\d \d\d?:|\d\d?\.?[- /]?{_MONTH}[- /]?\d\d"
    rf"|{_MONTH}\.? +\d\d?,? \d\d|\d{{8}}T\d\d)(?:$|[^.\d]|\d)"
)
CLOCK_LOOK = r"(?i)^\s*\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?\s*(?:[ap]m)?\s*(?:z|utc|[-+][\d:]+)?\s*$"

looks_like_date = re.compile(DATE_LOOK).match
looks_like_epoch = re.compile(r"\s*[12]\d{9}(?:\d{3}){0,3}(?:[.,]\d+)?\s*$").match
_DECORATION = re.compile(r"\(.*\)|\[.*\]|[\s_\-./#@]")


def plain(name: str) -> str:
    """A column's name without letter case, punctuation or a unit in brackets."""
    return _DECORATION.sub("", name).casefold()


def find(names: Sequence[str], usual: Sequence[str]) -> int | None:
    """The column with the best of the usual names."""
    plains = [plain(name) for name in names]
    return next((plains.index(name) for name in usual if name in plains), None)


def time_column(names: Sequence[str]) -> int | None:
    return 0 if names and PERFMON.match(names[0]) else find(names, TIME)
