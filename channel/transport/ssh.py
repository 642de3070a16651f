"""Signing in to a host whose key is already known."""

import logging
import os
import socket
import threading
from contextlib import suppress
from pathlib import Path

import paramiko
from paramiko.hostkeys import HostKeyEntry, InvalidHostKey

from channel.plan.locations import Location
from channel.transport import folder
from channel.transport.folder import TransportError

# Failures are reported as errors, not as the library's tracebacks on standard error.
logging.getLogger("paramiko").addHandler(logging.NullHandler())


class _Refuse(paramiko.MissingHostKeyPolicy):
    def missing_host_key(
        self, client: paramiko.SSHClient, hostname: str, key: paramiko.PKey
    ) -> None:
        raise TransportError(
            f"The host key of {hostname} ({key.fingerprint}) is not in {_known_hosts()[0]}. "
            "Check it with the host's administrator, then add it there."
        )


def connect(place: Location) -> tuple[paramiko.SSHClient, paramiko.SFTPClient]:
    client, key, timeout = paramiko.SSHClient(), _own_key(), folder.TIMEOUT
    _trust_known_hosts(client)
    client.set_missing_host_key_policy(_Refuse())
    link = socket.create_connection((place.host, place.port or 22), timeout)
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if hasattr(socket, "TCP_USER_TIMEOUT"):
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, int(timeout * 1000))
    gave_up = threading.Event()

    def hang_up() -> None:
        gave_up.set()
        with suppress(OSError):
            link.shutdown(socket.SHUT_RDWR)

    # Some steps of the handshake have no time limit of their own.
    limit = threading.Timer(timeout, hang_up)
    limit.start()
    try:
        client.connect(
            place.host,
            place.port or 22,
            place.user,
            pkey=key,
            sock=link,
            allow_agent=key is None,
            look_for_keys=key is None,
        )
        sftp = client.open_sftp()
        sftp.sock.settimeout(timeout)
    except BaseException as error:
        transport = client.get_transport()
        alive = transport is not None and transport.is_active() and not gave_up.is_set()
        signed_in = transport is not None and transport.is_authenticated()
        client.close()
        link.close()
        if isinstance(error, paramiko.BadHostKeyException):
            raise TransportError(
                f"The host key of {place.host} has changed, to {error.key.fingerprint}. "
                f"If its administrator confirms that, replace its line in {_known_hosts()[0]}."
            ) from None
        if isinstance(error, paramiko.SSHException) and alive and not signed_in:
            raise TransportError(
                f"{place.host} did not let {place.user or 'this user'} sign in. "
                "Set CHANNEL_SSH_KEY to a private key that it accepts."
            ) from None
        raise
    finally:
        limit.cancel()
    return client, sftp


def _own_key() -> paramiko.PKey | None:
    if not (path := os.environ.get("CHANNEL_SSH_KEY")):
        return None
    try:
        return paramiko.PKey.from_path(path)
    except Exception:
        # The variable is not quoted: it may have been set to the key itself.
        raise TransportError(
            "CHANNEL_SSH_KEY must be the path of a readable private key with no passphrase."
        ) from None


def _known_hosts() -> list[Path]:
    if path := os.environ.get("CHANNEL_KNOWN_HOSTS"):
        return [Path(path).expanduser()]
    return [Path("~/.ssh/known_hosts").expanduser(), Path("/etc/ssh/ssh_known_hosts")]


def _trust_known_hosts(client: paramiko.SSHClient) -> None:
    lines = []
    for path in _known_hosts():
        with suppress(FileNotFoundError):
            lines += [line.split() for line in path.read_text(errors="replace").splitlines()]
    revoked = {line[3] for line in lines if len(line) > 3 and line[0] == "@revoked"}
    for line in lines:
        if len(line) < 3 or line[0].startswith(("#", "@")) or line[2] in revoked:
            continue
        with suppress(InvalidHostKey, paramiko.SSHException, ValueError):
            if entry := HostKeyEntry.from_line(" ".join(line)):
                for name in entry.hostnames:
                    client.get_host_keys().add(name, entry.key.get_name(), entry.key)
