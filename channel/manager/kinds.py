"""The kinds of component. One named KIND or KIND.NAME is a stage of that kind."""

from channel import parallel
from channel.manager import components
from channel.spool.home import Home
from channel.stages.alerter import Alerter
from channel.stages.base import Stage
from channel.stages.cme import MetricEngine
from channel.stages.collector import Collector
from channel.stages.dldr import DailyLoader
from channel.stages.fte import FileTransferEngine
from channel.stages.ldr import HourlyLoader
from channel.stages.pbl import PlanBuilder

_STAGES: dict[str, type[Stage]] = {
    "pbl": PlanBuilder,
    "collector": Collector,
    "fte": FileTransferEngine,
    "cme": MetricEngine,
    "ldr": HourlyLoader,
    "dldr": DailyLoader,
    "alerter": Alerter,
}


def stage(home: Home, name: str) -> Stage:
    if components.is_outer(name):
        from channel.manager import wiring

        return wiring.stage(home, name)
    if components.is_database(name):
        from channel.stages.database import DatabaseLoader

        return DatabaseLoader(home, name)
    if name == "reporter":
        from channel.stages.reporter import Reporter

        return Reporter(home, name)
    kind = name.partition(".")[0]
    if parallel.cluster and kind in ("collector", "cme", "ldr"):
        from channel.cluster.stages import RemoteStage, ScatteringCollector

        return (ScatteringCollector if kind == "collector" else RemoteStage)(home, name)
    return _STAGES[kind](home, name)


def close(made: Stage, finished: bool) -> None:
    """End a database's loader or the reporter. If the run `finished`, work in hand does too."""
    if finished and (finish := getattr(made, "wait", None)):
        finish()
    if closing := getattr(made, "close", None):
        closing()
