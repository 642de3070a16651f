"""Which line format a file is taken to be in."""

import pytest
from line_reading import T

from channel.formats.linewise import recognise


@pytest.mark.parametrize("before", ["", "\ufeff", "# note\n\n", "ut off=, line\r\n"])
@pytest.mark.parametrize(
    ("format", "line"),
    [
        ("jsonl", '{"time": 1}'),
        ("influx", f'cpu,host=a\\ b idle=1i,s="x y" {T}'),
        ("influx", "cpu idle=t"),
        ("prometheus", 'up{job="a,b"} 1'),
        ("prometheus", '{"a.b",c="d"} NaN'),
        ("prometheus", "up 1"),
        ("graphite", f"a.b-c.d 1e3 {T}"),
        ("graphite", f"a;b=c 1 {T}"),
    ],
)
def test_a_line_format_is_recognised(before, format, line):
    assert recognise(f"{before}{line}\n".encode(), "data.txt") == format


@pytest.mark.parametrize(
    "table",
    [
        "",
        f"time,value\n{T},1\n",
        f"Report 2026\nWeek 10\nPage 1\ntime,value\n{T},1\n",
        f"a.b\t1\t{T}\n",
        f"a.b,1,{T}\n",
        f"a.b; 1; {T}\n",
        f"a.b | 1 | {T}\n",
        "time;resource\n2026-03-02 10:00:00;cpu=1\n",
        "resource,time,value\nhost=a,2026-03-02 10:00:00,1\n",
        f'tags,time,value\n"{{""a"":1}}",{T},1\n',
        f'series,value\nup{{job="a"}},1\n# HELP up\nup{{job="b"}},{T}\n',
        "# hostname;interval;timestamp;%user\nweb;600;2026-03-02 10:00:00 UTC;1\n",
    ],
)
def test_a_table_is_never_claimed(table):
    assert recognise(table.encode(), "data.txt") is None


@pytest.mark.parametrize("start", [b'{\n  "a": 1\n}', b'[\n  {\n    "a": 1\n  }\n]'])
def test_an_indented_document_goes_to_the_reader_that_can_name_its_fault(start):
    assert recognise(start, "data.json") == "jsonl"
