"""One POST to a receiver. No redirect is followed, and no message holds its URL or token."""

import http.client
import json
import os
import re
import socket
import ssl
import threading
from contextlib import suppress
from urllib.parse import parse_qsl, urlsplit

from channel.plan.alerts import Receiver, http_url
from channel.plan.values import BadValueError

TIMEOUT = 3.0  # seconds for a whole request, and so about the most that a receiver delays a run

# These say that the content is at fault. Any other failure would meet every event alike.
_REJECTIONS = (400, 409, 413, 422)
_PASSING = (408, 429, 500, 502, 503, 504)
_QUOTED = 200  # characters of a rejection's body
_LONGEST_ANSWER = 1 << 16


class UndeliveredError(Exception):
    """The receiver cannot take anything now."""


class PassingError(UndeliveredError):
    """It failed quickly, in a way that another try may mend."""


class SlowError(UndeliveredError):
    """It did not answer in time."""


class RejectedError(Exception):
    """The receiver will never take this content."""


def post(receiver: Receiver, content: object) -> None:
    url, token = _url(receiver), _token(receiver)
    parts = urlsplit(url)
    path = parts.path
    if receiver.is_alertmanager:
        path = path.rstrip("/").removesuffix("/api/v2/alerts") + "/api/v2/alerts"
    target = (path or "/") + (f"?{parts.query}" if parts.query else "")
    headers = {"Content-Type": "application/json", "User-Agent": "channel"}
    if token:
        headers["Authorization"] = f"Bearer {token}"
    kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
    connection = kind(parts.hostname or "", parts.port or kind.default_port, timeout=TIMEOUT)
    status, answer = _exchange(connection, target, json.dumps(content).encode(), headers)
    if 200 <= status < 300:
        return
    said = f"HTTP {status} {http.client.responses.get(status, '')}".rstrip()
    if status in _REJECTIONS:
        secrets = [token]
        if not (receiver.webhook or receiver.alertmanager):
            secrets += [parts.query, *parts.path.split("/"), *dict(parse_qsl(parts.query)).values()]
        for secret in sorted(filter(None, secrets), key=len, reverse=True):
            answer = answer.replace(secret, "…")
        raise RejectedError(f"{said}: {' '.join(answer.split())[:_QUOTED]}".removesuffix(": "))
    if 300 <= status < 400:
        said += "; redirects are not followed, so give the final URL"
    raise (PassingError if status in _PASSING else UndeliveredError)(said)


def _exchange(
    connection: http.client.HTTPConnection, target: str, body: bytes, headers: dict[str, str]
) -> tuple[int, str]:
    """The status and, for a rejection, the body."""
    late = threading.Event()
    sockets: list[socket.socket] = []

    # A socket's timeout is for each read, which a server that sends a byte at a time never meets.
    def cut_off() -> None:
        late.set()
        for opened in sockets:
            with suppress(OSError):
                socket.socket.shutdown(opened, socket.SHUT_RDWR)

    timer = threading.Timer(TIMEOUT, cut_off)
    timer.daemon = True
    timer.start()
    try:
        connection.connect()
        sockets.append(connection.sock)
        if late.is_set():
            raise TimeoutError
        connection.request("POST", target, body, headers)
        with connection.getresponse() as response:
            answer = response.read(_LONGEST_ANSWER) if response.status in _REJECTIONS else b""
        if late.is_set():
            raise TimeoutError
        return response.status, answer.decode(errors="replace")
    except (OSError, http.client.HTTPException) as error:
        if late.is_set() or isinstance(error, TimeoutError):
            raise SlowError(f"no answer within {TIMEOUT:g} s") from None
        if isinstance(error, ssl.SSLError):
            raise UndeliveredError(f"TLS failed: {error.reason}") from None
        if isinstance(error, OSError):
            raise PassingError(error.strerror or "the connection was closed") from None
        raise UndeliveredError("the answer is not HTTP") from None
    finally:
        timer.cancel()
        connection.close()


def _url(receiver: Receiver) -> str:
    if variable := receiver.webhook_env or receiver.alertmanager_env:
        try:
            return http_url(_setting(variable))
        except BadValueError as error:
            raise UndeliveredError(f"in {variable}, {str(error).rstrip('.')}") from None
    return receiver.webhook or receiver.alertmanager or ""


def _token(receiver: Receiver) -> str:
    token = _setting(receiver.token_env) if receiver.token_env else ""
    if not re.fullmatch(r"[!-~]*", token):
        raise UndeliveredError(f"the token in {receiver.token_env} is not ASCII without spaces")
    return token


def _setting(variable: str) -> str:
    if value := os.environ.get(variable, "").strip():
        return value
    raise UndeliveredError(f"the environment variable {variable} is not set")
