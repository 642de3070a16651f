"""Values, their marks, and whole numbers beyond a float's digits."""

import random

import pytest
from reading import column, read

from channel.errors import RefusedFileError
from channel.formats import content


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["+1", ".5", "5.", "1e3", " 7 ", "\u22122", "45%"], [1, 0.5, 5, 1000, 7, -2, 45]),
        (["1,234", "2.5", "1,234,567.5", "12,34,567"], [1234, 2.5, 1234567.5, 1234567]),
        (["1.234", "2,5", "1.234.567,5", "1,5e3"], [1234, 2.5, 1234567.5, 1500]),
        (["1\u00a0234,5", "1'000"], [1234.5, 1000]),
        (["1,234", "0,125"], [1.234, 0.125]),
        (["1.234", "1.000.000"], [1234, 1000000]),
    ],
)
def test_spellings(tmp_path, cells, values):
    assert read(tmp_path, column(cells, separator=";")).values == values


def test_no_value_is_never_zero(tmp_path):
    cells = ["", " ", "NaN", "-nan(ind)", "+Inf", "-infinity", "NIL", "null", "N/A", "-"]
    result = read(tmp_path, column([*cells, "0"]))

    assert (result.values, result.empty, result.rejects) == ([0], len(cells), [])


@pytest.mark.parametrize("cell", ["0x10", "1_0", "1 2", "12 ms", "1.2.3", "1,5", "(3)", "#REF!"])
def test_other_text_is_set_aside(tmp_path, cell):
    result = read(tmp_path, column(["1.5", cell, "2.5"], "load", ";"))

    assert (result.values, [reject[0] for reject in result.rejects]) == ([1.5, 2.5], [3])


@pytest.mark.parametrize(("cell", "separator"), [("1.234", ";"), ("1,234", ";"), ('"1,234"', ",")])
def test_a_mark_that_may_be_either_needs_a_rule(tmp_path, cell, separator):
    text = column([cell, "7"], separator=separator)
    with pytest.raises(RefusedFileError, match=r'decimal = "\."'):
        read(tmp_path, text)

    assert {read(tmp_path, text, decimal=mark).values[0] for mark in ".,"} == {1.234, 1234}


def test_with_commas_between_cells_a_point_is_decimal(tmp_path):
    assert read(tmp_path, column(["1.234"])).values == [1.234]


def test_the_last_row_settles_the_mark_of_the_first(tmp_path, monkeypatch):
    monkeypatch.setattr(content, "BLOCK_BYTES", 100)

    assert read(tmp_path, column(["1.234"] * 50 + ["2,5"], separator=";")).values[0] == 1234
    with pytest.raises(RefusedFileError, match='decimal = ","'):
        read(tmp_path, column(["1.234"] * 50 + ['"2,5"']))


@pytest.mark.parametrize("seed", range(8))
def test_random_numbers_come_back_exactly(tmp_path, seed):
    rng = random.Random(seed)
    values = [2**64 - 1, 2**53 + 1, 2**53, 0.5]
    values += [rng.choice([rng.getrandbits(64), rng.uniform(-1e6, 1e6)]) for _ in range(200)]
    cells = [f"{value:,}" if seed & 1 else str(value) for value in values]
    if seed & 2:
        cells = [cell.translate(str.maketrans(".,", ",.")) for cell in cells]

    assert read(tmp_path, column(cells, separator=";")).values == values


def test_numbers_beyond_64_bits_stay_floats(tmp_path):
    cells = [str(2**64), f"{2**63 + 1}.0", "1e19", str(-(2**60))]

    assert read(tmp_path, column(cells)).values == [2.0**64, 2**63 + 1, 10**19, -(2.0**60)]
