"""The routes, and the guards in front of them."""

import json
import math
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from typing import Any

from flask import Flask, Response, abort, request, session
from werkzeug.exceptions import HTTPException

from channel.api import Channel
from channel.dashboard import answers, prometheus
from channel.dashboard.access import Access
from channel.dashboard.parameters import Parameters
from channel.errors import ChannelError, ConfigError
from channel.manager.overview import overview

VIEWS = ("", "violations", "top", "search", "chart", "files")

# These hold nothing from the home but whether it is healthy.
_PUBLIC = ("page", "static", "health", "sign_in")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
}


def create_app(channel: Channel, access: Access) -> Flask:
    app = Flask(__name__)
    _guard(app, access)

    def page() -> Response:
        return app.send_static_file("index.html")

    for view in VIEWS:
        app.add_url_rule(f"/{view}", view_func=page)

    @app.get("/api/<name>")
    def answer(name: str) -> Response:
        if name not in answers.BY_NAME:
            abort(404, f"The API has: {', '.join(answers.BY_NAME)}.")
        respond, known = answers.BY_NAME[name]
        return _json(respond(channel, Parameters(request.args.to_dict(flat=False), known)))

    @app.get("/healthz")
    def health() -> Response:
        try:
            healthy = overview(channel.home)["healthy"]
        except (ChannelError, OSError):
            healthy = False
        return _json({"healthy": healthy}, 200 if healthy else 503)

    @app.get("/metrics")
    def metrics() -> Response:
        text = prometheus.exposition(channel).encode(errors="replace")
        return Response(text, content_type="text/plain; version=0.0.4; charset=utf-8")

    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> Response:
        response = _json({"error": error.description}, error.code or 500)
        response.headers.extend(pair for pair in error.get_headers() if pair[0] == "Allow")
        if error.code == 401:
            response.headers["WWW-Authenticate"] = "Bearer"
        return response

    @app.errorhandler(ChannelError)
    def failed(error: ChannelError) -> Response:
        return _json({"error": str(error)}, 400 if isinstance(error, ConfigError) else 500)

    return app


def _guard(app: Flask, access: Access) -> None:
    @app.before_request
    def check() -> None:
        if not access.answers_to(request.headers.get("Host", "")):
            abort(421, "The server does not answer to that name. Start it with --allow-host NAME.")
        if access.token is None or request.endpoint in _PUBLIC or session.get("signed_in"):
            return
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not access.accepts(given):
            abort(401, "Give the token, as `Authorization: Bearer TOKEN`.")

    @app.after_request
    def restrict(response: Response) -> Response:
        response.headers.update(_HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    if access.token is None:
        return
    app.secret_key = access.signing_key()
    app.config.update(
        # Cookies ignore ports, and one host may serve several channels.
        SESSION_COOKIE_NAME=f"channel-{sha256(access.signing_key()).hexdigest()[:8]}",
        SESSION_COOKIE_SAMESITE="Strict",
        PERMANENT_SESSION_LIFETIME=timedelta(days=7),
    )

    @app.post("/session")
    def sign_in() -> Response:
        body = request.get_json(silent=True)
        given = body.get("token") if isinstance(body, dict) else None
        if not isinstance(given, str) or not access.accepts(given):
            abort(401, "That is not the token.")
        session.permanent = session["signed_in"] = True
        return _json({})


def _json(data: Any, status: int = 200) -> Response:
    text = json.dumps(_plain(data), separators=(",", ":"))
    return Response(text, status, mimetype="application/json")


def _plain(data: Any) -> Any:
    """JSON has no times and no infinities."""
    if isinstance(data, dict):
        return {key: _plain(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_plain(value) for value in data]
    if isinstance(data, datetime):
        return data.astimezone(UTC).isoformat().replace("+00:00", "Z")
    return None if isinstance(data, float) and not math.isfinite(data) else data
