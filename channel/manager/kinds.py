"""The kinds of component. One named KIND or KIND.NAME is a stage of that kind."""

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
    return _STAGES[name.partition(".")[0]](home, name)
