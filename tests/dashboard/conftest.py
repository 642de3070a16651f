import pytest
from serving import TOKEN, fill, serving
from support.harness import Home


@pytest.fixture(scope="session")
def filled(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("dashboard"))
    fill(home)
    return home


@pytest.fixture(scope="module")
def server(filled):
    with serving(filled) as running:
        yield running


@pytest.fixture(scope="module")
def guarded(filled, tmp_path_factory):
    """A server with a token."""
    file = tmp_path_factory.mktemp("secret") / "token"
    file.write_text(f"{TOKEN}\n")
    with serving(filled, "--token-file", file, "--allow-host", "NOC.example") as running:
        yield running
