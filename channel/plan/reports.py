"""`[[report]]` entries, which are report sets on a schedule, and the `[smtp]` table."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from channel.plan.durations import duration
from channel.plan.model import SAFE_NAME, Plan
from channel.plan.report_sections import Section, sections
from channel.plan.rules import Rules, Settings
from channel.plan.values import BadValueError, one_of, several, shown, text, variable, whole

CALENDAR_PERIODS = ("hour", "day", "week", "month")

_ADDRESS = re.compile(r"[\w!#$%&'*+/=?^`{|}~-]+(\.[\w!#$%&'*+/=?^`{|}~-]+)*@[\w-]+(\.[\w-]+)*")


@dataclass(frozen=True)
class ReportSet:
    name: str
    schedule: str
    title: str | None = None
    period: str = "day"  # the last whole one of `CALENDAR_PERIODS`, or a duration
    format: str = "html"
    folder: str | None = None
    email: tuple[str, ...] = ()
    sections: tuple[Section, ...] = ()

    def __post_init__(self) -> None:
        stored: tuple[Any, ...] = self.sections  # a stored plan has them as JSON objects
        typed = tuple(Section(**one) if isinstance(one, dict) else one for one in stored)
        object.__setattr__(self, "sections", typed)


def _name(value: object) -> str:
    if not isinstance(value, str) or not re.fullmatch(SAFE_NAME, value):
        raise BadValueError(
            'expected up to 64 letters, digits, "-" and "_", such as "daily", since it names '
            "files. Any other text can go in `title`."
        )
    return value


def _schedule(value: object) -> str:
    from cronsim import CronSim, CronSimError

    fields = text(value).split()
    try:
        if len(fields) != 5:
            raise CronSimError("It does not have five fields")
        next(CronSim(" ".join(fields), datetime(2000, 1, 1, tzinfo=UTC)))
    except (CronSimError, StopIteration) as error:
        raise BadValueError(
            'expected cron\'s minute, hour, day, month and weekday, such as "0 6 * * mon", '
            f"found {shown(value)}. {str(error) or 'It never comes'}."
        ) from None
    return " ".join(fields)


def _period(value: object) -> str:
    if value not in CALENDAR_PERIODS:
        try:
            if not duration(text(value)):
                raise BadValueError
        except BadValueError:
            raise BadValueError(
                'expected "hour", "day", "week" or "month" for the last whole one, or a duration '
                f'such as "12h", found {shown(value)}.'
            ) from None
    return str(value)


def _folder(value: object) -> str:
    path = text(value)
    if "://" in path or "\0" in path:
        raise BadValueError(f'expected a local folder, such as "reports", found {shown(path)}.')
    return path


def _address(value: object) -> str:
    if not isinstance(value, str) or not value.isascii() or not _ADDRESS.fullmatch(value):
        raise BadValueError(
            f'expected one plain address, such as "noc@example.net", found {shown(value)}.'
        )
    return value


def _host(value: object) -> str:
    if not isinstance(value, str) or not re.fullmatch(
        r"[\w.-]+|[\da-fA-F]*(:[\da-fA-F]*){2,}", value
    ):
        raise BadValueError('expected a host, such as "mail.example.net". The port goes in `port`.')
    return value


def _check(report: ReportSet) -> None:
    if not report.sections:
        raise BadValueError(
            'it has no sections. Add a [[report.section]] with kind = "violations".'
        )
    if not report.folder and not report.email:
        raise BadValueError(
            'it goes nowhere. Add folder = "reports", or email = "noc@example.net".'
        )


def check_smtp(plan: Plan) -> None:
    smtp = dict(plan.smtp)
    if smtp or any(report.email for report in plan.reports):
        for key, example in (("host", "mail.example.net"), ("from", "channel@example.net")):
            if key not in smtp:
                raise BadValueError(f'email needs `{key}`. Add a line such as {key} = "{example}".')
    if ("user" in smtp) != ("password_env" in smtp):
        raise BadValueError("`user` and `password_env` go together. Set both, or neither.")
    if "user" in smtp and smtp.get("security") == "none":
        raise BadValueError('with security = "none" the password would travel in the clear.')


SMTP = Settings(
    {
        "host": _host,
        "port": whole(1, 65535),
        "security": one_of("starttls", "tls", "none"),
        "from": _address,
        "user": text,
        "password_env": variable("SMTP_PASSWORD"),
        "ca_file": text,
    },
    gathered="smtp",
    refused={
        "password": "plans are stored, so they hold no password. Put it in an environment "
        'variable, and name that: password_env = "SMTP_PASSWORD".'
    },
)

REPORT_SETS = Rules(
    "reports",
    ReportSet,
    {
        "name": _name,
        "schedule": _schedule,
        "title": text,
        "period": _period,
        "format": one_of("html", "csv"),
        "folder": _folder,
        "email": several(_address),
        "section": sections,
    },
    named_by=("name",),
    required={"name": "daily", "schedule": "0 6 * * *"},
    check=_check,
    renamed=(("section", "sections"),),
)
