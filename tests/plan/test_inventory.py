"""The inventory gives the same table however it was saved, or says which line is wrong."""

from datetime import UTC, datetime

import pytest

from channel.errors import ConfigError
from channel.plan.conf import load


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "channel.toml").write_text('[channel]\ntimezone = "Europe/Amsterdam"\n')
        data = content if isinstance(content, bytes) else content.encode()
        (tmp_path / "inventory.csv").write_bytes(data)
        table = load(tmp_path).inventory
        return table and table.to_pylist()

    return read


SAVED = {
    "plain": "resource,site\nr1,NA\n007,Zürich\nr2,\n",
    "windows": "\ufeffresource,site\r\nr1,NA\r\n007,Zürich\r\nr2,",
    "carriage returns": "resource,site\rr1,NA\r007,Zürich\rr2,\r",
    "semicolons": "sep=;\nresource;site\nr1;NA\n007;Zürich\nr2;\n",
    "tabs": "site\tResource\nNA\tr1\nZürich\t007\n\tr2\n",
    "title": "Resources, by site\n\nRESOURCE,site\nr1,NA\n007,Zürich\nr2,\n",
    "empty rows": "resource,site\n\nr1,NA\n,\n  \n007,Zürich\nr2,\n,,,\n",
    "padding": ' resource , "site"\n r1 , "NA"\n007\u00a0,Zürich \nr2, \n',
    "quotes": '"resource","site"\n"r1","NA"\n"007","Zürich"\n"r2",""\n',
    "unnamed columns": ",resource,site,,\n0,r1,NA,,\n1,007,Zürich,,\n2,r2,,,\n",
    "no dates": "resource,Valid From,site\nr1,,NA\n007,,Zürich\nr2,,\n",
}


@pytest.mark.parametrize("form", SAVED)
def test_every_way_of_saving_gives_the_same_rows(read, form):
    assert read(SAVED[form]) == [
        {"resource": "007", "valid_from": None, "site": "Zürich"},
        {"resource": "r1", "valid_from": None, "site": "NA"},
        {"resource": "r2", "valid_from": None, "site": None},
    ]


def test_quoted_cells_keep_their_delimiters_and_line_breaks(read):
    assert read('resource,note\n"a=1,b=2","19"" rack\nrow 2"\n') == [
        {"resource": "a=1,b=2", "valid_from": None, "note": '19" rack\nrow 2'}
    ]


@pytest.mark.parametrize("content", ["", " \n", "resource,site", "resource,site\n,\n"])
def test_an_inventory_without_rows_is_none(read, content):
    assert read(content) is None


def test_times_without_an_offset_are_in_the_channels_zone(read):
    times = ["2026-07-01 12:00", "2026-03-01", "", "2026-08-01T00:00:00Z", "2026-09-01T06:00+05:30"]
    rows = read("resource,valid_from\n" + "".join(f"r1,{time}\n" for time in times))

    assert [row["valid_from"] for row in rows] == [
        None,
        datetime(2026, 2, 28, 23, tzinfo=UTC),
        datetime(2026, 7, 1, 10, tzinfo=UTC),
        datetime(2026, 8, 1, tzinfo=UTC),
        datetime(2026, 9, 1, 0, 30, tzinfo=UTC),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("device,site\nr1,ams\n", 'no `resource` column: it begins "device,site"'),
        ("resource,site,Site\nr1,a,b\n", 'line 1: two columns are called "Site"'),
        ("Title\nresource,site\nr1,a\n\nr2,b\nr1,c\n", 'line 6: "r1" is on line 3 too'),
        (
            "resource,valid_from\nr1,2026-03-01\nr1,2026-02-28T23:00Z\n",
            'line 3: "r1" is on line 2 too',
        ),
        ('resource,site\nr1,"a\nb"\n,\n,ams\n', "line 5: `resource` is empty"),
        ("resource,valid_from\nr1,\nr2,01/02/2026\n", 'line 3: `valid_from` is "01/02/2026"'),
        ("resource,site\nr1,a\nk=1,j=2,a\n", "line 3: expected 2 cells as in the header, found 3"),
        ("resource,site\nr1\n", "line 2: expected 2 cells as in the header, found 1"),
        ('resource,site\nr1,"ams\nr2,fra\n', "line 2: a quote opens here"),
        ('resource,site\nr1,"ams\nr2,"fra"\n', "line 2: a quote opens here"),
        ("resource,site\nr1,Zürich\n".encode("cp1252"), "line 2 is not UTF-8"),
    ],
)
def test_a_mistake_is_named_with_its_line(read, content, message):
    with pytest.raises(ConfigError, match=r"inventory\.csv") as caught:
        read(content)

    assert message in str(caught.value)
