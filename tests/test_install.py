"""The package works when it is installed away from the checkout."""

import os
import shutil
import subprocess
import sys
import tomllib
from urllib.parse import urlsplit

import pytest
from support.harness import REPOSITORY
from uv import find_uv_bin


def run(*command, cwd):
    """A command's output, with nothing in its environment that points at the checkout."""
    leaks = ("CHANNEL_", "GIT_", "PYTHONPATH", "VIRTUAL_ENV")
    env = {name: value for name, value in os.environ.items() if not name.startswith(leaks)}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return done.stdout


def wheel(source):
    run(find_uv_bin(), "build", "--python", sys.executable, "--out-dir", "../dist", cwd=source)
    [built] = source.parent.glob("dist/*.whl")
    return built.as_uri()


def git_url(source):
    author = "-c", "user.name=Test", "-c", "user.email=test@example.com"
    run("git", "init", cwd=source)
    run("git", "add", ".", cwd=source)
    run("git", *author, "commit", "--no-gpg-sign", "--message", "Test", cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("address_of", [wheel, git_url])
def test_an_installed_copy_runs_the_demo(address_of, tmp_path):
    source = tmp_path / "source"
    shutil.copytree(
        REPOSITORY / "channel", source / "channel", ignore=shutil.ignore_patterns("__pycache__")
    )
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(REPOSITORY / name, source)
    uv, programs = find_uv_bin(), tmp_path / "venv/bin"
    # The locked versions, so that a new release of a dependency cannot change the outcome.
    export = uv, "export", "--frozen", "--all-extras", "--no-emit-project"
    run(*export, "-o", tmp_path / "pins.txt", cwd=REPOSITORY)
    run(uv, "venv", "--python", sys.executable, "venv", cwd=tmp_path)
    install = uv, "pip", "install", "--python", programs / "python", "--constraints", "pins.txt"
    run(*install, f"channel[all] @ {address_of(source)}", cwd=tmp_path)
    shutil.rmtree(source)

    assert "fra-core-2/et-0/0/0" in run(programs / "channel", "demo", cwd=tmp_path)
    run(programs / "python", "-m", "channel", "init", "home", cwd=tmp_path)
    written = (tmp_path / "home/conf/channel.toml").read_bytes()
    assert written == (REPOSITORY / "channel/plan/channel.toml").read_bytes()


def test_the_lock_file_names_only_the_public_index():
    packages = tomllib.loads((REPOSITORY / "uv.lock").read_text(encoding="utf-8"))["package"]
    sources = {address for package in packages for address in package["source"].values()}
    files = [file for p in packages for file in [*p.get("wheels", []), p.get("sdist")] if file]

    assert sources == {".", "https://pypi.org/simple"}
    assert {urlsplit(file["url"]).netloc for file in files} == {"files.pythonhosted.org"}
