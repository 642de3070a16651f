"""The table `hours`: which hours every source has reported past."""

import pyarrow as pa

from channel.plan.model import Plan
from channel.sites import mail
from channel.spool.home import Home
from channel.store.tables import INSTANT
from channel.units import iso, now

_SCHEMA = pa.schema({"site": pa.string(), "name": pa.string(), "reported": INSTANT})


def sources_of(home: Home, plan: Plan) -> pa.Table:
    """The active sources, each with its newest reading. Call this inside `observe`."""
    reported = home.memory(mail.SOURCES).get("reported", {})
    rows = [
        {"site": c.preaggregator or c.name, "name": c.name, "reported": reported.get(c.name, 0)}
        for c in plan.canisters
        if c.preaggregator is None or plan.is_active(c.preaggregator)
    ]
    # Beside canisters, what is dropped by hand has no schedule to be late for.
    own = [{"site": "staging/do", "name": "staging/do", "reported": reported.get("", 0)}]
    return pa.Table.from_pylist(rows if plan.canisters else own, _SCHEMA)


def hours_sql(plan: Plan) -> str:
    """A site is named in place of its canisters when none of them has reported."""
    return f"""
        with sites as (
            select hour, site, bool_and(late) as silent,
                   string_agg(name, ', ' order by name) filter (late) as names
            from (select hour, site, name, reported < hour + interval 1 hour as late
                  from (select distinct hour from resource_hourly) left join _sources on true)
            group by all)
        select hour, count(names) = 0 as complete,
               if(hour + interval 1 hour <= timestamptz '{iso(now() - plan.wait)}',
                  string_agg(if(silent, site, names), ', ' order by site), null) as missing
        from sites group by hour"""
