"""Which columns hold what: unaided, by rule, and in the exports of known tools."""

import pytest
from reading import HEADER, T, read

from channel.errors import RefusedFileError
from channel.formats import content


@pytest.mark.parametrize(
    ("header", "row", "rule", "readings"),
    [
        ("time,Value", "1", {}, [("data", "value", 1)]),
        ("time,in,out", "1,2", {}, [("data", "in", 1), ("data", "out", 2)]),
        ("time,port,cpu", "007,1", {}, [("007", "cpu", 1)]),
        ("time,addr,v", "10.0.0.1,1", {}, [("10.0.0.1", "v", 1)]),
        ("time,host,zone,rack,v", "a,,x,1", {}, [("host=a,rack=x", "v", 1)]),
        ("time,host,note,until,v", f"a,hi,{T},1", {}, [("a", "v", 1)]),
        ("time,resource,os,metric,value,n", "a,x,m,1,2", {}, [("a", "m", 1)]),
        ("time,metric,avg", "m,1", {}, [("data", "m", 1)]),
        ("time,counter", "1", {}, [("data", "counter", 1)]),
        ("t,a,b,c", "1,x,2", {"resource": ("B", 2)}, [("x/1", "c", 2)]),
        ("t,a,b,c", "1,x,2", {"timestamp": "t", "metrics": ("c*",)}, [("x", "c", 2)]),
        ("t,a,b,c", "1,x,2", {"metric": "b", "value": 2}, [("data", "x", 1)]),
        ("", "a,m,1", {"timestamp": 1, "resource": (2,), "metric": 3, "value": 4}, [("a", "m", 1)]),
    ],
)
def test_roles(tmp_path, header, row, rule, readings):
    result = read(tmp_path, f"{header}\n{T},{row}\n", **rule)

    assert result.rows == [(T, *reading) for reading in readings]


@pytest.mark.parametrize(
    ("header", "row", "rule", "cause"),
    [
        ("", "a,m,1", {}, "timestamp = 1\nresource = \\[2\\]\nmetric = 3\nvalue = 4"),
        ("time,a,a", "1,2", {}, "2 columns are named 'a'"),
        ("time,metric,min,max", "m,1,2", {}, 'value = "min"'),
        ("time,a", "x", {}, "holds numbers"),
        ("time,a", "1", {"resource": ("b",)}, "no such column"),
        ("time,a", "1", {"metrics": ("b*",)}, "matches none"),
        ("time,a", "1", {"time_format": "%H"}, "year, month and day"),
    ],
)
def test_refusals(tmp_path, header, row, rule, cause):
    with pytest.raises(RefusedFileError, match=cause):
        read(tmp_path, f"{header}\n{T},{row}\n", **rule)


@pytest.mark.parametrize(
    ("name", "resource"), [("10.0.0.1.csv.gz", "10.0.0.1"), ("a.b.CSV", "a.b")]
)
def test_the_file_name_as_resource(tmp_path, name, resource):
    assert read(tmp_path, f"time,v\n{T},1\n", name).resources == [resource]


def test_date_and_time_in_two_columns_after_row_numbers(tmp_path):
    assert read(tmp_path, ",Date,Time,v\n0,2026-03-02,10:00,1\n").rows == [(T, "data", "v", 1)]


def test_a_bad_cell_leaves_the_rest_of_its_row(tmp_path):
    result = read(tmp_path, f"time,a,b,c\n{T},1,2,\n{T},oops,3,\n")

    assert (result.values, result.lines, result.empty) == ([1, 2, 3], [2, 2, 3], 2)
    assert [reject[:2] for reject in result.rejects] == [(3, f"{T},oops,3,")]


def test_other_metrics_of_a_long_table_are_set_aside(tmp_path):
    result = read(tmp_path, f"{HEADER}{T},r,a,1\n{T},r,b,2\n", metrics=("a",))

    assert (result.values, [reject[0] for reject in result.rejects]) == ([1], [3])


def test_the_whole_file_decides_whether_a_column_is_text(tmp_path, monkeypatch):
    monkeypatch.setattr(content, "BLOCK_BYTES", 100)
    result = read(tmp_path, "time,x,v\n" + f"{T},7,1\n" * 10 + f"{T},a,1\n" * 20)

    assert result.resources == ["7"] * 10 + ["a"] * 20


def test_performance_monitor(tmp_path):
    header = (
        r'"(PDH-CSV 4.0) (India Standard Time)(-330)","\\A\Memory\Pages/sec","\\B\Disk(0)\Idle"'
    )
    result = read(tmp_path, header + '\r\n"03/02/2026 15:30:00.000","1.250","2"\r\n')

    assert result.rows == [(T, "A", r"Memory\Pages/sec", 1.25), (T, "B", r"Disk(0)\Idle", 2)]


def test_sadf(tmp_path):
    result = read(
        tmp_path,
        "web1;-1;2026-03-02 09:59:00 UTC;LINUX-RESTART\t(2 CPU)\n"
        "# hostname;interval;timestamp;CPU;%user\n"
        "web1;60;2026-03-02 10:00:00 UTC;0;2.50\n"
        "web1;-1;2026-03-02 10:00:30 UTC;LINUX-RESTART\t(2 CPU)\n"
        "# hostname;interval;timestamp;proc/s\n"
        "web1;60;2026-03-02 10:00:00 UTC;100\n"
        "web1;-1;2026-03-02 10:00:30 UTC;LINUX-RESTART\t(2 CPU)\n",
    )

    assert result.rows == [(T, "hostname=web1,CPU=0", "%user", 2.5), (T, "web1", "proc/s", 100)]
    assert (result.lines, result.rejects) == ([3, 6], [])


def test_describe(tmp_path):
    described = read(tmp_path, "Time;Device;Load;Note\n13.03.2026 10:00;r1;1,5;x\n").raw.describe()

    assert described.items() >= {
        ("separator", "semicolon"),
        ("resource", "Device"),
        ("metrics", "Load"),
        ("ignored", "Note"),
        ("time format", "day-first"),
        ("decimal mark", ","),
    }


@pytest.mark.parametrize(
    ("name", "cells", "resources"),
    [
        ("ifOperStatus", ["up(1)", "down(2)"], ["a", "a"]),
        ("Status", ["fine", "broken"], ["a", "a"]),
        ("uplink", ["Up", "Down"], ["a", "a"]),
        ("direction", ["up", "down"], ["host=a,direction=up", "host=a,direction=down"]),
        ("state", ["idle", "user"], ["host=a,state=idle", "host=a,state=user"]),
    ],
)
def test_a_status_does_not_split_a_resource(tmp_path, name, cells, resources):
    rows = "".join(f"{1772445600 + at},a,{cell},1\n" for at, cell in enumerate(cells))

    assert read(tmp_path, f"time,host,{name},v\n{rows}").resources == resources


@pytest.mark.parametrize(
    ("text", "resource", "metric"),
    [
        (
            '\ufeff"Time","rx {if=""a""}","tx"\r\n2026-03-02 10:00:00,1.5,\r\n',
            "data",
            'rx {if="a"}',
        ),
        ('sep=,\r\n"Time","rx","tx"\r\n1772445600000,1.5,undefined\r\n', "data", "rx"),
        ('Series;Time;Value\n"rx";"2026-03-02T11:00:00+01:00";1.5\n', "rx", "value"),
    ],
)
def test_grafana(tmp_path, text, resource, metric):
    result = read(tmp_path, text)

    assert (result.rows, result.rejects) == ([(T, resource, metric, 1.5)], [])


def test_sadf_interrupts_and_retransmissions(tmp_path):
    head, row = "# hostname;interval;timestamp;", "h;1;2026-03-02 10:00:00 UTC;"
    lines = ["INTR;CPU*", "sum;3.00;1.00;2.00", "retrans/s", "4.00", "atmptf/s;retrans/s", "5;6"]
    text = "".join(f"{row if at % 2 else head}{line}\n" for at, line in enumerate(lines))

    assert {metric: value for *_, metric, value in read(tmp_path, text).rows} == {
        "intr/s": 3,
        "cpu0 intr/s": 1,
        "cpu1 intr/s": 2,
        "retrans/s": 4,
        "atmptf/s": 5,
        "retrseg/s": 6,
    }
    with pytest.raises(RefusedFileError, match="without -h"):
        read(tmp_path, f"{head}CPU;%idle[...]\n{row}0;1;1;2\n")
