import json
import sys
from pathlib import Path
from typing import Any

import click

from channel.cli.options import home_option
from channel.cli.render import printable, text_table


@click.command("status")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@home_option
def command(as_json: bool, home: Path) -> None:
    """Show each component's state, backlog and last error.

    Sites, canisters and alert receivers follow, and how much is in staging/failed.

    Exit status: 0 healthy or idle, 1 a component is dead, failing or paused, 2 conf/ is wrong.
    """
    from channel.manager.overview import overview
    from channel.spool.home import Home

    report = overview(Home(home))
    click.echo(json.dumps(report, indent=2) if as_json else "\n\n".join(_paragraphs(report)))
    sys.exit(2 if report["conf_error"] else 0 if report["healthy"] else 1)


def _paragraphs(report: dict[str, Any]) -> list[str]:
    import pyarrow as pa

    plan = f"plan {report['plan']}" if report["plan"] else "no plan built yet"
    if report["sites"] and not report["plan"]:
        plan = "a site's own"
    supervisor = f", supervisor {pid}" if (pid := report["supervisor_pid"]) else ""
    columns = "component", "state", "pid", "waiting", "waiting_bytes", "oldest_seconds", "done"
    rows = [
        {column: row[column] for column in columns}
        | {"per_minute": f"{row['per_minute']:,} {row['unit']}" if row["per_minute"] else None}
        for row in report["components"]
    ]
    errors = [
        f"Last error of {row['component']}, at {row['last_error_at']}: {row['last_error']}"
        for row in report["components"]
        if row["last_error"]
    ]
    aside = []
    if report["events_set_aside"]:
        aside.append(f"In staging/failed/alerts: events set aside: {report['events_set_aside']}")
    if report["refused_files"] or report["files_with_rejects"]:
        aside.append(
            f"In staging/failed: refused files: {report['refused_files']}, "
            f"files with rows set aside: {report['files_with_rejects']}"
        )
    listings = rows, *_topology(report), report["receivers"]
    tables = [text_table(pa.Table.from_pylist(listing)) for listing in listings if listing]
    troubles = [f"TROUBLE: {trouble}" for trouble in report["troubles"]]
    notes = aside, errors, troubles, [f"PROBLEM: {problem}" for problem in report["problems"]]
    texts = ("\n".join(map(printable, "\n".join(lines).split("\n"))) for lines in notes if lines)
    return [f"Home {report['home']}, {plan}{supervisor}", *tables, *texts]


def _topology(report: dict[str, Any]) -> list[list[dict[str, Any]]]:
    sites = [
        {
            "site": site["name"],
            "state": _site_state(site),
            "home": site["path"] or "here",
            "plan": site["plan"],
            "rows_to_collect": site["rows_to_collect"],
            "summaries_to_load": site["summaries_to_load"],
            "reduction": site["reduction"] and f"{site['reduction']:g}x",
            "report_age_seconds": site["report_age_seconds"],
        }
        for site in report["sites"]
    ]
    canisters = [
        {"canister": row["name"]} | {k: row[k] for k in ("owner", "path", "waiting", "reported")}
        for row in report["canisters"]
    ]
    topics = [{"kafka": t["name"], "topics": ", ".join(t["topics"])} for t in report["topics"]]
    return [sites, canisters, topics]


def _site_state(site: dict[str, Any]) -> str:
    if site["trouble"]:
        return "link down"
    if not site["plan"]:
        return "waits for a plan"
    return "active" if site["active"] else "inactive"
