"""Where a canister or a site is: a local path, or an sftp:// or s3:// address."""

import re
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*)://")
_FORMS = {"sftp": "sftp://user@host:port/path", "s3": "s3://bucket/prefix"}
_CREDENTIALS = {
    "sftp": "use an SSH key, from an agent, ~/.ssh or CHANNEL_SSH_KEY",
    "s3": "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
}


class Location(NamedTuple):
    scheme: str  # empty for a local path
    path: str
    host: str = ""  # or the bucket
    port: int | None = None
    user: str | None = None


def check_location(text: str) -> str:
    """The text, if it is sound. The ValueError never quotes it, since it may hold a secret."""
    parse_location(text)
    return text


def parse_location(text: str) -> Location:
    if not text.strip() or re.search(r"[\x00-\x1f]", text):
        raise ValueError(f"write a folder's path, {' or '.join(_FORMS.values())}")
    if not (match := _SCHEME.match(text.lstrip())):
        if start := re.match(r"(sftp|s3):", text):
            raise ValueError(f"write it as {_FORMS[start[1]]}")
        return Location("", text)
    scheme, rest = match[1].lower(), text.lstrip()[match.end() :]
    if scheme not in _FORMS:
        raise ValueError(
            f"{scheme}:// is not supported: write a folder's path, {' or '.join(_FORMS.values())}"
        )
    # A password may hold a slash, so the search goes beyond what parses as the host.
    if re.match(r"[^/@:\[]*:(?!\d+/).*@", rest) or re.search(r"[?#]", rest):
        raise ValueError(f"an address takes no password or options: {_CREDENTIALS[scheme]}")
    try:
        url = urlsplit(f"//{rest}")
        port, host = url.port, url.hostname
    except ValueError:
        raise ValueError(f"write it as {_FORMS[scheme]}") from None
    if not host:
        raise ValueError(f"write it as {_FORMS[scheme]}")
    if url.password is not None:
        raise ValueError(f"an address takes no password: {_CREDENTIALS[scheme]}")
    if scheme == "sftp":
        user = unquote(url.username) if url.username else None
        return Location(scheme, unquote(url.path).rstrip("/") or url.path, host, port, user)
    if url.username is not None or port is not None:
        raise ValueError(f"write it as {_FORMS[scheme]}, and name any server in AWS_ENDPOINT_URL")
    return Location(scheme, url.path.strip("/"), url.netloc)
