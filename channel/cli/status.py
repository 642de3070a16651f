import json
from dataclasses import asdict
from pathlib import Path

import click

from channel.cli.options import home_option
from channel.cli.render import text_table


@click.command("status")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@home_option
def command(as_json: bool, home: Path) -> None:
    """Show what is waiting for each component, and what was set aside."""
    import pyarrow as pa

    from channel.manager import status
    from channel.spool.home import Home
    from channel.store import plans

    where = Home(home)
    plan = plans.current(where).number
    components = [asdict(backlog) for backlog in status.backlogs(where)]
    failed = status.set_aside(where)
    receivers = [asdict(delivery) for delivery in status.deliveries(where)]
    events = status.events_set_aside(where)
    if as_json:
        report = {"home": str(home), "plan": plan, "components": components, **failed}
        report |= {"receivers": receivers, "events_set_aside": events}
        click.echo(json.dumps(report, indent=2))
        return
    click.echo(f"Home {home}, {f'plan {plan}' if plan else 'no plan built yet'}\n")
    click.echo(text_table(pa.Table.from_pylist(components)))
    if receivers:
        click.echo("\n" + text_table(pa.Table.from_pylist(receivers)))
    if events:
        click.echo(f"\nIn staging/failed/alerts: events set aside: {events}")
    if any(failed.values()):
        click.echo(
            f"\nIn staging/failed: refused files: {failed['refused_files']}, "
            f"files with rows set aside: {failed['files_with_rejects']}"
        )
