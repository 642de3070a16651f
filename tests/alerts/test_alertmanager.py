"""Alerts in a real Alertmanager, which the tests start on loopback."""

import http.client
import json
import shutil
import socket
import subprocess
import time
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta

import pytest
from receivers import HOT, LONG_AGO, Webhook, at, entry, readings

PROGRAM = shutil.which("prometheus-alertmanager")
LABELS = {"alertname": "hot", "resource": "r1", "metric": "m", "severity": "major"}

pytestmark = pytest.mark.skipif(not PROGRAM, reason="prometheus-alertmanager is not installed")


def eventually(look):
    deadline = time.monotonic() + 30
    while not look():
        assert time.monotonic() < deadline
        time.sleep(0.02)


class Alertmanager:
    def __init__(self, folder, pager):
        self.folder, self.pager = folder, pager
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.address = f"127.0.0.1:{probe.getsockname()[1]}"
        route = {"receiver": "pager", "group_wait": "0s", "group_interval": "200ms"}
        receivers = [{"name": "pager", "webhook_configs": [{"url": pager.url}]}]
        (folder / "am.yml").write_text(json.dumps({"route": route, "receivers": receivers}))

    @contextmanager
    def running(self):
        command = [
            PROGRAM,
            f"--config.file={self.folder / 'am.yml'}",
            f"--storage.path={self.folder / 'am'}",
            f"--web.listen-address={self.address}",
            "--cluster.listen-address=",
        ]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            try:
                eventually(lambda: self.firing() is not None)
                yield
            finally:
                process.kill()

    def firing(self):
        with closing(http.client.HTTPConnection(self.address, timeout=10)) as connection:
            try:
                connection.request("GET", "/api/v2/alerts")
            except ConnectionError:
                return None
            return json.load(connection.getresponse())

    def pages(self):
        return [body["status"] for body in self.pager.accepted]


@pytest.fixture
def manager(home, tmp_path):
    with Webhook() as pager:
        server = Alertmanager(tmp_path, pager)
        home.configure(HOT + entry(alertmanager=f"http://{server.address}"))
        yield server


def test_an_alert_fires_and_resolves(home, manager):
    with manager.running():
        home.load(readings({0: 10, 1: 95}))
        [alert] = manager.firing()
        assert alert["labels"] == LABELS
        assert datetime.fromisoformat(alert["startsAt"]) == datetime.fromisoformat(at(1))
        eventually(lambda: manager.pages() == ["firing"])

        home.load(readings({2: 10}))
        assert manager.firing() == []
        eventually(lambda: manager.pages() == ["firing", "resolved"])
        assert manager.pager.accepted[1]["alerts"][0]["endsAt"] == at(2)


def test_a_run_with_no_data_renews_an_alert_and_restores_it_after_a_restart(home, manager):
    with manager.running():
        home.load(readings({0: 95}, LONG_AGO))
        [first] = manager.firing()
        home.process("run")
        [second] = manager.firing()
    assert "could not be sent again" in home.run().stderr
    with manager.running():
        home.run()
        assert [alert["labels"] for alert in manager.firing()] == [LABELS]

    assert second["endsAt"] > first["endsAt"]
    assert datetime.fromisoformat(first["endsAt"]) > datetime.now(UTC) + timedelta(hours=2)


def test_late_data_leaves_an_open_violation_firing(home, manager):
    steps = [
        ({10: 95}, at(10)),
        ({9: 95}, at(9)),  # an earlier start
        ({9: 10}, at(10)),  # a later one
        ({1: 95, 2: 10}, at(10)),  # an earlier violation, which is over
        ({11: 10}, None),
        ({11: 95}, at(10)),  # open again
        ({10: 10, 11: 10}, None),  # withdrawn
    ]
    with manager.running():
        for values, started in steps:
            home.load(readings(values))
            found = [alert["annotations"]["started"] for alert in manager.firing()]
            assert found == ([started] if started else []), values


def test_readings_from_a_clock_that_is_ahead_fire_and_resolve(home, manager):
    with manager.running():
        home.load(readings({120: 95}))
        assert len(manager.firing()) == 1
        home.load(readings({121: 10}))
        assert manager.firing() == []
