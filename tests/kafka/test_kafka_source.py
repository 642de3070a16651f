"""Kafka over the wire, against librdkafka's mock cluster on loopback."""

import csv
import signal
import socket
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from support.harness import finish

from channel.spool.home import Home
from channel.stages import kafka

confluent_kafka = pytest.importorskip("confluent_kafka")

T = 1_740_909_600  # 2025-03-02T10:00:00Z


class Cluster:
    def __init__(self):
        self._producer = confluent_kafka.Producer({"test.mock.num.brokers": 1, "log_level": 0})
        [broker] = self._producer.list_topics("pm", timeout=10).brokers.values()
        self.address = f"{broker.host}:{broker.port}"

    def send(self, *values, partition=0, at=T):
        for value in values:
            self._producer.produce("pm", value, partition=partition, timestamp=at * 1000)
        assert self._producer.flush(10) == 0

    def stop(self):
        del self._producer

    def committed(self):
        settings = {"bootstrap.servers": self.address, "group.id": "channel.bus"}
        consumer = confluent_kafka.Consumer(settings)
        [found] = consumer.committed([confluent_kafka.TopicPartition("pm", 0)], 10)
        consumer.close()
        return found.offset if found.offset >= 0 else None


@pytest.fixture
def cluster():
    return Cluster()


def configure(home, address, format="influx", more=""):
    entry = f'name = "bus"\nbrokers = "{address}"\ntopics = "pm"\nformat = "{format}"'
    home.configure(f"[[kafka]]\n{entry}\n{more}")


def readings(home):
    rows = home.query("select timestamp, resource, metric, value from readings")
    return sorted((int(instant.timestamp()) - T, *rest) for instant, *rest in rows)


def set_aside(home):
    notes = sorted((home.staging / "failed" / "bus").glob("*.rejects.csv"))
    return [row for note in notes for row in csv.DictReader(note.read_text().splitlines())]


PATTERN = r"pattern = '^(?:(?P<timestamp>\d+) )?(?P<resource>\S+) rtt=(?P<rtt>\S+)'"
UNTIMED = r"pattern = '^(?P<resource>\S+) rtt=(?P<rtt>\S+)'"


@pytest.mark.parametrize(
    ("format", "more", "line", "expected"),
    [
        ("influx", "", f"net,host=a rx=7i {T}", (0, "host=a", "net.rx", 7)),
        ("influx", "", "net rx=7i", (60, "bus", "net.rx", 7)),
        ("prometheus", "", 'up{host="a"} 1', (60, "host=a", "up", 1)),
        ("graphite", "", "load 1.5 -1", (60, "bus", "load", 1.5)),
        ("jsonl", "", f'{{"time": {T}, "host": "a", "load": 1.5}}', (0, "a", "load", 1.5)),
        ("jsonl", "", '{\n "host": "a",\n "load": 1.5\n}', (60, "a", "load", 1.5)),
        ("pattern", PATTERN, f"{T} a rtt=3", (0, "a", "rtt", 3)),
        ("pattern", UNTIMED, "a rtt=3", (60, "a", "rtt", 3)),
    ],
)
def test_each_format_loads_with_its_own_time_or_its_messages(
    home, cluster, format, more, line, expected
):
    configure(home, cluster.address, format, more)
    cluster.send(line, at=T + 60)
    home.run()
    assert readings(home) == [expected]
    assert cluster.committed() == 1


def test_later_messages_correct_earlier_ones_in_and_across_batches(home, cluster, monkeypatch):
    monkeypatch.setattr(kafka, "BATCH_MESSAGES", 20)
    configure(home, cluster.address)
    for value in range(30):
        cluster.send(f"m,host=a v={value} {T}", at=T - value)
    home.run()
    assert readings(home) == [(0, "host=a", "m.v", 29)]
    assert len(home.names("done/bus")) == 2


def test_declared_counters_subtract_exactly(home, cluster):
    configure(home, cluster.address, "prometheus")
    cluster.send(f"# TYPE rx counter\nrx {2**63 + 1}\nload 1.234", partition=1)
    cluster.send(f"rx {2**63 + 121}", partition=2, at=T + 60)
    home.run()
    found = home.query("select metric, value from samples order by metric")
    assert found == [("load", 1.234), ("rx", 2)]


def test_unreadable_messages_are_set_aside_and_harm_no_neighbour(home, cluster):
    configure(home, cluster.address)
    sent = [b"m a=1", b"m b=\xff", b'm c="open', b"m d=4\nnonsense", None, b'm e=5,s="x"']
    cluster.send(*sent)
    home.run(status=3)
    assert [row[2:] for row in readings(home)] == [("m.a", 1), ("m.d", 4), ("m.e", 5)]
    rows = set_aside(home)
    assert [(r["topic"], r["partition"], r["offset"], r["line"]) for r in rows] == [
        ("pm", "0", "1", ""),
        ("pm", "0", "2", "1"),
        ("pm", "0", "3", "2"),
    ]
    assert "not UTF-8" in rows[0]["reason"]
    with tarfile.open(home.staging / "done/bus/000000000001.tar") as archive:
        originals = pq.read_table(archive.extractfile(".messages.parquet"))
    assert originals["value"].to_pylist() == [value or b"" for value in sent]
    home.run()


def test_a_message_over_the_limit_is_set_aside(home, cluster, monkeypatch):
    monkeypatch.setattr("channel.kafka.reading.MAX_MESSAGE_BYTES", 10)
    configure(home, cluster.address)
    cluster.send("m,host=far v=1")
    home.run(status=3)
    assert "longer than the limit" in set_aside(home)[0]["reason"]
    assert cluster.committed() == 1


def test_json_of_another_shape_changes_no_neighbour(home, cluster):
    configure(home, cluster.address, "jsonl")
    odd = '{"host": "b", "load": "high"}'
    cluster.send('{"host": "a", "load": 1}', odd, odd, '{"host": "c', '{"site": "x", "load": 2}')
    home.run(status=3)
    assert readings(home) == [(0, "a", "load", 1), (0, "x", "load", 2)]
    assert [row["offset"] for row in set_aside(home)] == ["1", "2", "3"]


def test_a_kill_before_the_offset_commit_loses_and_repeats_nothing(home, cluster):
    configure(home, cluster.address)
    cluster.send(f"m,host=a v=1 {T}", "m,host=b v=2", at=T + 5)
    driver = Path(__file__).with_name("kafka_kill_driver.py")
    killed = subprocess.run([sys.executable, driver], cwd=home.path, timeout=60, check=False)
    assert killed.returncode == -signal.SIGKILL
    assert len(list(home.staging.glob("do*/bus/*.tar"))) == 1
    assert cluster.committed() is None

    home.drop("correction.lp", f"m,host=a v=9 {T}\n", mtime=time.time())
    home.run()
    assert readings(home) == [(0, "host=a", "m.v", 9), (5, "host=b", "m.v", 2)]
    assert home.names("done/bus") == ["000000000001.tar"]
    assert cluster.committed() == 2


@pytest.mark.parametrize(("watching", "count"), [(False, 1), (True, 2)])
def test_only_a_watch_reads_past_the_ends_that_it_first_saw(home, cluster, watching, count):
    configure(home, cluster.address)
    home.run("pbl")
    stage = kafka.KafkaStage(Home(home.path), "collector.bus")
    stage.watching = watching
    cluster.send("m v=1")
    assert stage.step()
    cluster.send("m v=2")
    for _ in range(600 if watching else 3):
        time.sleep(0.1)
        if stage.step():
            break
    stage.close()
    assert stage.tally["messages"] == cluster.committed() == count


def eventually(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_a_watch_loads_new_messages_and_outlives_its_broker(home, cluster):
    configure(home, cluster.address)
    home.run()
    watch = home.start("run", "--watch")
    try:
        for value in (1, 2):
            cluster.send(f"m v={value}")
            eventually(lambda value=value: readings(home) == [(0, "bus", "m.v", value)])
        cluster.stop()
        eventually(lambda: "out of reach" in home.channel("status", status=None).stdout)
        assert watch.poll() is None
    finally:
        watch.terminate()
        finish(watch, status=None)


def test_a_broker_that_is_down_does_not_fail_the_run(home):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        configure(home, f"127.0.0.1:{unheard.getsockname()[1]}")
        outcome = home.load(f"m v=1 {T}\n", "a.lp")
    assert outcome.stderr.count('Kafka source "bus" waits') == 1
    assert len(readings(home)) == 1


def test_messages_stay_in_kafka_while_the_disk_is_nearly_full(home, cluster):
    configure(home, cluster.address, more='[staging]\nreserve = "900000GB"')
    cluster.send("m v=1")
    assert "nearly full" in home.run(status=None).stderr
    assert cluster.committed() is None
    configure(home, cluster.address)
    home.run()
    assert len(readings(home)) == 1


def test_settings_come_from_a_file_and_variables(home, cluster, monkeypatch):
    configure(home, cluster.address, more='settings_file = "bus.conf"\nsettings_env = "BUS_"')
    (home.path / "conf/bus.conf").write_text("# TLS\nsecurity.protocol = wrong\n")
    monkeypatch.setenv("BUS_SASL_PASSWORD", "hunter2")
    refusal = home.run(status=2).stderr
    assert "security.protocol" in refusal
    assert "hunter2" not in refusal
    monkeypatch.setenv("BUS_SECURITY_PROTOCOL", "plaintext")
    cluster.send("m v=1")
    home.run()
    assert len(readings(home)) == 1


@pytest.mark.parametrize("match", ["*", "*.tar", "*.parquet"])
def test_a_rule_for_other_files_spares_the_sources_own(home, cluster, match):
    configure(home, cluster.address, more=f'[[source]]\nmatch = "{match}"\nformat = "csv"\n')
    cluster.send(f"m,host=a v=1 {T}")
    home.run()
    assert readings(home) == [(0, "host=a", "m.v", 1)]


def test_a_missing_extra_is_named(home, cluster, monkeypatch):
    configure(home, cluster.address)
    monkeypatch.setitem(sys.modules, "confluent_kafka", None)
    monkeypatch.delitem(sys.modules, "channel.kafka.client", raising=False)
    assert "`kafka` extra" in home.run(status=2).stderr
