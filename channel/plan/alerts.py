"""`[[alert]]` entries: who is told about violations.

Plans are stored, so an entry holds no secret, only the names of environment variables. No
message here repeats a value that may be one.
"""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from channel.plan.rules import Rules
from channel.plan.values import BadValueError, has_parameter, several, text, variable

_ADDRESS_KEYS = ("webhook", "webhook_env", "alertmanager", "alertmanager_env")
_SECRET_PARAMETER = re.compile(r"token|secret|passw|auth|key$|^sig(nature)?$", re.IGNORECASE)
_variable = variable("ALERT_TOKEN")


@dataclass(frozen=True)
class Receiver:
    """Exactly one of the four addresses is set. `*_env` names an environment variable."""

    name: str
    webhook: str | None = None
    webhook_env: str | None = None
    alertmanager: str | None = None
    alertmanager_env: str | None = None
    token_env: str | None = None
    severities: tuple[str, ...] = ()  # none: all of them

    @property
    def is_alertmanager(self) -> bool:
        return bool(self.alertmanager or self.alertmanager_env)


def http_url(value: object) -> str:
    """An http or https URL with no user name or password in it."""
    wrong = BadValueError(
        'expected an http or https URL in ASCII, such as "http://localhost:9093", with no spaces.'
    )
    if not isinstance(value, str) or not re.fullmatch(r"[!-~]+", value):
        raise wrong
    try:
        parts = urlsplit(value)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise wrong
        parts.hostname.encode("idna")
    except ValueError:
        raise wrong from None
    if "@" in parts.netloc:
        raise BadValueError(
            "the URL holds a user name or password. Take it out, and name a variable that holds "
            'a bearer token, such as token_env = "ALERT_TOKEN".'
        )
    return value


def _stored_url(value: object) -> str:
    url = http_url(value)
    if has_parameter(urlsplit(url).query, _SECRET_PARAMETER):
        raise BadValueError(
            "the URL's query seems to hold a secret, and plans are stored. Put the URL in an "
            "environment variable, and name that with `webhook_env` or `alertmanager_env`."
        )
    return url


def _check(receiver: Receiver) -> None:
    given = [key for key in _ADDRESS_KEYS if getattr(receiver, key)]
    if not given:
        raise BadValueError(
            'the address is missing. Add webhook = "https://…" or alertmanager = "http://…:9093", '
            "or name a variable that holds it with `webhook_env` or `alertmanager_env`."
        )
    if len(given) > 1:
        raise BadValueError(f"`{given[0]}` and `{given[1]}` are both set. Give each an [[alert]].")


RECEIVERS = Rules(
    "receivers",
    Receiver,
    {
        "name": text,
        "webhook": _stored_url,
        "webhook_env": _variable,
        "alertmanager": _stored_url,
        "alertmanager_env": _variable,
        "token_env": _variable,
        "severities": several(text),
    },
    named_by=("name",),
    required={"name": "noc"},
    check=_check,
)
