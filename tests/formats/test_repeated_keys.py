"""A poll that repeats earlier polls' keys reads just as it would alone."""

import random
import tracemalloc

import numpy as np
import pytest

from channel.errors import RefusedFileError
from channel.formats import KeyMemo, RawFile, content, delimited, lexicon, lookup, plain, tabular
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


def contents(path, memo, zone="UTC"):
    rows, rejects, empty = [], [], 0
    try:
        chunks = list(RawFile(path, Source(), zone, memo))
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


SHUFFLED = LAYOUTS | {
    "tabs": ("timestamp\tresource\tmetric\tvalue", "{time}\tr{n}\tm{m}\t{value}"),
    "long names": ("timestamp,resource,metric,value", "{time},é{n:055},m{m},{value}"),
    "a value among keys": ("timestamp,in,resource,out", "{time},{value},r{n}-{m},{n}"),
    "labels": ("timestamp;host;slot;dir;in", "{time};h{n};s{m};x;{value}"),
    "date and clock": ("date,time,resource,in", "25/10/2026,02:{second:02}:00,r{n}-{m},{value}"),
}


def shuffled_poll(rng, layout, minute, ending):
    """With jittered times, missing rows, and resources that come and go."""
    header, row = SHUFFLED[layout]
    rows = [
        row.format(
            time=f"2026-03-02T10:{minute % 60:02}:{n % 7:02}Z",
            second=n % 7,
            n=n,
            m=m,
            value=rng.choice(["", "7", "12.25", "123456"]),
        )
        for n in range(minute, minute + 300)
        for m in range(2)
    ]
    return ending.join([header, *rng.sample(rows, 580)]) + ending * rng.randrange(2)


@pytest.fixture
def looked_up(monkeypatch):
    """Small polls are treated as big ones are. Gives what each look-up made of its text."""
    results, cut = [], lookup.Lookup.cut
    monkeypatch.setattr(lookup.Lookup, "cut", lambda *a: results.append(cut(*a)) or results[-1])
    for name, size in {"_LEAST_BYTES": 1, "_MOST_CELLS": 640, "_MOST_SETBACKS": 1}.items():
        monkeypatch.setattr(lookup, name, size)
    return results


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("layout", SHUFFLED)
def test_shuffled_polls_read_the_same_after_others(tmp_path, looked_up, layout, ending):
    rng, memo, path = random.Random(layout + ending), KeyMemo(), tmp_path / "poll.csv"
    for minute in range(60):
        text = shuffled_poll(rng, layout, minute, ending)
        if minute % 3 == 2:
            at = rng.randrange(100, len(text))
            damage = rng.choice([*DAMAGE, "\0", "\t", ";", "x" * 70, f"\n{SHUFFLED[layout][0]}\n"])
            text = text[:at] + damage + text[at + rng.randrange(2) :]
        path.write_bytes(text.encode())
        zone = "Europe/Paris"  # where the clocks go back over the date and clock above
        assert contents(path, memo, zone) == contents(path, KeyMemo(), zone), minute
    assert sum(map(bool, looked_up)) > 20


def test_a_file_of_many_shuffled_polls_reads_the_same_in_stretches(
    tmp_path, monkeypatch, looked_up
):
    rng, path = random.Random(1), tmp_path / "polls.csv"
    first, *later = (shuffled_poll(rng, "long", minute, "\n").strip() for minute in range(20))
    path.write_text("\n".join([first, *(text.partition("\n")[2] for text in later)]))
    whole = contents(path, KeyMemo())
    monkeypatch.setattr(content, "BLOCK_BYTES", 50_000)
    monkeypatch.setattr(delimited, "_STRETCH_LINES", 1300)
    assert contents(path, KeyMemo()) == whole
    assert len(whole[0]) > 8000
    assert sum(map(bool, looked_up)) > 5


@pytest.mark.parametrize("factor", [0, 2**48], ids=["all alike", "in clusters"])
def test_names_that_hash_alike_stay_apart(tmp_path, monkeypatch, looked_up, factor):
    monkeypatch.setattr(lexicon, "_FACTORS", np.full(8, factor, np.uint64))
    rng, memo, path = random.Random(2), KeyMemo(), tmp_path / "poll.csv"
    monkeypatch.setattr(lexicon, "_MOST_PROBES", 400 if factor else 32)
    for minute in range(5):
        path.write_text(shuffled_poll(rng, "long", minute, "\n"))
        assert contents(path, memo) == contents(path, KeyMemo())
    assert any(looked_up) == bool(factor)


def test_a_name_that_a_piece_lacks_is_not_among_its_names(tmp_path, monkeypatch, looked_up):
    monkeypatch.setattr(tabular, "MAX_CELLS", 300)
    rng, memo, path = random.Random(3), KeyMemo(), tmp_path / "poll.csv"
    for minute in range(10):
        path.write_text(shuffled_poll(rng, "long", minute, "\n").replace(",\n", ",1\n"))
        for chunk in RawFile(path, Source(), "UTC", memo):
            assert set(chunk.resource.tolist()) == set(range(len(chunk.resources)))
    assert looked_up[-1]


def test_looked_up_polls_in_one_order_share_their_keys(tmp_path, looked_up):
    """Times of several widths fit no stencil."""
    memo, path, chunks = KeyMemo(), tmp_path / "poll.csv", []
    for minute in range(10, 14):
        rows = (f"2026-03-02T10:{minute}:00.{n}Z,r{n},m,1\n" for n in range(600))
        path.write_text("timestamp,resource,metric,value\n" + "".join(rows))
        chunks += RawFile(path, Source(), "UTC", memo)
    assert looked_up[-1]
    assert chunks[-1].resource is chunks[-2].resource


def test_polls_whose_keys_come_in_runs_are_parsed(tmp_path, looked_up):
    memo, path = KeyMemo(), tmp_path / "poll.csv"
    for first in range(3):
        rows = (f"2026-03-02T10:00:00Z,r{n // 5},m{n % 5},1\n" for n in range(first, 600))
        path.write_text("timestamp,resource,metric,value\n" + "".join(rows))
        assert len(contents(path, memo)[0]) == 600 - first
    assert looked_up == [None] * 3


@pytest.mark.parametrize(
    "times",
    [("2026-03-02T10Z", "2026-03-02T11:00Z"), ("03/04/2026 10:00", "05/06/2026 10:00")],
    ids=["two spellings", "dates in doubt"],
)
def test_the_order_of_earlier_times_changes_nothing(tmp_path, looked_up, times):
    memo, path = KeyMemo(), tmp_path / "poll.csv"
    for first in (0, 0, 1):
        rows = (f"r{n},{times[(n + first) % 2]},1\n" for n in range(400))
        path.write_text("resource,timestamp,value\n" + "".join(rows))
        assert contents(path, memo) == contents(path, KeyMemo())
    assert any(looked_up)


def test_an_earlier_wide_cell_costs_later_files_no_memory(tmp_path):
    memo, path = KeyMemo(), tmp_path / "poll.csv"
    for widths in ([20_000] * 60, [40] * 16_000 + [20_000]):
        rows = (f"{'x' * w},r{n},2026-03-02T10:00:00Z,1\n" for n, w in enumerate(widths))
        path.write_text("note,resource,timestamp,value\n" + "".join(rows))
        tracemalloc.start()
        count = sum(map(len, RawFile(path, Source(), "UTC", memo)))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert count == len(widths)
        assert peak < 30 << 20
