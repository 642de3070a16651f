"""The sites, canisters and topics, as `channel status` shows them."""

from pathlib import Path
from typing import Any

from channel.intake import arrivals
from channel.manager import components
from channel.manager.posts import Post
from channel.plan.model import Canister, Plan
from channel.sites import mail
from channel.spool import parcels
from channel.spool.commit import observe
from channel.spool.home import Home
from channel.store import plans
from channel.units import SECOND, iso, now


def topology(home: Home) -> dict[str, list[dict[str, Any]]]:
    """Reaches no other host: what is known of one is in its last report."""
    plan = plans.current(home)
    here = [n.partition(".")[2] for n in components.all_names(home) if n.startswith("preagg")]
    plans_of = {site.name: plan for site in plan.preaggregators}
    plans_of |= {n: plans.current(mail.site_home(home, n)) for n in here if n not in plans_of}
    reports = {name: _report(home, name, name in here) for name in plans_of}
    owned = [c for name, its in plans_of.items() for c in its.canisters if c.preaggregator == name]
    direct = [c for c in plan.canisters if c.preaggregator is None]
    return {
        "sites": [_site(home, its, n, reports[n], n in here) for n, its in plans_of.items()],
        "canisters": [
            *(_canister(home, c, reports, c.preaggregator in here) for c in owned),
            *(_canister(home, c, reports, True) for c in direct),
        ],
        "topics": [
            {"name": t.name, "topics": t.topics, "trouble": _trouble(home, f"collector.{t.name}")}
            for t in plan.topics
        ],
    }


def troubles(found: dict[str, list[dict[str, Any]]]) -> list[str]:
    subjects = {"sites": "Site", "canisters": "Canister", "topics": "Kafka source"}
    return [
        f"{subject} {row['name']} is out of reach: {row['trouble']}"
        for key, subject in subjects.items()
        for row in found[key]
        if row["trouble"]
    ]


def _report(home: Home, name: str, is_here: bool) -> dict[str, Any]:
    trays = mail.at_site(home, name) if is_here else mail.at_centre(home, name)
    try:
        return mail.read(trays.root / mail.REPORT)
    except ValueError:
        return {}


def _site(
    home: Home, plan: Plan, name: str, report: dict[str, Any], is_here: bool
) -> dict[str, Any]:
    link, totals = home.memory(f"fte.{name}"), report.get("totals", {})
    samples, rows = totals.get("samples", 0), totals.get("rows", 0)
    centre = mail.at_centre(home, name)
    to_load = observe(home, lambda: parcels.listed(centre.do) + parcels.listed(centre.output))
    return {
        "name": name,
        "active": plan.is_active(name),
        "path": next((site.path for site in plan.preaggregators if site.name == name), None),
        "plan": mail.site_home(home, name).memory("pbl").get("central")
        if is_here
        else link.get("plan"),
        "canisters": [c.name for c in plan.canisters if c.preaggregator == name],
        "rows_to_collect": report.get("to_collect", {}).get("aggregates"),
        "summaries_to_load": len(to_load),
        "totals": totals,
        "reduction": round(samples / rows, 1) if rows else None,
        "report_age_seconds": round(max(now() - report["time"], 0) / SECOND, 1) if report else None,
        "bytes_sent": link.get("bytes_sent", 0),
        "bytes_received": link.get("bytes_received", 0),
        "trouble": _trouble(home, f"fte.{name}"),
    }


def _canister(
    home: Home, canister: Canister, reports: dict[str, dict[str, Any]], is_here: bool
) -> dict[str, Any]:
    keeper, trouble = home, _trouble(home, f"collector.{canister.name}")
    if canister.preaggregator:
        keeper = mail.site_home(home, canister.preaggregator) if is_here else home
        trouble = reports[canister.preaggregator].get("troubles", {}).get(canister.name)
    newest = keeper.memory(mail.SOURCES).get("reported", {}).get(canister.name)
    in_sight = is_here and "://" not in canister.path
    return {
        "name": canister.name,
        "owner": canister.preaggregator or "collector",
        "path": canister.path,
        "waiting": _count(home.root / canister.path / "do") if in_sight else None,
        "reported": newest and iso(newest),
        "trouble": trouble,
    }


def _count(folder: Path) -> int | None:
    try:
        return len(arrivals.waiting(folder))
    except OSError:
        return None


def _trouble(home: Home, component: str) -> str | None:
    trouble: str | None = Post(home, component).read().get("trouble")
    return trouble
