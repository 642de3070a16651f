"""`[[database]]` entries: the PostgreSQL databases that get a copy of the tables.

Plans are stored, so an entry holds no secret. No message here repeats a value that may be one.
"""

import re
from dataclasses import dataclass

from channel.plan.rules import Rules
from channel.plan.values import BadValueError, has_parameter, several, shown, variable

TABLES = (
    *(
        f"{owner}_{period}"
        for owner in ("resource", "group")
        for period in ("hourly", "daily", "weekly", "monthly")
    ),
    "violations",
    *(f"ewma_{tier}" for tier in ("day", "week", "month", "year")),
)

_URL = re.compile(r"postgres(?:ql)?://(?P<place>[^?\s\0]*)(?:\?(?P<query>[^\s\0]*))?")
_SECRET_PARAMETER = re.compile(r"password|secret|^scram_", re.IGNORECASE)


@dataclass(frozen=True)
class Database:
    """Exactly one of `url` and `url_env`, which names an environment variable, is set."""

    name: str
    url: str | None = None
    url_env: str | None = None
    schema: str = "channel"
    tables: tuple[str, ...] = ()  # none: all of them


def _name(value: object) -> str:
    if not isinstance(value, str) or not re.fullmatch(r"[A-Za-z0-9][\w-]{0,62}", value, re.ASCII):
        raise BadValueError('expected a name of letters, digits, "-" and "_", such as "grafana".')
    return value


def _url(value: object) -> str:
    match = _URL.fullmatch(value) if isinstance(value, str) else None
    if not match:
        raise BadValueError(
            'expected a URL with no spaces, such as "postgresql://channel@localhost/metrics".'
        )
    # A password may hold an unescaped "/" or "?", so everything before the last "@" is suspect.
    user = match[0].partition("://")[2].rpartition("@")[0]
    if ":" in user or has_parameter(match["query"] or "", _SECRET_PARAMETER):
        raise BadValueError(
            "the URL seems to hold a password, and plans are stored. Put the password in "
            "~/.pgpass, or the URL in an environment variable that `url_env` names."
        )
    return match[0]


def _schema(value: object) -> str:
    if not isinstance(value, str) or not re.fullmatch(r"(?!pg_)[a-z_][a-z0-9_]{0,62}", value):
        raise BadValueError(
            'expected up to 63 small letters, digits and "_", such as "channel", that begin with '
            'neither a digit nor "pg_".'
        )
    return value


def _table(value: object) -> str:
    if not isinstance(value, str) or value not in TABLES:
        raise BadValueError(f"{shown(value)} cannot be loaded. Choose from {', '.join(TABLES)}.")
    return value


def _check(database: Database) -> None:
    if database.url and database.url_env:
        raise BadValueError("`url` and `url_env` are both set. Keep one.")
    if not database.url and not database.url_env:
        raise BadValueError(
            'the address is missing. Add url = "postgresql://channel@localhost/metrics", or name '
            "a variable that holds it with `url_env`."
        )


DATABASES = Rules(
    "databases",
    Database,
    {
        "name": _name,
        "url": _url,
        "url_env": variable("DATABASE_URL"),
        "schema": _schema,
        "tables": several(_table),
    },
    named_by=("name",),
    required={"name": "grafana"},
    check=_check,
)
