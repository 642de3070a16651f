"""Charts as images. Only `drawing` needs matplotlib."""

from channel.charts.chart import Chart, chart_of
from channel.errors import ConfigError, missing_extra

__all__ = ["FORMATS", "Chart", "chart_of", "image"]

FORMATS = ("png", "svg")


def image(chart: Chart, file_format: str) -> bytes:
    try:
        from channel.charts.drawing import draw
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] != "matplotlib":
            raise
        raise ConfigError(missing_extra("A chart", "plot", error)) from None
    return draw(chart, file_format)
