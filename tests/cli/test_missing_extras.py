"""A missing extra is named, with both ways to install it."""

import sys

import pytest
from support.harness import long_csv, polls


@pytest.mark.parametrize(
    ("extra", "module", "command"),
    [
        ("cluster", "distributed", "run --scheduler tcp://127.0.0.1:1"),
        ("odbc", "pyodbc", "transform --odbc DSN=x --sql select --out a.csv"),
        ("remote", "channel.transport.sftp", "export --out a.csv --upload sftp://127.0.0.1:1/a"),
        ("serve", "channel.dashboard.server", "serve --port 0"),
    ],
)
def test_both_ways_to_install_are_given(home, monkeypatch, extra, module, command):
    home.load(long_csv(*polls(1)))
    monkeypatch.chdir(home.path)
    monkeypatch.setitem(sys.modules, module, None)
    said = home.channel(*command.split(), status=(1, 2)).stderr

    assert f"needs the `{extra}` extra" in said
    assert f"`make extras` for .venv, or `pip install '.[{extra}]'`" in said
