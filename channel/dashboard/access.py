"""Who may ask: the names that the server answers to, and its token."""

import hashlib
import hmac
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path

from channel.errors import ConfigError

_TOKEN = re.compile(r"[!-~]{16,512}")
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9._-]+))(?::[0-9]{1,5})?")


@dataclass(frozen=True)
class Access:
    token: str | None = field(default=None, repr=False)
    names: frozenset[str] = frozenset({"localhost"})

    @classmethod
    def for_address(cls, host: str, token: str | None, names: Iterable[str] = ()) -> "Access":
        address = _address(host)
        if token is None and not (address.is_loopback if address else host == "localhost"):
            raise ConfigError(
                f"Other machines could reach {host!r}, so it needs a token. "
                "Set CHANNEL_TOKEN or give --token-file."
            )
        known = {"localhost", host.lower()}
        for name in names:
            if (bare := _name_in(name)) is None:
                raise ConfigError(f"--allow-host takes a name like noc.example.net, not {name!r}.")
            known.add(bare)
        return cls(token, frozenset(known))

    def answers_to(self, header: str) -> bool:
        """A web page can point a name of its own at this server, but not an address."""
        if (name := _name_in(header)) is None:
            return False
        if name in self.names:
            return True
        address = _address(name)
        return address is not None and (address.is_loopback or self.token is not None)

    def accepts(self, given: str) -> bool:
        """Takes the same time however much of the token is right."""
        return self.token is not None and hmac.compare_digest(_digest(given), _digest(self.token))

    def signing_key(self) -> bytes:
        """Sessions outlive a restart, and end when the token changes."""
        return hmac.digest((self.token or "").encode(), b"channel dashboard session", "sha256")


def read_token(file: Path | None) -> str | None:
    text = file.read_text("utf-8-sig", "replace") if file else os.getenv("CHANNEL_TOKEN")
    if text is None:
        return None
    if not _TOKEN.fullmatch(token := text.strip()):
        raise ConfigError(
            f"The token in {file or 'CHANNEL_TOKEN'} must be 16 to 512 ASCII characters with no "
            "spaces. `openssl rand -hex 24` makes one."
        )
    return token


def _name_in(header: str) -> str | None:
    match = _HOST.fullmatch(header.lower())
    return (match[1] or match[2]).removesuffix(".") if match else None


def _address(name: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(name)
    except ValueError:
        return None


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="replace")).digest()
