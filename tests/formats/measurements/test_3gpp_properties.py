"""Seeded files in every spelling, whole and damaged."""

import random
from xml.parsers import expat

import pytest
from measurement_files import END, START, read

from channel.errors import RefusedFileError
from channel.formats.advice import NeedsRuleError
from channel.formats.measurements import scanner

PIECES = [b"<", b">", b"&", b'"', b"<!--", b"-->", b"<![CDATA[", b"]]>", b",", b" ", b"\xff", b"\0"]


def spelt(chance: random.Random) -> tuple[bytes, list, int, int]:
    """A file, with its readings and its counts of empty and suspect values."""
    ns, oddness = chance.choice(["", "pm:"]), chance.choice([0, 0.05, 0.5])
    gap = chance.choice(["", "\n  ", "\r\n\t"])
    rows, empty, suspect = [], 0, 0

    def odd() -> bool:
        return chance.random() < oddness

    def text(plain: str) -> str:
        if not plain or not odd():
            return plain
        head, rest = plain[0], plain[1:]
        entities = plain.replace("7", "&seven;")
        return chance.choice(
            [f"<![CDATA[{plain}]]>", f"&#{ord(head)};{rest}", f"{head}<!-- -->{rest}", entities]
        )

    def element(tag: str, body: str = "", **attributes: object) -> str:
        pairs = [f" {k} = '{v}'" if odd() else f' {k}="{v}"' for k, v in attributes.items()]
        pairs += [' extra="a>b"'] * odd()
        chance.shuffle(pairs)
        start = f"<{ns}{tag}{''.join(pairs)}"
        whole = f"{start}>{body}</{ns}{tag}>" if body or odd() else f"{start}/>"
        return whole + gap + f"<!--{whole}-->" * ("--" not in whole and odd())

    blocks = ""
    for number in range(chance.randint(1, 4)):
        ps = chance.sample(range(1, 12), chance.randint(1, 8))
        names, is_list = {p: f"m{number}x{p}" for p in ps}, chance.random() < 0.5
        body = element("granPeriod", duration="PT900S", endTime=END)
        if is_list:
            body += element("measTypes", text(" ".join(names.values())))
        else:
            body += "".join(element("measType", text(names[p]), p=p) for p in ps)
        for cell in range(chance.randint(0, 12)):
            cells, before = {}, len(rows)
            for p in ps if is_list else chance.sample(ps, chance.randint(0, len(ps))):
                choices = [chance.randrange(2**64), chance.randrange(99), -chance.random(), None]
                bins = chance.choices(choices, k=chance.choice([1, 1, 1, 3]))
                nothing = chance.choice(["NIL", "NULL", "NIL" if is_list else ""])
                cells[p] = ",".join(nothing if value is None else str(value) for value in bins)
                empty += bins.count(None)
                rows += [
                    (START, f"ME=1,Cell={cell}", names[p] + f".{at}" * (len(bins) > 1), value)
                    for at, value in enumerate(bins)
                    if value is not None
                ]
            if is_list:
                results = element("measResults", text((gap or " ").join(cells.values())))
            else:
                results = "".join(element("r", text(value), p=p) for p, value in cells.items())
            if flag := chance.choice(["", "true", "false", "1", "0"]):
                results += element("suspect", text(flag))
            suspect += (len(rows) - before) * (flag in ("true", "1"))
            name = chance.choice(["", "ME=1,"]) + f"Cell={cell}"
            body += element("measValue", results, measObjLdn=name)
        blocks += element("measInfo", body)
    data = element("measData", element("measEntity", localDn="ME=1") + blocks)
    root = element("measDataFile", data, **{"xmlns:pm" if ns else "xmlns": "urn:measData"})
    return f'<!DOCTYPE x [<!ENTITY seven "7">]>{root}'.encode(), rows, empty, suspect


def damaged(chance: random.Random) -> bytes:
    data = bytearray(spelt(chance)[0])
    for _ in range(chance.randint(1, 2)):
        at, source = chance.randrange(len(data)), chance.randrange(len(data))
        pieces = [b"", chance.randbytes(1), chance.choice(PIECES), data[source : source + 30], b"9"]
        data[at : at + chance.choice([0, 1, 1, 8])] = chance.choice(pieces)
    return bytes(data)


def outcome(data: bytes):
    try:
        return read(data)
    except (RefusedFileError, NeedsRuleError):
        return None


@pytest.mark.parametrize("seed", range(4))
def test_every_spelling_gives_the_same_readings(seed):
    chance = random.Random(seed)
    for _ in range(25):
        data, *expected = spelt(chance)
        result = read(data, cut=chance.choice([61, 1000, 1 << 20]))
        assert [result.rows, result.empty, result.suspect] == expected
        assert not result.rejects


@pytest.mark.parametrize("seed", range(4))
def test_a_damaged_file_fares_as_when_expat_reads_all_of_it(seed, monkeypatch):
    chance = random.Random(seed)
    for _ in range(100):
        data = damaged(chance)
        result = outcome(data)
        with monkeypatch.context() as patch:
            patch.setattr(scanner.Scanner, "_lift", lambda self, data, start: start)
            assert outcome(data) == result
        if result:
            expat.ParserCreate(None, " ").Parse(data, True)
