"""The rule that a refusal offers reads the file, and goes where the command will find it."""

import zipfile

import pytest

LOG = "02/03/2026 10:00:00 h1 rtt=1.5 loss=0\n"


def rule_in(advice):
    return "[[source]]" + advice.partition("[[source]]")[2].partition("\nError:")[0]


@pytest.mark.parametrize(
    ("line", "metrics"),
    [
        ("22/03/2025 10:00:00 h1 rtt=1.5 loss=0", ["rtt", "loss"]),
        ("2025-03-22T10:00:00Z host=h1 rtt.avg=1.5ms, loss=0%", ["rtt_avg", "loss"]),
        ("2025-03-22 10:00:00,123 INFO h1 ping: rtt=1.5 loss=0", ["rtt", "loss"]),
        ("[2025-03-22 10:00:00] h1 1.5 0", ["value_2", "value_3"]),
    ],
)
def test_the_pattern_offered_for_a_log_loads_it(home, line, metrics):
    home.load(f"{line}\n", "ping.log", status=3)
    advice = home.error("ping.log")
    assert "conf/channel.toml, and deliver the file again" in advice

    home.configure(rule_in(advice))
    home.load(f"{line}\n", "ping.log")

    assert home.query("select resource, metric, value from readings order by value desc") == [
        ("h1", metrics[0], 1.5),
        ("h1", metrics[1], 0),
    ]


def test_text_of_no_known_shape_hears_of_patterns_too(home):
    home.load("ping h1 took 1.5 at noon\n", "ping.log", status=3)

    assert "`pattern`" in home.error("ping.log")


def test_transform_points_to_its_conf_option(home, tmp_path):
    log, conf, out = tmp_path / "ping.log", tmp_path / "rules.toml", tmp_path / "out.csv"
    log.write_text(LOG)
    conf.touch()
    command = "transform", log, "--out", out, "--conf", conf

    for key in ("pattern", "time_format"):
        advice = home.channel(*command, status=1).stderr
        assert "--conf" in advice and "deliver" not in advice and f"\n{key} = " in advice
        conf.write_text(rule_in(advice))
    home.channel(*command)

    assert "rtt" in out.read_text()


def test_so_do_its_rejects_for_a_bundles_member_and_for_clashes(home, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as bundle:
        bundle.writestr("ping.log", LOG)
        bundle.writestr("good.csv", "timestamp,resource,m\n2025-03-02T10:00:00Z,r,1\n")
    rows = "".join(f"2025-03-02T10:00:00Z,r,{n}\n" for n in range(5))
    (tmp_path / "b.csv").write_text(f"timestamp,resource,m\n{rows}")
    inputs = tmp_path / "a.zip", tmp_path / "b.csv"
    home.channel("transform", *inputs, "--out", tmp_path / "out.csv", status=3)
    rejects = (tmp_path / "out.csv.rejects.csv").read_text()

    assert (rejects.count("--conf"), rejects.count("conf/channel.toml")) == (2, 0)
