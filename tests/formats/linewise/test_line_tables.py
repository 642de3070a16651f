"""JSON Lines and log lines, which are read as tables."""

import pytest
from line_reading import T, assert_set_aside, load

from channel.errors import RefusedFileError

GOOD = f'{{"time":{T},"host":"a","v":1}}'


def test_long_objects_with_varying_order_and_types():
    result = load(
        "jsonl",
        f'{{"timestamp":{T},"resource":"007","metric":"m","value":{2**64 - 1}}}\n'
        '{ "value" :\t"1.5" , "metric":"a\\/\\u00e9", "resource":7,'
        ' "timestamp":"2026-03-02T10:00:01Z" }\n'
        f'{{"timestamp":{T}000,"resource":"NA","metric":"m","value":null}}\n'
        f'{{"timestamp":{T}.5,"resource":"null","metric":"m","value":true}}\n',
    )
    assert result.rows == [
        (T, "007", "m", 2**64 - 1),
        (T + 1, "7", "a/é", 1.5),
        (T + 0.5, "null", "m", 1),
    ]
    assert (result.empty, result.rejects) == (1, [])


@pytest.mark.parametrize("block", [16, 1 << 20])
def test_nested_values_and_a_key_that_comes_late(block):
    text = f'{GOOD}\n{{"time":{T},"host":"a","zone":"x","io":{{"in":2,"q":[3,4],"no":[]}}}}\n'
    assert load("jsonl", text, block).rows == [
        (T, "host=a", "v", 1),
        (T, "host=a,zone=x", "io.in", 2),
        (T, "host=a,zone=x", "io.q.0", 3),
        (T, "host=a,zone=x", "io.q.1", 4),
    ]


def test_a_rule_names_flattened_keys():
    text = f'{{"at":{{"s":{T}}},"tags":{{"n":"01"}},"a":1,"b":2}}'
    result = load("jsonl", text, timestamp="at.s", resource=("tags.n",), metrics=("b",))
    assert result.rows == [(T, "01", "b", 2)]


def test_the_time_is_found_by_its_look():
    assert load("jsonl", '{"when":"2026-03-02T10:00:00Z","a":1}').rows == [(T, "file", "a", 1)]


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (GOOD[:-1], "not one whole JSON object"),
        ('{"time":1,"host":"a', "not one whole JSON object"),
        (GOOD + GOOD, "extra data"),
        ("[1]", "expected one JSON object"),
        ("{}", "holds no values"),
        ('{"a":1,"a":2}', "given twice"),
        (GOOD.replace('"a"', "a"), "a value is not JSON"),
        (GOOD.replace('"a"', r'"\x"'), "a value is not JSON"),
        (GOOD.replace(":1}", ':"high"}'), "'high' in v is not a number"),
        ('{"host":"a","v":1}', "the time is empty"),
        pytest.param('{"a":' * 65 + "1" + "}" * 65, "limit of 64", id="deep"),
        pytest.param('{"a":' + "[" * 100_000, "limit of 64", id="bottomless"),
    ],
)
def test_a_bad_object_is_set_aside(bad, reason):
    assert_set_aside("jsonl", GOOD, bad, reason)


def test_log_lines_that_do_not_match_are_counted():
    pattern = r"(?P<timestamp>\S+ \S+) (INFO|WARN) [(](?P<host>\w+)\) rx=(?P<rx>\S+) tx=(?P<tx>\S+)"
    text = "started\n02/03/2026 11:00 INFO (007) rx=1,5 tx=bad\nstopped\n"
    rule = {"time_format": "day-first", "timezone": "CET", "metrics": ("?x",)}
    result = load("pattern", text, 8, pattern=pattern, **rule)
    assert (result.rows, result.empty) == ([(T, "007", "rx", 1.5)], 2)
    assert [reject[:2] for reject in result.rejects] == [(2, text.splitlines()[1])]
    assert result.reader.describe()["first line not matched"] == "line 1: started"


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("(?P<value>y)", "No line matches.*line 1: text"),
        ("(?P<value>", "not in RE2 syntax"),
        ("(t)", "no named groups"),
        (None, "no `pattern`"),
    ],
)
def test_a_useless_pattern_refuses_the_file(pattern, message):
    with pytest.raises(RefusedFileError, match=message):
        load("pattern", "text\n", pattern=pattern)
