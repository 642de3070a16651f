import shlex
from pathlib import Path

import click

from channel.cli.options import FOLDER
from channel.cli.render import text_table
from channel.cli.run import SET_ASIDE, run_and_report
from channel.errors import ChannelError, ConfigError

# Marks a home as the demo's own. It is empty until the whole network has been loaded.
MARKER = ".channel-demo"

_RESULTS = {
    "Utilization by group, in percent, on the day of a fibre cut in Frankfurt": """
        select group_name, resources, round(mean, 1) as mean, round(p95, 1) as p95, max
        from group_daily where metric = 'utilization' and day = '2025-03-04'
        order by max desc, group_name""",
    "The cut as violations: one uplink falls silent and the other fills": """
        select threshold, resource, strftime(started, '%a %H:%M') as started,
            strftime(ended, '%a %H:%M') as ended, samples, peak
        from violations order by violations.started, threshold, resource limit 10""",
    "The busiest interfaces, from their octet counters": """
        select resource, round(sum(increase) / 1e12, 1) as terabytes_in,
            round(max(p95) * 8 / 1e9, 1) as worst_daily_p95_gbps
        from resource_daily where metric = 'in_octets' group by resource
        order by terabytes_in desc, resource limit 3""",
    "One row was garbled on purpose; staging/failed has it, with the reason": """
        select name, rows, loaded, rejected from files where rejected > 0
        order by name, id limit 3""",
}


@click.command("demo")
@click.argument("folder", metavar="[DIR]", type=FOLDER, required=False)
@click.option("--home", "named", type=FOLDER, help="The same as DIR.")
@click.pass_context
def command(context: click.Context, folder: Path | None, named: Path | None) -> None:
    """Load a made-up network and show a few results.

    The demo has a home of its own, DIR (default: ./channel-demo), which must be new, empty or an
    earlier demo's. An earlier demo is kept as you left it, and shown again.
    """
    from channel.reporting.query import query

    home = Path(folder or named or context.find_root().params.get("home") or "channel-demo")
    marker = home / MARKER
    if not marker.is_file():
        if home.exists() and any(home.iterdir()):
            raise ConfigError(f"{home} holds other files. Name a new folder: channel demo DIR")
        home.mkdir(parents=True, exist_ok=True)
        marker.touch()
    if marker.stat().st_size:
        click.echo(f"{home} has the demo already. Remove that folder to start afresh.", err=True)
        _run(home)
    else:
        _load(home)
        marker.write_text("`channel demo` made this home.\n", encoding="utf-8")

    for title, sql in _RESULTS.items():
        click.echo(f"\n{click.style(title, bold=True)}\n{text_table(query(home.resolve(), sql))}")
    option = f"--home {shlex.quote(str(home))}"
    click.echo(
        "\nTry next:\n"
        f'  channel query {option} "select * from resource_hourly limit 10"\n'
        f"  channel status {option}\n"
        f"  Drop a CSV file in {home / 'staging/do'}, then: channel run {option}",
        err=True,
    )


def _load(home: Path) -> None:
    from channel import demo

    network = demo.generate()
    _write(home / "conf", {"channel.toml": demo.SETTINGS, "inventory.csv": network.inventory})
    _write(home / "staging/do", network.punctual)
    click.echo(f"Three days of polls from five sites are in {home / 'staging/do'}.", err=True)
    _run(home)
    _write(home / "staging/do", network.late)
    click.echo(f"\nThe hour from {demo.LATE_HOUR} arrives late from {demo.LATE_SITE}.", err=True)
    _run(home)


def _write(folder: Path, files: dict[str, str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        aside = folder / f".{name}"
        aside.write_text(content, encoding="utf-8")
        aside.replace(folder / name)


def _run(home: Path) -> None:
    if run_and_report(home.resolve()) not in (0, SET_ASIDE):
        raise ChannelError(f"The demo in {home} did not load.")
