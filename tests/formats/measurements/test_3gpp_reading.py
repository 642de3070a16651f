"""What a measurement file's names, times and results come to."""

import numpy as np
import pytest
from measurement_files import START, block, document, listed, measured, read, reader
from support.measurements import FORMS, plain_loop, write_file

from channel.formats.measurements import recognise


@pytest.mark.parametrize("form", FORMS)
def test_a_large_file_equals_the_plain_loop_and_comes_in_chunks(tmp_path, form):
    path = tmp_path / "a.xml"
    write_file(path, 6000 if form == "list" else 2500, 20, form)
    expected = [(f"{time:%FT%TZ}", *rest) for time, *rest in plain_loop(path)]
    assert read(path.read_bytes()).rows == expected
    assert max(map(len, reader(path.read_bytes()))) < len(expected)


def test_results_go_by_p_when_missing_or_reordered():
    result = read(document(block(measured('<r p="3">30</r><r p="1">10</r>'), names="a b c")))
    assert result.rows == [(START, "ME=1,Cell=1", "c", 30), (START, "ME=1,Cell=1", "a", 10)]
    assert result.empty == 0


def test_no_value_is_counted_and_never_zero():
    blanks = measured('<r p="1"/><r p="2"> </r>')
    result = read(document(block(listed("NIL NULL"), listed(""), blanks, listed("1,,NIL 2"))))
    assert (result.values, result.empty, result.rejects) == ({"a.0": 1, "b": 2}, 8, [])


def test_large_whole_numbers_stay_exact():
    assert read(document(block(listed(f"{2**64 - 1} NIL")))).values == {"a": 2**64 - 1}


@pytest.mark.parametrize(
    ("prefix", "node", "name", "resource"),
    [
        ("", "Net=1,ME=1", "ME=1,Cell=1", "Net=1,ME=1,Cell=1"),
        ("", "Net=1,ME=1", "Net=1,ME=1,Cell=1", "Net=1,ME=1,Cell=1"),
        ("", "ME=1", "ME=10,Cell=1", "ME=1,ME=10,Cell=1"),
        ("", "ME=1", "ME=1", "ME=1"),
        ("", "ME=1", "", "ME=1"),
        ("DC=a,Net=1", "Net=1,ME=1", "Cell=1", "DC=a,Net=1,ME=1,Cell=1"),
        ("Site=7", "", "ME=1,Cell=1", "Site=7,ME=1,Cell=1"),
        ("", "rnc", "port 1", "ManagedElement=rnc,measObjLdn=port 1"),
        ("", "", "Cell=1", "ManagedElement=file,Cell=1"),
    ],
)
def test_resource_names(prefix, node, name, resource):
    header = f'<fileHeader dnPrefix="{prefix}"/>'
    result = read(document(block(listed("1 2", name)), node=node, header=header))
    assert {row[1] for row in result.rows} == {resource}


@pytest.mark.parametrize(
    ("end", "duration", "rule", "start"),
    [
        ("2026-03-02T12:15:00+02:00", "PT15M", {}, START),
        ("2026-03-03T11:00:30.5Z", "P1DT1H30.5S", {}, START),
        ("2026-03-02T11:15:00", "PT900S", {}, START),
        ("2026-03-02T19:15:00", "PT900S", {"timezone": "Asia/Tokyo"}, START),
        ("2026-03-29T03:00:00", "PT900S", {}, "2026-03-29T00:45:00Z"),
    ],
)
def test_a_reading_has_the_start_of_its_period(end, duration, rule, start):
    content = document(block(listed("1 2"), end=end, duration=duration))
    assert {row[0] for row in read(content, zone="Europe/Paris", **rule).rows} == {start}


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (block(listed("x NIL")), "'x' in a is not a number"),
        (block(listed("NIL,x NIL")), "'x' in a.1 is not a number"),
        (block(measured('<r p="1">100 200</r>')), "'100 200' in a is not a number"),
        (block(measured('<r p="1">1<b/>2</r>')), "in a is not a number"),
        (block(listed("1 2 3")), "3 results for 2 counters"),
        (block(measured('<r p="9">1</r>')), 'no measType has p="9"'),
        (block(measured("<r>1</r>")), "no whole number as its p"),
        (block('<measType p="1">c</measType>', measured('<r p="1">1</r>')), "shares its p"),
        (block(listed("1 2"), end="soon"), "'soon' is not a time"),
        (block(listed("1 2"), end=""), "no granPeriod"),
        (block(listed("1 2"), duration="P1M"), "'P1M' is not a fixed length"),
        (block(listed("1 2"), end="2026-03-29T02:30:00"), "does not exist in Europe/Paris"),
        (block(listed("1 2"), end="2026-10-25T02:30:00"), "occurs twice in Europe/Paris"),
    ],
)
def test_what_is_bad_is_set_aside_and_the_rest_loads(bad, reason):
    result = read(document(bad, block(listed("5 6", "Cell=2"))), zone="Europe/Paris")
    assert (result.values, result.lines) == ({"a": 5, "b": 6}, [2, 2])
    [(line, text, given)] = result.rejects
    assert line == 1 and "'Cell=1'" in text and reason in given


def test_texts_name_the_objects_in_the_order_asked():
    content = document(block(listed("1 2"), listed("1 2", "Cell=2"), id="x"))
    assert reader(content).texts(np.array([2, 9, 1])).to_pylist() == [
        "measValue 'Cell=2' in measInfo 'x' of ME=1, ending 2026-03-02T10:15:00Z",
        "",
        "measValue 'Cell=1' in measInfo 'x' of ME=1, ending 2026-03-02T10:15:00Z",
    ]


def test_a_rule_picks_counters():
    assert read(document(block(listed("1,2 x"))), metrics=("a",)).values == {"a.0": 1, "a.1": 2}


def test_objects_in_comments_cdata_and_other_namespaces_are_not_read():
    hidden = listed("8 9")
    foreign = hidden.replace("<measValue", '<measValue xmlns="urn:vendor"')
    parts = f"<!-- {hidden} -->", f"<![CDATA[ {hidden} ]]>", f"<?x {hidden}?>", foreign
    result = read(document(block(*parts, f"<extra>{hidden}</extra>", listed("1 2"))))
    assert [row[3] for row in result.rows] == [1, 2]


@pytest.mark.parametrize(
    ("encoding", "rule"),
    [("ISO-8859-1", {}), ("UTF-16", {}), ("GBK", {"encoding": "gbk"})],
)
def test_encodings(encoding, rule):
    prolog = f'<?xml version="1.0" encoding="{encoding}"?>'
    content = document(block(listed("1 2", "Cell=é")), prolog=prolog).encode(encoding)
    assert recognise(content, "a") == "3gpp"
    assert read(content, **rule).rows[0] == (START, "ME=1,Cell=é", "a", 1)


def test_a_stylesheet_line_may_precede_the_declaration():
    prolog = '<?xml-stylesheet href="a.xsl"?>\n<?xml version="1.0"?>\n'
    assert read(document(block(listed("1 2")), prolog=prolog), cut=7).values == {"a": 1, "b": 2}


@pytest.mark.parametrize("start", [b"<time>,<value>\n", b"<34>Oct 11 su: 1\n", b"time,a\n", b""])
def test_other_text_is_not_claimed(start):
    assert recognise(start, "a.xml") is None
