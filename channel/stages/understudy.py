"""One step of a stage in a child process, which reports to `channel.faults.trials`.

Its arguments are the stage's class as MODULE:NAME, the home, the stage's name and a limit.
"""

import json
import os
import pkgutil
import resource
import signal
import sys
import threading
from pathlib import Path

from channel.faults import causes
from channel.spool.home import Home
from channel.stages.base import Stage


def main(kind: str, root: str, name: str, limit: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    threading.Thread(target=_end_with_parent, daemon=True).start()
    stage: Stage = pkgutil.resolve_name(kind)(Home(Path(root)), name)

    def report(**facts: object) -> None:
        sys.stdout.write(json.dumps(facts | {"tally": stage.tally}) + "\n")
        sys.stdout.flush()
        stage.tally.clear()

    stage.limit = int(limit) or None
    stage.say = lambda news: report(news=news)
    stage.take_up = lambda inputs: report(in_hand=list(inputs))
    stage.pace = report
    try:
        report(worked=stage.step_on_trial(), paused=stage.paused)
    except Exception as error:
        if causes.is_environmental(error):
            report(failure=str(error) or type(error).__name__)
        else:
            report(crash=f"{type(error).__name__}: {error}")
        sys.exit(1)


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main(*sys.argv[1:])
