"""Small files that are read as one give each just what it gives alone."""

import gzip
import random

import pytest
from support.chunks import Gathered

from channel.errors import RefusedFileError
from channel.formats import KeyMemo, RawFile, joining
from channel.plan.model import Source

LAYOUTS = [
    ("timestamp,resource,metric,value", "{time},{resource},m{n},{value}"),
    ("timestamp,resource,in,out", "{time},{resource}-{n},{value},{other}"),
    ("host,port,time,load", "{resource},{other},{time},{value}"),
    ("timestamp,value", "{time},{value}"),
]
TIMES = [
    "2026-03-02T10:{:02d}:00Z",
    "2026-03-02 10:{:02d}:00",
    "17724456{:02d}",
    "2026-10-25 02:{:02d}:00",  # twice in Berlin
    "13/03/2026 10:{:02d}",
    "03/13/2026 10:{:02d}",
    "03/04/2026 10:{:02d}",
    "25.10.26 02:{:02d}",
]
VALUES = [
    ["7", "123456"],
    ["7", "12.25", ""],
    ["18446744073709551615", "1"],
    ["", "n/a"],
    ["1.234"],
    ["1,234"],
    ["1,5", "2"],
    ["up", "down"],
    ["eth0", "eth1"],
]
DAMAGE = [",", ";", "\r", "\n", "\n\n", '"', "x", " ", "é", "\r\n", ",,,\n", "\udcff"]


def made(rng):
    """Files of one style, in which a few have a habit of their own."""
    (header, row), separator = rng.choice(LAYOUTS), rng.choice(",,;\t")
    habits = {
        "time": TIMES,
        "value": VALUES,
        "other": VALUES,
        "resources": [["a", "b"], ["b", "a"], ["c"], [" a", "a"]],
        "title": ["", "\N{ZERO WIDTH NO-BREAK SPACE}", "Report\n\n"],
        "ending": ["\n", "\r\n", "\r"],
        "last": [1, 0, 2],
    }
    usual = {key: rng.choice(own[: rng.choice([2, 2, 9])]) for key, own in habits.items()}
    for _ in range(rng.randrange(2, 6)):
        own = {k: rng.choice(habits[k]) if rng.random() < 0.1 else v for k, v in usual.items()}
        rows = [
            row.replace(",", separator).format(
                time=own["time"].format(minute),
                resource=resource,
                n=minute % 2,
                value=rng.choice(own["value"]),
                other=rng.choice(own["other"]),
            )
            for minute in range(rng.choice([1, 9, 9]))
            for resource in own["resources"]
        ]
        text = own["ending"].join([header.replace(",", separator), *rows, *[""] * own["last"]])
        if rng.random() < 0.08:
            at = rng.randrange(len(text))
            text = text[:at] + rng.choice(DAMAGE) + text[at:]
        data = (own["title"] + text).encode(errors="surrogateescape")
        yield gzip.compress(data)[: rng.choice([None, None, -5])] if rng.random() < 0.1 else data


def contents(file):
    texts = []

    def chunks():
        for chunk in file:
            texts.extend(chunk.texts(chunk.line).to_pylist())
            assert chunk.exact is None or chunk.exact.any()
            yield chunk

    try:
        return Gathered().gather(chunks(), time=int), texts, file.checksum, file.size
    except RefusedFileError as error:
        return str(error)


def read_together(folder, texts, zone="UTC", rules=None):
    """The files, once they have been seen to give what they do alone."""
    memo, files, alone = KeyMemo(), [], {}
    for number, text in enumerate(texts):
        path, rule = folder / f"poll{number}.csv", rules[number] if rules else Source()
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        files.append(RawFile(path, rule, zone, memo))
        alone[files[-1]] = contents(RawFile(path, rule, zone))
    assert {file: contents(file) for file in joining.read_ahead(files)} == alone, texts
    return files


@pytest.mark.parametrize("seed", range(3))
def test_any_files_read_together_as_they_do_alone(tmp_path, seed):
    rng, joined = random.Random(seed), 0
    for _ in range(60):
        files = read_together(tmp_path, list(made(rng)), rng.choice(["UTC", "Europe/Berlin"]))
        joined += any(file.was_joined for file in files)
    assert joined > 10


@pytest.mark.parametrize(
    "rows",
    [
        ["13/03/2026 10:00;a;1", "03/04/2026 10:00;a;1"],
        ["13/03/2026 10:00;a;1", "03/13/2026 10:00;a;1"],
        ["1772445600;a;1,5", "1772445660;a;1,234"],
        ["1772445600;a;1,5", "1772445660;a;2.5"],
        ["1772445600;a;1", "1772445660;a;up"],
        ["2026-10-25 02:40;a;1", "2026-10-25 02:10;a;1"],
    ],
    ids=[
        "doubtful order",
        "other order",
        "doubtful mark",
        "other mark",
        "column role",
        "repeated hour",
    ],
)
def test_one_file_settles_nothing_for_another(tmp_path, rows):
    texts = [f"time;resource;load\n{row}\n" for row in rows]
    files = read_together(tmp_path, texts, "Europe/Berlin")
    assert not any(file.was_joined for file in files)


@pytest.mark.parametrize(
    "texts",
    [
        ["time,resource,In\xa0Octets,Out Octets\n1772445600,a,1,2\n"] * 2,
        ["time,host,re\u0301gion,load\n1772445600,a,eu,2\n"] * 2,
        [f"time,resource,metric,value\n1772445600,a,{m},2\n" for m in ("\u2126", "de\u0301bit")],
        [f"resource,time,load\n{row}\n" for row in ("\ufeffa,1772445600,2", "a,1772445600,2\n")],
    ],
    ids=["metric in the header", "label", "accent next door", "byte order mark"],
)
def test_names_do_not_depend_on_the_other_files(tmp_path, texts):
    assert read_together(tmp_path, [*texts, texts[-1]])[-1].was_joined


def test_files_join_those_with_their_header_and_rule(tmp_path):
    long = "timestamp,resource,metric,value\n2026-03-02 10:00,a,m,1\n"
    wide = "time;resource;in;out\n13.03.2026 10:00;a;1,5;\n"
    texts = [long, wide, '{"timestamp": 1772445600, "value": 1}\n', long, wide, long]
    files = read_together(tmp_path, texts, rules=[*[Source()] * 5, Source(timezone="Asia/Tokyo")])
    assert [file.was_joined for file in files] == [True, True, False, True, True, False]


def test_polls_with_the_same_keys_share_them_from_one_reading_to_the_next(tmp_path):
    memo, chunks = KeyMemo(), []
    rows = "".join(f"1772445600,r{n // 2},m{n % 2},1\n" for n in range(40))
    (tmp_path / "poll.csv").write_text(f"timestamp,resource,metric,value\n{rows}")
    for count in (3, 2):
        files = [RawFile(tmp_path / "poll.csv", Source(), "UTC", memo) for _ in range(count)]
        chunks += [chunk for file in joining.read_ahead(files) for chunk in file]
        assert all(file.was_joined for file in files)
    assert (
        len({(id(c.resources), id(c.resource), id(c.metrics), id(c.metric)) for c in chunks}) == 1
    )
