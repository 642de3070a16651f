"""Plain text is cut into the same cells as the `csv` module finds, and other text is declined."""

import csv
import io
import random

import pytest

from channel.formats import plain

CELLS = ["", "7", "12.5", "a b", "é", "r1/Gi0/1"]
DAMAGE = [",", ";", "\t", "\r", "\n", "\r\n", "\0", ""]


def rows_of(text, separator, width):
    columns = plain.columns(plain.ended(memoryview(text.encode())), separator, width)
    return columns and [list(row) for row in zip(*(c.to_pylist() for c in columns), strict=True)]


@pytest.mark.parametrize("block", [5, 1000])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("separator", ",;\t")
def test_cells_are_those_of_the_csv_module(separator, ending, block, monkeypatch):
    monkeypatch.setattr(plain, "CACHED", block)
    rng = random.Random(separator + ending)
    for _ in range(500):
        width = rng.randint(2, 4)
        rows = [rng.choices(CELLS, k=width) for _ in range(rng.randint(1, 5))]
        text = "".join(separator.join(row) + ending for row in rows)
        assert rows_of(text, separator, width) == rows

        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(text) + 1)
            text = text[:at] + rng.choice(DAMAGE) + text[at + rng.randrange(2) :]
        if found := rows_of(text, separator, width):
            assert found == list(csv.reader(io.StringIO(text, newline=""), delimiter=separator))
