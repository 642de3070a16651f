"""The check of a rule's `pattern`."""

import pytest

from channel.plan.values import BadValueError, pattern


def test_named_groups_pass():
    assert pattern(r"(?P<time>\S+) (?:x|y)=(?P<v>\d+)") == r"(?P<time>\S+) (?:x|y)=(?P<v>\d+)"


@pytest.mark.parametrize("text", ["(", r"(\d+)", r"\d+", r"(?P<a>.)(?=x)", "(?P<a>.)(?P<a>.)"])
def test_anything_else_is_refused(text):
    with pytest.raises(BadValueError):
        pattern(text)
