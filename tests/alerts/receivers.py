"""A webhook server on loopback, and readings for it to hear about."""

import json
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.harness import long_csv

HOT = '[[threshold]]\nname = "hot"\nmetric = "m"\nabove = 90\nseverity = "major"\n'
LATELY = datetime.now(UTC).replace(microsecond=0) - timedelta(minutes=30)
LONG_AGO = datetime(2025, 3, 2, tzinfo=UTC)


def at(minute, base=LATELY):
    return f"{base + timedelta(minutes=minute):%Y-%m-%dT%H:%M:%SZ}"


def readings(values, base=LATELY, resource="r1"):
    """A file with a value for each of some minutes."""
    return long_csv(*(f"{at(minute, base)},{resource},m,{v}" for minute, v in values.items()))


def entry(name="noc", **keys):
    lines = (f"{key} = {json.dumps(value)}\n" for key, value in {"name": name, **keys}.items())
    return "[[alert]]\n" + "".join(lines)


class Webhook:
    """`answer` gives a status for each request's body, or None to send a byte now and then."""

    def __init__(self):
        self.answer = lambda body: 200
        self.requests = []  # path, headers and body
        self.accepted = []
        self._closing = threading.Event()
        hook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                hook.requests.append((self.path, self.headers, body))
                status = hook.answer(body)
                if status is None:
                    return self.drip()
                if status == 200:
                    hook.accepted.append(body)
                echo = f"no thanks {self.path} {self.headers['Authorization']}".encode()
                self.send_response(status)
                self.send_header("Location", f"{hook.url}/elsewhere")
                self.send_header("Content-Length", str(len(echo)))
                self.end_headers()
                self.wfile.write(echo)

            def drip(self):
                while not hook._closing.wait(0.2):
                    try:
                        self.wfile.write(b"H")
                    except OSError:
                        return

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def events(self):
        return [event for body in self.accepted for event in body["events"]]

    def heard(self, *fields):
        """The accepted events' kinds, or some of their fields."""
        return [tuple(e[f] for f in fields) if fields else e["event"] for e in self.events]
