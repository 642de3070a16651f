"""A pytest plugin that ends a run by saying what was not tested."""

from collections import Counter

import pytest


@pytest.hookimpl(trylast=True)
def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter is None or hasattr(config, "workerinput"):
        return
    skips = Counter(
        (report.nodeid.partition("::")[0], report.longrepr[2].removeprefix("Skipped: "))
        for report in reporter.stats.get("skipped", [])
    )
    reporter.write_line("Skipped:" if skips else "No test was skipped.")
    for (file, reason), count in sorted(skips.items()):
        reporter.write_line(f"  {count} in {file}: {reason}")
    reporter.write_line(
        "Not part of this run: the full soak (make soak), and timings (make bench)."
    )
