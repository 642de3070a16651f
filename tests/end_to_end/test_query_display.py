"""How `channel query` spells values in a table."""

import pytest
from support.harness import Home


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        ("timestamptz '2025-03-02 10:25:00Z' - timestamptz '2025-03-02 10:00:00Z'", "00:25:00"),
        ("timestamptz '2025-03-02 10:00:00Z'", "2025-03-02 10:00:00+00:00"),
        ("timestamptz 'infinity'", "infinity"),
        ("date '20000-01-01'", "20000-01-01"),
        ("[date '2025-03-02']", "[2025-03-02]"),
        ("{'a': 1.25}", "{'a': 1.25}"),
    ],
)
def test_a_table_spells_values_as_sql_does(home: Home, value: str, shown: str) -> None:
    assert home.channel("query", f"select {value} as v").stdout.splitlines()[-1] == shown
