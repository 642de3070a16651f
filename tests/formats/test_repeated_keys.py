"""A poll that repeats earlier polls' keys reads just as it would alone."""

import random

import pytest

from channel.errors import RefusedFileError
from channel.formats import KeyMemo, RawFile, content, delimited, plain
from channel.plan.model import Source

LAYOUTS = {
    "long": ("timestamp,resource,metric,value", "{time},r{n},m{m},{value}"),
    "wide": ("timestamp,resource,in,out", "{time},r{n}-{m},{value},{n}"),
    "keys first": ("resource,metric,timestamp,value", "r{n},m{m},{time},{value}"),
}
DAMAGE = [",", "\r", "\n", '"', "x", " ", "é", "\r\n", ""]


def poll(rng, layout, minute, ending):
    header, row = LAYOUTS[layout]
    time = f"2026-03-02T10:{minute:02d}:00Z"
    rows = [
        row.format(time=time, n=n, m=m, value=rng.choice(["", "7", "12.25", "123456"]))
        for n in range(300)
        for m in range(2)
    ]
    return ending.join([header, *rows, ""])


def contents(path, memo):
    rows, rejects, empty = [], [], 0
    try:
        chunks = list(RawFile(path, Source(), "UTC", memo))
    except RefusedFileError as error:
        return str(error)
    for chunk in chunks:
        names = chunk.resources.take(chunk.resource), chunk.metrics.take(chunk.metric)
        numbers = chunk.time, chunk.value, chunk.line
        rows += zip(*(n.to_pylist() for n in names), *(n.tolist() for n in numbers), strict=True)
        rejects += chunk.rejects.to_pylist() if chunk.rejects else []
        empty += chunk.empty
    return rows, rejects, empty


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_damaged_polls_read_the_same_after_clean_ones(tmp_path, monkeypatch, layout, ending):
    rng, memo, path = random.Random(layout + ending), KeyMemo(), tmp_path / "poll.csv"
    for minute in range(60):
        text = poll(rng, layout, minute, ending)
        if minute > 2:
            at = rng.randrange(100, len(text))
            text = text[:at] + rng.choice(DAMAGE) + text[at + rng.randrange(2) :]
        path.write_bytes(text.encode())
        assert contents(path, memo) == contents(path, KeyMemo()), minute

    widths, columns = [], plain.columns
    monkeypatch.setattr(plain, "columns", lambda *a: widths.append(a[2]) or columns(*a))
    path.write_bytes(poll(rng, layout, 0, ending).encode())
    assert len(contents(path, memo)[0]) > 400
    assert 4 not in widths, "a clean poll's keys were parsed again"


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_file_of_many_polls_reads_the_same_in_stretches(tmp_path, monkeypatch, layout, ending):
    rng, path = random.Random(layout + ending), tmp_path / "polls.csv"
    first, *later = (poll(rng, layout, minute, ending) for minute in range(20))
    clean = first + "".join(text.partition(ending)[2] for text in later)
    for damage in DAMAGE:
        at = rng.randrange(100, len(clean))
        path.write_bytes((clean[:at] + damage + clean[at : -rng.randint(1, 3)]).encode())
        whole = contents(path, KeyMemo())
        with monkeypatch.context() as patch:
            patch.setattr(content, "BLOCK_BYTES", rng.choice([10_000, 50_000, 90_000]))
            patch.setattr(delimited, "_STRETCH_LINES", rng.choice([600, 1300]))
            assert contents(path, KeyMemo()) == whole
        assert len(whole[0]) > 8000
