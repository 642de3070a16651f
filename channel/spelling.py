"""One spelling for a name that looks the same, so that polls and the inventory agree on it."""

import unicodedata

import pyarrow as pa
import pyarrow.compute as pc

_MARKS = r"\pM|[\x{1100}-\x{11ff}]"  # accents, and the parts of Korean syllables


def plain_spaces(cells: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(cells, r"[\p{Zs}\x00]", " ")


def composed(names: pa.Array) -> pa.Array:
    """Those that have marks, in NFC. It changes some other letters too, which in the rest must not
    hang on a neighbour's accent."""
    has_marks = pc.match_substring_regex(names, _MARKS)
    if not has_marks.true_count:
        return names
    joined = [unicodedata.normalize("NFC", name) for name in names.filter(has_marks).to_pylist()]
    return pc.replace_with_mask(names, has_marks, pa.array(joined, pa.string()))
