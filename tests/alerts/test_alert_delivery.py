"""Receivers that are down, slow or choosy, and the secrets that they ask for."""

import json
import socket
import threading
import time

import pytest
from receivers import HOT, Webhook, at, entry, readings
from support.harness import long_csv

from channel.alerts import courier, transport
from channel.spool.home import Home
from channel.stages.alerter import Alerter
from channel.units import SECOND


@pytest.fixture
def hook(home):
    with Webhook() as server:
        home.configure(HOT + entry(webhook=server.url))
        yield server


def status(home):
    return json.loads(home.channel("status", "--json").stdout)


def set_aside(home):
    files = (home.staging / "failed/alerts").iterdir()
    return [json.loads(line) for path in files for line in path.read_text().splitlines()]


def test_a_dead_receiver_loses_nothing(home, hook):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        home.configure(HOT + entry(webhook=f"http://127.0.0.1:{deaf.getsockname()[1]}"))
        home.load(readings({0: 95}))
        said = home.load(readings({1: 10})).stderr

    assert '2 events wait for "noc": Connection refused.' in said
    [receiver] = status(home)["receivers"]
    assert (receiver["events_waiting"], receiver["last_error"]) == (2, "Connection refused")
    assert "Connection refused" in home.channel("status").stdout
    home.configure(HOT + entry(webhook=hook.url))
    home.run()
    assert hook.heard() == ["raise", "clear"]
    assert status(home)["receivers"][0]["events_waiting"] == 0


def test_retries_carry_the_same_id(home, hook):
    hook.answer = lambda body: 503
    home.load(readings({0: 95}))
    hook.answer = lambda body: 200
    home.process("run")

    assert len(hook.requests) == 4
    assert {body["events"][0]["id"] for *_, body in hook.requests} == {hook.events[0]["id"]}


def test_an_event_in_flight_when_the_process_is_killed_is_sent_again(home, hook):
    home.drop("data.csv", readings({0: 95}))
    hook.answer = lambda body: process.kill()
    with home.start("run") as process:
        assert process.wait(60) == -9
    hook.answer = lambda body: 200
    home.run()

    assert hook.events == hook.requests[0][2]["events"]


def test_a_hanging_receiver_holds_up_nothing(home, hook, monkeypatch):
    both, post = threading.Barrier(2, timeout=60), transport.post

    def side_by_side(*arguments):
        both.wait()
        post(*arguments)

    monkeypatch.setattr(transport, "post", side_by_side)
    with Webhook() as stuck:
        stuck.answer = lambda body: None
        home.configure(HOT + entry("stuck", webhook=stuck.url) + entry(webhook=hook.url))
        said = home.load(readings({0: 95})).stderr

    assert len(stuck.requests) == len(hook.requests) == 1
    assert '1 event waits for "stuck": no answer within 3 s.' in said
    assert hook.heard() == ["raise"]
    assert home.value("select count(*) from resource_daily") == 1


def test_a_stage_that_stays_backs_off_and_says_when_it_is_due(home, hook, monkeypatch):
    monkeypatch.setattr(courier, "FIRST_WAIT", 200 * SECOND)
    hook.answer = lambda body: 404
    home.drop("data.csv", readings({0: 95}))
    home.run("collector", "fte", "cme", "ldr")
    stage = Alerter(Home(home.path), "alerter")
    stage.step()
    deadline = time.monotonic() + 30
    while stage.due_in() <= 1 and time.monotonic() < deadline:
        time.sleep(0.01)

    assert not stage.step()
    assert 1 < stage.due_in() <= 200
    stage.close(60)
    assert len(hook.requests) == 1


def test_a_rejected_event_is_set_aside_with_its_clear_and_the_rest_go(home, hook):
    hook.answer = lambda body: 422 if any(e["resource"] == "r3" for e in body["events"]) else 200
    said = home.load(long_csv(*(f"{at(0)},r{n},m,95" for n in range(7)))).stderr
    hook.answer = lambda body: 200
    home.load(long_csv(*(f"{at(1)},r{n},m,10" for n in range(7))))

    assert hook.heard("event", "resource") == [
        (kind, f"r{n}") for kind in ("raise", "clear") for n in (0, 1, 2, 4, 5, 6)
    ]
    assert 'Rejected by "noc": HTTP 422' in said
    reasons = {(e["event"], e["resource"]): e["reason"][:8] for e in set_aside(home)}
    assert reasons == {("raise", "r3"): "HTTP 422", ("clear", "r3"): "its rais"}
    assert status(home)["events_set_aside"] == 2


def test_a_removed_receivers_events_are_set_aside(home, hook):
    hook.answer = lambda body: 401
    home.load(readings({0: 95}))
    home.configure(HOT)

    assert "no longer a receiver" in home.run().stderr
    assert [event["event"] for event in set_aside(home)] == ["raise"]
    hook.answer = lambda body: 200
    home.configure(HOT + entry(webhook=hook.url))
    home.run()
    assert hook.heard() == ["raise"]


def test_secrets_come_from_the_environment_and_are_never_kept(home, hook, monkeypatch):
    home.configure(HOT + entry(webhook_env="HOOK_URL", token_env="HOOK_TOKEN"))
    monkeypatch.setenv("HOOK_URL", f"{hook.url}/s3cret-path")
    assert "HOOK_TOKEN is not set" in home.load(readings({0: 95})).stderr
    monkeypatch.setenv("HOOK_TOKEN", "s3cret-token")
    hook.answer = lambda body: 400
    said = home.run().stderr + home.channel("status").stdout

    [(path, headers, _)] = hook.requests
    assert (path, headers["Authorization"]) == ("/s3cret-path", "Bearer s3cret-token")
    assert "no thanks" in said
    assert "s3cret" not in said
    assert not [p for p in home.path.rglob("*") if p.is_file() and b"s3cret" in p.read_bytes()]


def test_a_redirect_is_not_followed(home, hook):
    hook.answer = lambda body: 307

    assert "redirects are not followed" in home.load(readings({0: 95})).stderr
    assert [path for path, *_ in hook.requests] == ["/"]


@pytest.mark.parametrize(
    ("keys", "advice"),
    [
        ({}, "the address is missing"),
        ({"webhook": "ftp://127.0.0.1/s3cret"}, "http or https"),
        ({"webhook": "http://me:s3cret@127.0.0.1/"}, "token_env"),
        ({"webhook": "http://127.0.0.1/?api_key=s3cret"}, "webhook_env"),
        ({"webhook_env": "A", "token_env": "s3cret"}, "not its value"),
        ({"webhook_env": "A", "alertmanager_env": "B"}, "both set"),
    ],
)
def test_a_wrong_entry_is_refused_without_showing_its_secret(home, keys, advice):
    home.configure(entry(**keys))
    said = home.run("pbl", status=2).stderr

    assert advice in said
    assert "s3cret" not in said
