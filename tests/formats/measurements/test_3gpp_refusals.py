"""Files that are damaged, of another kind, or past a limit."""

import pytest
from measurement_files import block, document, listed, measured, read

from channel.errors import RefusedFileError

GOOD = block(listed("1 2"))
LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
WIDE = f'<!DOCTYPE x [<!ENTITY e "{"1" * 200}">]>'
CASES = {
    "root element <html>": "<html><body/></html>",
    "line 4: mismatched tag": document(block(listed("1\n2") + "\n\n", "</wrong>")),
    "not well-formed on line 1": document(block(listed("1 \x012"))),
    "undefined entity": document(block(listed("1 &x;"))),
    "junk after document": document(GOOD) * 2,
    "schemas allow none": document(listed("1 2")),
    "after its first measValue": document(block(listed("1 2"), '<measType p="3">c</measType>')),
    "'e1' is past the limit": document(GOOD, prolog=f'<!DOCTYPE x [<!ENTITY e0 "1">{LAUGHS}]>'),
    "Entities expand": document(block(listed("&e;" * 1000) * 30), prolog=WIDE),
    "nested over 32": document("<a>" * 100_000),
    "tag or comment has over": document(f"<!--{'<measValue ' * 300_000}-->"),
    "measValue or a list": document(block(measured(f'<r p="1">{"1" * (5 << 20)}</r>'))),
    "different names": document(*(f"<a{n}/>" for n in range(10_001))),
    "node's name": document(GOOD, node="n" * 2000),
    "counter's name": document(block(names="n" * 300)),
}


@pytest.mark.parametrize("cause", CASES)
def test_refusals_give_the_cause(cause):
    with pytest.raises(RefusedFileError, match=cause):
        read(CASES[cause])


def test_a_file_cut_anywhere_is_refused():
    content = document(GOOD, block(measured('<r p="1"><![CDATA[1]]></r>', "Cell=é"))).encode()
    for end in range(len(content)):
        with pytest.raises(RefusedFileError, match="cut short"):
            read(content[:end])


@pytest.mark.parametrize(
    "doctype", ['SYSTEM "{}"', '[<!ENTITY e SYSTEM "{}">]', '[<!ENTITY % p SYSTEM "{}"> %p;]']
)
def test_nothing_external_is_read(tmp_path, doctype):
    outside = tmp_path / "outside.dtd"
    outside.write_text('<!ENTITY e "7">')
    prolog = f"<!DOCTYPE measCollecFile {doctype.format(outside.as_uri())}>"
    with pytest.raises(RefusedFileError, match="is ever read"):
        read(document(block(listed("1 &e;")), prolog=prolog))
