import json

import pytest
from serving import GROUP, NAMES, REFUSED, THRESHOLD, serving

TEN = 1740909600  # 2025-03-02T10:00Z


@pytest.mark.parametrize("name", NAMES[1:4])
def test_a_short_range_gives_samples_and_thresholds(server, name):
    found = server.api("series", resource=name, metric="load")
    assert found["grain"] == "sample"
    assert found["time"] == [TEN + 1800 * i for i in range(4)]
    assert found["mean"] == [10 * NAMES.index(name) + 2 * i for i in range(4)]
    assert [(rule["name"], rule["above"]) for rule in found["thresholds"]] == [(THRESHOLD, 90)]


@pytest.mark.parametrize(
    ("span", "grain", "time", "low", "high", "mean"),
    [
        ("7d", "hour", [TEN, TEN + 3600], [10, 14], [12, 16], [11, 15]),
        ("1y", "day", [TEN - 19 * 3600], [10], [16], [13]),
    ],
)
def test_the_tier_suits_the_range(server, span, grain, time, low, high, mean):
    found = server.api("series", resource=NAMES[1], metric="load", range=span)
    assert [found[k] for k in ("grain", "time", "min", "max", "mean")] == [
        grain,
        time,
        low,
        high,
        mean,
    ]
    assert found["to"] == "2025-03-02T15:00:00Z"  # midnight in Tokyo


def test_a_group_pools_its_members(server):
    found = server.api("series", group=GROUP, metric="load")
    assert (found["min"], found["max"], found["mean"]) == ([0, 4], [95, 16], [29.25, 10])


def test_dense_samples_are_pooled_and_keep_their_peak(server):
    found = server.api("series", resource="fast", metric="octets")
    assert found["pooled"] and found["per_second"] and len(found["time"]) <= 3000
    assert (sum(found["count"]), min(found["min"]), max(found["max"])) == (4000, 5, 705)
    total = sum(mean * n for mean, n in zip(found["mean"], found["count"], strict=True))
    assert total == pytest.approx(20_700)


def test_top(server):
    def top(**parameters):
        return [
            (r["name"], r["value"]) for r in server.api("top", metric="load", **parameters)["rows"]
        ]

    assert top(by="max", count=2) == [(NAMES[4], 99), (NAMES[0], 95)]
    assert top(order="lowest", group=GROUP) == [(NAMES[1], 13), (NAMES[0], 26.25)]
    assert top(of="groups", by="sum", range="30d") == [(GROUP, 157)]
    assert top(by="p95", range="day", count=1) == [(NAMES[4], 99)]


def test_violations(server):
    [still] = server.api("violations", state="open")["violations"]
    assert (still["resource"], still["ended"], still["peak"]) == (NAMES[4], None, 99)
    [past] = server.api("violations", state="ended")["violations"]
    assert (past["started"], past["ended"]) == ("2025-03-02T10:30:00Z", "2025-03-02T11:00:00Z")
    assert server.api("violations", count=1) == {"violations": [still], "more": True}


def test_search_takes_its_text_literally(server):
    assert server.api("search", q="%")["resources"] == {"total": 1, "names": [NAMES[3]]}
    assert server.api("search", q="zÜ")["resources"]["names"] == [NAMES[4]]
    assert server.api("search", q="a&b")["groups"]["names"] == [GROUP]
    assert server.api("search", count=1)["resources"]["total"] == 6
    assert server.api("top", metric="load' or true --")["rows"] == []


def test_files_set_aside_come_with_reasons(server, filled):
    files = {file["name"]: file for file in server.api("files")["files"]}
    assert files[REFUSED]["reason"] == filled.error(REFUSED).strip()
    assert files["data.csv"]["rows"] == filled.rejects("data.csv")


def test_prometheus_metrics(server):
    lines = server.request("/metrics").text.splitlines()
    assert {
        "channel_healthy 1",
        "channel_refused_files 1",
        f"channel_newest_reading_timestamp_seconds {TEN + 5400}.0",
        'channel_backlog_files{component="collector"} 1',
        'channel_backlog_bytes{component="collector"} 5',
        r'channel_open_violations{threshold="too \"hot\" \\ <i>",severity="critical"} 1',
    } <= set(lines)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("series?resource=r", "Give a metric"),
        ("series?metric=m", "either a resource or a group"),
        ("series?metric=m&resource=r&from=soon", "is not like"),
        ("series?metric=m&resource=r&to=0001-01-01", "years 1970"),
        ("series?metric=m&resource=r&from=1980-01-01", "ten years"),
        ("series?metric=m&resource=r&range=2h", "range must be"),
        ("top?metric=m&by=count(*)", "by must be"),
        ("top?metric=m&by=p95", "one whole day"),
        ("top?metric=m&count=1001", "from 1 to 1000"),
        ("top?metric=m&count=-1", "from 1 to 1000"),
        ("top?metric=m&sql=select+1", "parameters here"),
        ("search?q=a&q=b", "once"),
        pytest.param("search?q=" + "a" * 4097, "at most", id="long"),
    ],
)
def test_mistakes_are_explained(server, query, message):
    reply = server.request(f"/api/{query}")
    assert reply.status == 400 and message in json.loads(reply.text)["error"]


def test_an_empty_home_is_served_and_left_alone(home):
    with serving(home) as server:
        for name in ("about", "status", "files", "search", "metrics", "violations"):
            server.api(name)
        assert server.api("series", resource="r", metric="m", range="1y")["time"] == []
        assert server.api("top", metric="m")["rows"] == []
        assert server.request("/metrics").status == server.request("/healthz").status == 200
        assert not list(home.path.iterdir())
        home.configure("[nonsense")
        reply = server.request("/healthz")
        assert (reply.status, reply.text) == (503, '{"healthy":false}')
