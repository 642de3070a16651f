"""A poll that repeats earlier polls' keys reads just as it would alone."""

import random

import pytest

from channel.errors import RefusedFileError
from channel.formats import KeyMemo, RawFile, plain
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
