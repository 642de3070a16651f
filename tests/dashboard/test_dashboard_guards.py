import json
import sys

import pytest
from serving import TOKEN

from channel.dashboard.access import Access, read_token
from channel.errors import ConfigError

BEARER = {"Authorization": f"Bearer {TOKEN}"}


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:1", 200),
        ("[::1]:1", 200),
        ("other.example", 421),
        ("localhost.other.example", 421),
        ("127.0.0.1.other.example", 421),
        ("", 421),
    ],
)
def test_the_host_header_is_checked(server, host, status):
    for path in ("/", "/api/about", "/healthz"):
        assert server.request(path, {"Host": host}).status == status


def test_a_name_can_be_allowed(guarded):
    assert guarded.request("/api/about", BEARER | {"Host": "noc.example:443"}).status == 200
    assert guarded.request("/api/about", BEARER | {"Host": "other.example"}).status == 421


@pytest.mark.parametrize("path", ["/api/status", "/api/files", "/metrics"])
def test_data_needs_the_token(guarded, path):
    assert guarded.request(path, BEARER).status == 200
    assert guarded.request(path).status == 401
    assert guarded.request(f"{path}?token={TOKEN}").status == 401
    for wrong in ("", TOKEN[:-1], f"{TOKEN}x", "é"):
        assert guarded.request(path, {"Authorization": f"Bearer {wrong}"}).status == 401


def test_the_health_check_needs_no_token(guarded):
    assert guarded.request("/healthz").text == '{"healthy":true}'


def test_signing_in_gives_a_cookie_without_the_token(guarded):
    def sign_in(token):
        body = json.dumps({"token": token})
        return guarded.request("/session", {"Content-Type": "application/json"}, "POST", body)

    assert sign_in("wrong").status == sign_in(None).status == 401
    cookie = sign_in(TOKEN).headers["Set-Cookie"]
    assert TOKEN not in cookie and "HttpOnly" in cookie and "SameSite=Strict" in cookie
    pair = cookie.partition(";")[0]
    assert guarded.request("/api/about", {"Cookie": pair}).status == 200
    assert guarded.request("/api/about", {"Cookie": pair[:-5]}).status == 401


def test_only_reading_is_offered(server):
    for method in ("POST", "PUT", "DELETE"):
        assert server.request("/api/files", method=method).status == 405
    assert server.request("/static/../app.py").status == 404
    assert server.request("/api/sql").status == 404


@pytest.mark.parametrize("path", ["/", "/api/about", "/missing"])
def test_every_reply_has_a_strict_policy(server, path):
    policy = server.request(path).headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'none'") and "unsafe" not in policy


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "noc.example"])
def test_only_loopback_goes_without_a_token(host):
    with pytest.raises(ConfigError, match="needs a token"):
        Access.for_address(host, None)
    assert Access.for_address(host, TOKEN).accepts(TOKEN)


def test_the_token_comes_from_the_environment(monkeypatch):
    monkeypatch.setenv("CHANNEL_TOKEN", TOKEN)
    assert read_token(None) == TOKEN
    for weak in ("", "short"):
        monkeypatch.setenv("CHANNEL_TOKEN", weak)
        with pytest.raises(ConfigError, match="16 to 512"):
            read_token(None)


def test_a_port_in_use_is_explained(server, home):
    assert "Cannot listen" in home.process("serve", "--port", server.port, status=1).stderr


def test_a_missing_extra_is_explained(home, monkeypatch):
    monkeypatch.delitem(sys.modules, "channel.dashboard.server", raising=False)
    monkeypatch.setitem(sys.modules, "waitress.server", None)
    assert "pip install '.[serve]'" in home.channel("serve", "--port", 0, status=2).stderr
