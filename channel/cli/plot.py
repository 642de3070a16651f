from pathlib import Path
from typing import Any

import click

from channel.cli.options import home_option
from channel.errors import ConfigError


@click.command("plot")
@click.option("--resource", help="The resource to chart.")
@click.option("--group", help="A group to chart instead, such as site=ams.")
@click.option("--metric", required=True, help="The metric. A counter is shown as its rate.")
@click.option("--from", "start", metavar="TIME", help="The start.  [default: a day before the end]")
@click.option("--to", "end", metavar="TIME", help="The end.  [default: the newest reading]")
@click.option(
    "--grain",
    type=click.Choice(["sample", "hour", "day", "week", "month"]),
    help="What each point stands for.  [default: to suit the range]",
)
@click.option(
    "--out",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to write: NAME.png or NAME.svg.",
)
@home_option
def command(metric: str, out: Path, home: Path, **series: Any) -> None:
    """Draw a resource's or a group's metric, with its thresholds.

    \b
      channel plot --resource core-1 --metric load_pct --out load.png
      channel plot --group site=ams --metric load_pct --from 2026-03-01 --out ams.svg

    A TIME is like 2026-03-02 or 2026-03-02T10:00, in the channel's zone.
    """
    from channel import charts
    from channel.api import Channel

    if (file_format := out.suffix[1:].lower()) not in charts.FORMATS:
        raise click.UsageError("--out must end in .png or .svg.")
    if (series["resource"] is None) == (series["group"] is None):
        raise click.UsageError("Give either --resource or --group.")
    chart = charts.chart_of(Channel(home), metric, **series)
    if not len(chart.rows):
        raise ConfigError(
            "The series has no samples in this range, which is the newest day unless --from and "
            "--to say otherwise."
        )
    image = charts.image(chart, file_format)
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_bytes(image)
    click.echo(f"Wrote {out}, by {chart.grain}: points: {len(chart.rows):,}.", err=True)
