"""What the tests share: a harness, a reference, and random scenarios to compare them on."""

import pytest

pytest.register_assert_rewrite("support.harness", "support.compare")
