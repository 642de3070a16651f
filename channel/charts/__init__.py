"""Charts as images. Only `drawing` needs matplotlib."""

from channel.charts.chart import Chart, chart_of
from channel.errors import ConfigError

__all__ = ["FORMATS", "Chart", "chart_of", "image"]

FORMATS = ("png", "svg")


def image(chart: Chart, file_format: str) -> bytes:
    try:
        from channel.charts.drawing import draw
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] != "matplotlib":
            raise
        raise ConfigError("Charts need matplotlib: pip install '.[plot]'") from None
    return draw(chart, file_format)
