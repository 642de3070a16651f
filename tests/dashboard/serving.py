"""A small home full of awkward names, and a server for it on loopback."""

import csv
import io
import json
import re
import signal
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from typing import NamedTuple
from urllib.parse import urlencode

from support.harness import finish

TOKEN = "a-token-for-the-tests"
NAMES = [
    "<img src=x onerror=alert(1)>",
    'it\'s "quoted" \\ too',
    "../a/b#c?d=e&f+g",
    "100% %2F",
    "Zürich 東京",
]
GROUP = "site=<b>a&b</b>"
THRESHOLD = 'too "hot" \\ <i>'
REFUSED = "<b>odd & 100%.csv"
CONF = f"""
[channel]
timezone = "Asia/Tokyo"
[[metric]]
match = "octets"
kind = "counter"
[[group]]
by = "site"
[[threshold]]
name = '{THRESHOLD}'
metric = "load"
above = 90
severity = "critical"
"""


def _csv(rows):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def fill(home):
    """Name n reads 10n plus 0, 2, 4, 6 at half-hours from 10:00 UTC, but for two peaks."""
    home.configure(CONF, _csv([("resource", "site"), *((n, GROUP[5:]) for n in NAMES[:2])]))
    peaks = {(0, 1): 95, (4, 3): 99}
    rows = [
        (
            f"2025-03-02T{10 + i // 2}:{i % 2 * 3}0:00Z",
            name,
            "load",
            peaks.get((n, i), 10 * n + 2 * i),
        )
        for n, name in enumerate(NAMES)
        for i in range(4)
    ]
    rows += [(_iso(s), "fast", "octets", 5 * s + 700 * (s > 2000)) for s in range(4001)]
    bad = ("2025-03-02T10:00:00Z", "r", "load", "<u>high</u>")
    home.drop("data.csv", _csv([("timestamp", "resource", "metric", "value"), bad, *rows]))
    home.drop(REFUSED, "nothing,useful\nat,all\n")
    home.run(status=3)
    home.drop("waits.csv", "12345")


def _iso(seconds):
    return f"2025-03-02T{10 + seconds // 3600}:{seconds // 60 % 60:02d}:{seconds % 60:02d}Z"


class Reply(NamedTuple):
    status: int
    headers: dict
    text: str


class Server:
    def __init__(self, port):
        self.port = port

    def url(self, path="", **parameters):
        return f"http://127.0.0.1:{self.port}/{path}" + (
            f"?{urlencode(parameters)}" if parameters else ""
        )

    def request(self, path, headers=None, method="GET", body=None):
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(method, path, body, headers or {})
            reply = connection.getresponse()
            return Reply(reply.status, dict(reply.headers), reply.read().decode())

    def api(self, name, **parameters):
        reply = self.request(f"/api/{name}?{urlencode(parameters)}")
        assert reply.status == 200, reply.text
        return json.loads(reply.text)


@contextmanager
def serving(home, *options):
    process = home.start("serve", "--port", 0, *options)
    try:
        line = process.stderr.readline().decode()
        address = re.search(r"http://127\.0\.0\.1:(\d+)/$", line)
        assert address, line
        yield Server(int(address[1]))
    finally:
        process.send_signal(signal.SIGTERM)
        outcome = finish(process, None)
    assert TOKEN not in line + outcome.stderr + outcome.stdout
