"""Every kind of folder keeps the same promises, over a sound link and a broken one."""

import random
import subprocess
import sys
import time

import asyncssh
import pytest
from support.servers import s3_server, sftp_server  # noqa: F401

from channel.transport import MissingError, TransportError, check_location, open_folder

BIG = random.Random(1).randbytes(1_500_000)


def opened(request, tmp_path, kind):
    if kind == "local":
        return open_folder("far", tmp_path), None
    server = request.getfixturevalue(f"{kind}_server")
    return open_folder(server.url(tmp_path / "far" if kind == "sftp" else "far"), tmp_path), server


@pytest.fixture(params=["local", "sftp", "s3"])
def folder(request, tmp_path):
    with opened(request, tmp_path, request.param)[0] as folder:
        yield folder


@pytest.fixture(params=["sftp", "s3"])
def remote(request, tmp_path):
    folder, server = opened(request, tmp_path, request.param)
    with folder:
        yield folder, server.proxy


def test_files_are_written_listed_moved_and_removed(folder, tmp_path):
    assert (folder.list("do"), folder.read("do/a"), folder.exists("do/a")) == ([], None, False)
    folder.write("do/a", b"old")
    folder.write("do/a", b"newer")
    folder.write("do/deep/é [1]*.csv", b"")
    assert [entry[:2] for entry in folder.list("do")] == [("a", 5)]
    assert [entry.name for entry in folder.list("do", recursive=True)] == ["a", "deep/é [1]*.csv"]
    assert folder.list("do")[0].modified_ns == folder.stat("do/a").modified_ns
    assert folder.stat("do/a").modified_ns / 1e9 == pytest.approx(time.time(), abs=300)
    for _ in range(2):
        folder.move("do/a", "done/x/a")
    folder.move("do/deep/é [1]*.csv", "done/x/a", replace=False)
    assert (folder.read("do/a"), folder.read("done/x/a")) == (None, b"newer")
    assert folder.read("do/deep/é [1]*.csv") == b""
    for _ in range(2):
        folder.remove("done/x/a")
    assert folder.list("done", recursive=True) == []
    with pytest.raises(MissingError):
        folder.download("done/x/a", tmp_path / "copy")
    with pytest.raises(MissingError):
        folder.move("do/a", "do/b")
    with pytest.raises(TransportError, match="not a name inside"):
        folder.read("../other")
    assert not (tmp_path / "copy").exists()


def test_a_transfer_that_is_cut_is_made_again(remote, tmp_path):
    folder, proxy = remote
    (tmp_path / "big").write_bytes(BIG)
    proxy.cut_after(400_000)
    folder.upload(tmp_path / "big", "do/big")
    proxy.cut_after(400_000)
    folder.download("do/big", tmp_path / "copy")
    assert proxy.cuts == 2
    assert (tmp_path / "copy").read_bytes() == BIG
    assert [entry[:2] for entry in folder.list("do")] == [("big", len(BIG))]


def test_a_transfer_that_never_finishes_leaves_nothing_to_see(remote, tmp_path):
    folder, proxy = remote
    folder.write("do/big", BIG)
    proxy.cut_after(200_000, times=100)
    with pytest.raises(TransportError, match="Cannot reach"):
        folder.write("do/big", BIG[::-1])
    with pytest.raises(TransportError, match="Cannot reach"):
        folder.download("do/big", tmp_path / "in" / "copy")
    proxy.mend()
    assert list((tmp_path / "in").iterdir()) == []
    assert [entry.name for entry in folder.list("do")] == ["big"]
    assert folder.read("do/big") == BIG


@pytest.mark.parametrize("fault", ["down", "stalled"])
def test_a_dead_host_is_a_prompt_error_and_never_an_empty_folder(remote, fault, monkeypatch):
    folder, proxy = remote
    folder.write("a", b"1")
    with monkeypatch.context() as patch:
        patch.setattr("channel.transport.folder.TIMEOUT", 0.3)
        folder.__exit__()
        setattr(proxy, fault, True)
        began = time.monotonic()
        for act in (folder.list, folder.read, folder.exists):
            with pytest.raises(TransportError, match="Cannot reach"):
                act("a")
        assert time.monotonic() - began < 60
    proxy.mend()
    assert folder.read("a") == b"1"


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("unknown", "is not in .*known_hosts"),
        ("revoked", "is not in .*known_hosts"),
        ("changed", "has changed"),
        ("stranger", "did not let poller sign in"),
    ],
)
def test_keys_are_checked(request, tmp_path, fault, message):
    folder, server = opened(request, tmp_path, "sftp")
    other, line = asyncssh.generate_private_key("ssh-ed25519"), server.known_hosts.read_text()
    known = {
        "unknown": "",
        "revoked": f"{line}@revoked {line}",
        "changed": f"{line.split()[0]} {other.export_public_key().decode()}",
        "stranger": line,
    }[fault]
    server.known_hosts.write_text(known)
    if fault == "stranger":
        other.write_private_key(server.key)
    with folder, pytest.raises(TransportError, match=message):
        folder.write("a", b"1")
    assert not (tmp_path / "far").exists()
    assert server.known_hosts.read_text() == known


def test_a_missing_bucket_is_not_an_empty_folder(request, tmp_path):
    request.getfixturevalue("s3_server")
    with pytest.raises(TransportError, match="NoSuchBucket"):
        open_folder("s3://absent/far", tmp_path).list("do")


@pytest.mark.parametrize(
    "text",
    ["data/a:b", "/data", "sftp://u@h:22/a@b", "sftp://h:22/a@b", "sftp://[::1]/a", "s3://b"],
)
def test_sound_locations(text):
    assert check_location(text) == text


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        ("sftp://u:hush@h/a", "CHANNEL_SSH_KEY"),
        ("sftp://u:hush/hush@h/a", "CHANNEL_SSH_KEY"),
        ("s3://key:hush@b/a", "AWS_SECRET_ACCESS_KEY"),
        ("s3://b/a?secret=hush", "AWS_SECRET_ACCESS_KEY"),
        ("ftp://u:hush@h/a", "not supported"),
        ("sftp://h:hush/a", "user@host:port"),
        ("s3:/b", "s3://bucket"),
        ("", "folder's path"),
    ],
)
def test_unsound_locations_get_a_fix_and_are_not_quoted(text, fix):
    with pytest.raises(ValueError, match=fix) as caught:
        check_location(text)
    assert "hush" not in str(caught.value)


def test_without_the_extra_local_folders_work_and_remote_ones_name_it():
    script = (
        "import sys, pathlib; sys.modules.update(paramiko=None, s3fs=None, fsspec=None)\n"
        "from channel.transport import open_folder\n"
        "open_folder('a', pathlib.Path()); open_folder('sftp://127.0.0.1/a', pathlib.Path())"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "sftp://127.0.0.1/a needs the `remote` extra" in result.stderr
