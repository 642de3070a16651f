"""Every command and option has help, and the docs mention every command and table."""

import click
import pytest
from support.compare import KEYS
from support.harness import REPOSITORY

from channel.cli import cli

CONTEXT = click.Context(cli)
COMMANDS = cli.list_commands(CONTEXT)


@pytest.fixture(scope="module")
def docs():
    pages = [REPOSITORY / "README.md", *REPOSITORY.glob("docs/**/*.md")]
    return "\n".join(page.read_text(encoding="utf-8") for page in pages)


def test_the_overview_lists_the_commands(home):
    lines = home.process("--help").stdout.splitlines()
    listed = {line.split()[0] for line in lines if len(line.split()) > 1}

    assert {"init", "run", "query", "status", "inspect", "demo"} <= set(COMMANDS) <= listed
    assert [line for line in lines[1:] if line.endswith("...")] == []


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_and_its_options_have_help(home, name):
    command = cli.get_command(CONTEXT, name)

    assert command.help
    assert command.help.split()[0] in home.channel(name, "--help").stdout
    assert [p.name for p in command.params if isinstance(p, click.Option) and not p.help] == []


@pytest.mark.parametrize("name", COMMANDS)
def test_the_docs_mention_a_command(docs, name):
    assert f"channel {name}" in docs


@pytest.mark.parametrize("name", [*KEYS, "table_stats"])
def test_the_docs_mention_a_table(docs, name):
    assert f"`{name}`" in docs
