"""One run of a report set: make it, and take it where it goes."""

import secrets
from collections.abc import Container
from dataclasses import dataclass, field
from pathlib import Path

from channel.durable import whole
from channel.errors import ChannelError
from channel.plan.model import Plan
from channel.plan.reports import ReportSet
from channel.reporting.reader import Channel
from channel.schedules import email
from channel.schedules.edition import Edition, edition_of
from channel.schedules.files import files_of

_FOLDER = "folder"


@dataclass
class Outcome:
    reached: list[str] = field(default_factory=list)  # destinations that need no other try
    places: list[str] = field(default_factory=list)  # paths and addresses that have the report
    errors: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)  # why sections are empty
    is_final: bool = True

    def fail(self, what: str, error: Exception) -> None:
        plain = isinstance(error, ChannelError | OSError)
        self.errors.append(what + (str(error) if plain else f"{type(error).__name__}: {error}"))
        self.is_final = False


def deliver(
    channel: Channel,
    plan: Plan,
    report: ReportSet,
    due: int,
    reached: Container[str] = (),
    note: str | None = None,
) -> Outcome:
    """Leaves out the destinations already `reached`. One that fails does not stop another."""
    outcome = Outcome()
    try:
        edition = edition_of(channel, report, plan.timezone, due, note)
        files = files_of(edition)
    except Exception as error:
        outcome.fail("", error)
        return outcome
    outcome.remarks = [
        f'Section {number} ({part.title}) of "{report.name}" is empty. {part.why_empty}'
        for number, part in enumerate(edition.parts, 1)
        if part.why_empty
    ]
    if report.folder and _FOLDER not in reached:
        try:
            folder = channel.home.root / report.folder
            outcome.places += [str(_write(folder / name, data)) for name, data in files.items()]
            outcome.reached.append(_FOLDER)
        except OSError as error:
            outcome.fail("The folder cannot be written to: ", error)
    if addresses := [address for address in dict.fromkeys(report.email) if address not in reached]:
        _send(email.Server.of(plan, channel.home), edition, files, addresses, outcome)
    return outcome


def _send(
    server: email.Server,
    edition: Edition,
    files: dict[str, bytes],
    addresses: list[str],
    outcome: Outcome,
) -> None:
    try:
        refusals = server.send(email.message(edition, files, server.sender), addresses)
    except Exception as error:
        outcome.fail(f"Mail through {server.host}:{server.port} failed: ", error)
        return
    for address in addresses:
        if address not in refusals:
            outcome.places.append(address)
            outcome.reached.append(address)
            continue
        code, reply = refusals[address]
        outcome.errors.append(f"{address} was refused: {code} {reply.decode(errors='replace')}")
        # When all are refused, the fault is more likely the server's settings than the address.
        if code >= 500 and len(refusals) < len(set(edition.report.email)):
            outcome.reached.append(address)
        else:
            outcome.is_final = False


def _write(path: Path, content: bytes) -> Path:
    """The file appears whole. Its folder may be outside the home, where no commit reaches."""
    with whole(path, f".{secrets.token_hex(8)}.tmp") as file:
        file.write(content)
    return path
