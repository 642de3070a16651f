"""The state of every component, and whether anything needs a person."""

from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from channel.manager import components, health, status
from channel.manager.posts import SUPERVISOR, Post
from channel.manager.settling import mistake_in_conf
from channel.manager.wishes import Wishes
from channel.spool.home import Home
from channel.store import plans

# A process that has died so many times in a row is failing, even in the moments when it is up.
_CRASH_LOOP = 3


def overview(home: Home) -> dict[str, Any]:
    """Plain data, ready for JSON. Writes nothing to the home."""
    wishes, supervisor = Wishes.read(home), Post(home, SUPERVISOR).live()
    children = (supervisor or {}).get("children", {})
    rows = [
        asdict(backlog) | _condition(home, backlog.component, wishes, children)
        for backlog in status.backlogs(home)
    ]
    mistake = mistake_in_conf(home)
    problems = [f"conf/ is wrong: {mistake}"] if mistake else []
    if supervisor is None and any(row["wanted"] for row in rows):
        problems.append("The supervisor is dead. Run `channel start`, or `channel stop`.")
    for row in rows:
        why = row["paused"] or row["last_error"]
        if row["state"] in ("dead", "failing", "paused") and not (mistake and why == mistake):
            problems.append(f"{row['component']} is {row['state']}" + (f": {why}" if why else "."))
    troubles: list[str] = []
    places: dict[str, list[dict[str, Any]]] = {"sites": [], "canisters": [], "topics": []}
    if any(components.is_outer(row["component"]) for row in rows):
        from channel.manager import topology

        places = topology.topology(home)
        troubles = topology.troubles(places)
    plan = plans.current(home)
    databases = [
        {
            "name": database.name,
            "trouble": Post(home, f"dldr.{database.name}").read().get("trouble"),
        }
        for database in plan.databases
    ]
    troubles += [f"The database {d['name']}: {d['trouble']}" for d in databases if d["trouble"]]
    reports: list[dict[str, Any]] = []
    if plan.reports:
        from channel.schedules import progress

        reports = progress.standings(home, plan)
        troubles += [f"The report set {r['name']}: {r['trouble']}" for r in reports if r["trouble"]]
    return {
        "home": str(home.root),
        "healthy": not problems,
        "problems": problems,
        "plan": plan.number,
        "conf_error": mistake,
        "supervisor_pid": (supervisor or {}).get("pid"),
        "components": rows,
        **places,
        "databases": databases,
        "reports": reports,
        "troubles": troubles,
        **status.set_aside(home),
        "receivers": [asdict(delivery) for delivery in status.deliveries(home)],
        "events_set_aside": status.events_set_aside(home),
    }


def _condition(home: Home, name: str, wishes: Wishes, children: dict[str, Any]) -> dict[str, Any]:
    post, wanted, child = Post(home, name), wishes.wants(name), children.get(name, {})
    alive, report = post.is_held(), post.read()
    if not alive:
        starting = child.get("pid") and not child["deaths"]
        state = "starting" if starting and wanted else "dead" if wanted else "stopped"
    elif report.get("failing") or child.get("deaths", 0) >= _CRASH_LOOP:
        state = "failing"
    else:
        state = "paused" if report.get("paused") else "running"
    latest = max(report, child, key=lambda source: source.get("last_error_at", 0))
    when = latest.get("last_error_at")
    return {
        "state": state,
        "wanted": wanted,
        "pid": report.get("pid") if alive else None,
        "restarts": child.get("restarts", 0),
        "paused": report.get("paused") if state == "paused" else None,
        "per_minute": health.per_minute(report),
        "unit": health.unit(name),
        "last_error": latest.get("last_error"),
        "last_error_at": when and datetime.fromtimestamp(when, UTC).isoformat(timespec="seconds"),
    }
