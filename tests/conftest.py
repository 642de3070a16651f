"""Fixtures for every test. pytest puts this folder on the import path, and `support` with it."""

import pytest
from support.harness import Home


@pytest.fixture
def home(tmp_path):
    """An empty home."""
    return Home(tmp_path / "home")
