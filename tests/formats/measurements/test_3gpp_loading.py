"""Measurement files through the command line."""

import gzip
from xml.etree import ElementTree

import pytest
from measurement_files import block, document, listed
from support.harness import REPOSITORY

FOLDER = REPOSITORY.parent / "shared/real"


@pytest.mark.skipif(not FOLDER.is_dir(), reason=f"{FOLDER} is absent")
@pytest.mark.parametrize("path", sorted(FOLDER.glob("3gpp-*/*")), ids=lambda path: path.name)
def test_public_files_load_with_the_right_count_and_sum(home, path):
    content = path.read_bytes()
    xml = gzip.decompress(content) if path.suffix == ".gz" else content
    root = ElementTree.fromstring(xml[xml.index(b"<meas") :])
    values, suspect = [], 0
    for measured in root.iterfind(".//{*}measValue"):
        cells = [*measured.findall("{*}r"), *measured.findall("{*}measResults")]
        own = [float(word) for cell in cells for word in cell.text.replace(",", " ").split()]
        values += own
        suspect += len(own) * (measured.findtext("{*}suspect") == "true")

    home.load(content, path.name)
    assert home.value("select count(*) from readings") == len(values)
    assert home.value("select sum(value) from readings") == pytest.approx(sum(values))
    assert home.value("select suspect from files") == suspect


TWO_BLOCKS = document(
    block(*(listed("1 2", f"Cell={n}") for n in range(4)), id="up"),
    block(listed("7", "Cell=0"), names="a", id="down"),
)


def test_a_counter_in_two_blocks_is_reported(home):
    home.load(TWO_BLOCKS, "a.xml", status=3)
    assert home.query("select count(*), sum(value) from readings") == [(8, 18)]
    [reject] = home.rejects("a.xml")
    assert "'Cell=0' in measInfo 'up'" in reject["text"]
    assert "line 5 gives another value" in reject["reason"]


def test_a_rule_keeps_the_counters_of_two_blocks_apart(home):
    home.configure('[[source]]\nmatch = "*.xml"\nmetric = "measInfoId"\n')
    home.load(TWO_BLOCKS, "a.xml")
    rows = home.query("select metric, sum(value) from readings group by 1 order by 1")
    assert rows == [("down/a", 7), ("up/a", 4), ("up/b", 8)]
