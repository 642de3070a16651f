"""The worked examples in cases.toml."""

import json
import tomllib
from pathlib import Path

import pytest

CASES = tomllib.loads(Path(__file__).with_name("cases.toml").read_text(encoding="utf-8"))["case"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(home, case):
    if "conf" in case:
        home.configure(case["conf"])
    *earlier, last = case["runs"]
    for text in earlier:
        home.load(text)
    home.load(last, status=case.get("status", 0))

    answer = home.channel("query", case["query"], "--format", "json").stdout
    # Pairs, since two of a query's columns may have the same name.
    rows = json.loads(answer, object_pairs_hook=lambda pairs: [value for _, value in pairs])
    assert rows == case["rows"]
