"""Influx line protocol, Prometheus and OpenMetrics text, and Graphite plaintext."""

import numpy as np
import pytest
from line_reading import MODIFIED, T, assert_set_aside, load

from channel.errors import RefusedFileError
from channel.formats import KeyMemo


def test_influx_types_and_tags():
    result = load(
        "influx",
        f'# note\nnet,if=0,host=a f=-1.5e2,i=-3i,u={2**64 - 1}u,y=T,n=false,s="a, b=\\"" {T}\n'
        "up  v=1",
    )
    values = {"f": -150, "i": -3, "u": 2**64 - 1, "y": 1, "n": 0}
    expected = [(T, "host=a,if=0", f"net.{name}", value) for name, value in values.items()]
    assert result.rows == [*expected, (MODIFIED, "file", "up.v", 1)]
    assert (result.empty, result.rejects) == (1, [])


def test_influx_escapes_and_quotes_in_names():
    result = load("influx", rf'a\ b\,c,k\==x\ "y,p=C:\d\\ "q"=1,f\ \==2,s="\\",t="=",z=3 {T}')
    assert [row[1:] for row in result.rows] == [
        ('k==x "y,p=C:\\d\\', f"a b,c.{name}", value)
        for name, value in (('"q"', 1), ("f =", 2), ("z", 3))
    ]


def test_influx_precision_by_magnitude_or_by_rule():
    text = "".join(f"m v=1 {T * 1000**power}\n" for power in range(4))
    assert [row[0] for row in load("influx", text).rows] == [T] * 4
    assert load("influx", "m v=1 1500", time_format="epoch_ms").rows[0][0] == 1.5


def test_a_rule_picks_metrics():
    result = load("influx", "m a=1,b=2\nn a=3", metrics=("m.a", "n.*"))
    assert ([row[3] for row in result.rows], result.empty) == ([1, 3], 1)


def test_prometheus_names_labels_and_exemplars():
    result = load(
        "prometheus",
        f'a{{z="}} # \\"",b="x\\\\n\\ny",e="",}} 1 {T}500\n'
        f'{{"größe.1", "l b"="ü"}}\t2 {T}.25 # {{id="}}"}} 9 {T}\n'
        'c 3 # {id="1"} 9\nd {} 4\n{__name__="e"} 5\nf NaN\nf +Inf\nf -Inf\n',
    )
    assert result.rows == [
        (T + 0.5, 'b=x\\n\ny,z=} # "', "a", 1),
        (T + 0.25, "l b=ü", "größe.1", 2),
        *((MODIFIED, "file", name, value) for name, value in (("c", 3), ("d", 4), ("e", 5))),
    ]
    assert (result.empty, result.rejects) == (3, [])


def test_a_small_time_has_the_unit_of_its_format():
    assert load("prometheus", "a 1 1500\n").rows[0][0] == 1.5
    assert load("prometheus", "a 1 1.5e3\n# EOF\n", block=4).rows[0][0] == 1500


def test_declared_counters():
    types = {"a": "counter", "b": "counter", "h": "histogram", "s": "summary", "g": "gauge"}
    types |= {"gh": "gaugehistogram", "a_total": "gauge"}
    rising = {"a", "b_total", "h_bucket", "h_sum", "h_count", "s_sum", "s_count"}
    others = {"a_total", "b_created", "s", "g", "g_count", "gh_bucket", "u_total"}
    text = "".join(f"# TYPE {name} {kind}\n" for name, kind in types.items())
    text += "".join(f"{name} 1\n" for name in sorted(rising | others))
    assert load("prometheus", text, block=30).counters == rising


def test_graphite_paths_and_tags():
    result = load("graphite", f"a.b.c 1 {T}\nd\t2  {T}.5\ne.f;z=1;k=a=b 3 -1\na.b.c nan {T}\n")
    assert result.rows == [
        (T, "a.b", "c", 1),
        (T + 0.5, "file", "d", 2),
        (MODIFIED, "k=a=b,z=1", "e.f", 3),
    ]
    assert result.empty == 1


def test_a_decimal_comma_needs_a_rule():
    assert load("graphite", f"a 1,234 {T}", decimal=",").rows == [(T, "file", "a", 1.234)]


def test_a_memo_carries_keys_but_not_the_files_readings():
    memo = KeyMemo()
    load("graphite", f"a.x 1 {T}\nb.y 2 {T}", memo=memo)
    result = load("graphite", f"c.z 3 {T}\nb.y 4 {T}", memo=memo)
    assert result.rows == [(T, "c", "z", 3), (T, "b", "y", 4)]


@pytest.mark.parametrize(
    ("format", "bad", "reason"),
    [
        ("influx", "m,a=1", "expected a measurement"),
        ("influx", ",a=1 v=1", "measurement is empty"),
        ("influx", "m,a v=1", "a tag is not written"),
        ("influx", "m,a=1,a=2 v=1", "given twice"),
        ("influx", "m v=1,w", "a field is not written"),
        ("influx", "m v=", "a field is not written"),
        ("influx", 'm v="open', "never closed"),
        ("influx", "m v=1,w=1.5i", "'w=1.5i' has a value"),
        ("influx", "m v=-1u", "'v=-1u' has a value"),
        ("influx", "m v=yes", "'v=yes' has a value"),
        ("influx", "m v=1 17724", "'17724' is not a Unix time"),
        ("prometheus", "a", "no value"),
        ("prometheus", "a one", "'one' is not a number"),
        ("prometheus", "a{b=c} 1", "a label is not written"),
        ("prometheus", 'a{b="c} 1', "a label is not written"),
        ("prometheus", "a-b 1", "expected a metric"),
        ("prometheus", 'a{b="1",b="2"} 1', "given twice"),
        ("prometheus", '{b="c"} 1', "no name"),
        ("prometheus", f"a 1 {T} 5", "'5' follows the value"),
        ("prometheus", "a 1 soon", "'soon' is not a Unix time"),
        ("graphite", "a.b 1", "expected a path"),
        ("graphite", f"a.b 1,234 {T}", "'1,234' is not a number"),
        ("graphite", f"a;b 1 {T}", "a tag is not written"),
        ("graphite", f"a. 1 {T}", "the metric is empty"),
    ],
)
def test_a_bad_line_is_set_aside(format, bad, reason):
    assert_set_aside(format, "m v=1" if format == "influx" else f"m 1 {T}", bad, reason)


def test_texts_come_in_the_order_asked():
    reader = load("influx", "a v=1\r\n\r\nb v=2\rc v=3", block=7).reader
    assert reader.texts(np.array([4, 2, 1, 9])).to_pylist() == ["c v=3", "", "a v=1", ""]


def test_limits_and_encodings():
    with pytest.raises(RefusedFileError, match="longer than the limit of 4 MiB"):
        load("influx", "m v=" + "1" * (5 << 20))
    with pytest.raises(RefusedFileError, match="Line 2 is not UTF-8"):
        load("influx", b"m v=1\n\xe9 v=1")
    assert load("influx", "é v=1".encode("utf-16"), encoding="utf-16").rows[0][2] == "é.v"
