"""A report as a message, and the server that takes it."""

import os
import smtplib
import socket
import ssl
from contextlib import closing, suppress
from dataclasses import dataclass
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate, make_msgid
from pathlib import Path
from typing import Any, Self

from channel.errors import ChannelError
from channel.plan.model import Plan
from channel.schedules.edition import Edition
from channel.schedules.page import page
from channel.spool.home import Home

_TIMEOUT = 30.0  # seconds, for each reply
_PORTS = {"starttls": 587, "tls": 465, "none": 25}


@dataclass(frozen=True)
class Server:
    host: str
    port: int
    security: str
    sender: str
    user: str | None
    password_env: str
    ca_file: Path | None

    @classmethod
    def of(cls, plan: Plan, home: Home) -> Self:
        smtp = {key: str(value) for key, value in plan.smtp}
        security = smtp.get("security", "starttls")
        return cls(
            smtp["host"],
            int(smtp.get("port", _PORTS[security])),
            security,
            smtp["from"],
            smtp.get("user"),
            smtp.get("password_env", ""),
            home.conf / smtp["ca_file"] if "ca_file" in smtp else None,
        )

    def send(self, mail: EmailMessage, addresses: list[str]) -> dict[str, tuple[int, bytes]]:
        """Gives the server's reply for each address that it refused."""
        password = os.getenv(self.password_env, "") if self.user else ""
        if self.user and not password:
            raise ChannelError(f"the variable {self.password_env} is not set.")
        if not password.isascii():  # smtplib's own error would quote it
            raise ChannelError(f"the password in {self.password_env} must be ASCII.")
        with closing(self._connect()) as client:
            if self.security == "starttls":
                client.starttls(context=self._trust())
            if self.user:
                client.login(self.user, password)
            try:
                refusals = client.send_message(mail, self.sender, addresses)
            except smtplib.SMTPRecipientsRefused as error:
                # A server that hangs up part of the way through has sent to no one.
                return {a: error.recipients.get(a, (421, b"not reached")) for a in addresses}
            with suppress(OSError):  # the message has been accepted
                client.quit()
            return refusals

    def _connect(self) -> smtplib.SMTP:
        name = socket.gethostname()  # smtplib would otherwise wait on a look-up of it
        if self.security == "tls":
            trust = self._trust()
            return smtplib.SMTP_SSL(self.host, self.port, name, timeout=_TIMEOUT, context=trust)
        return smtplib.SMTP(self.host, self.port, name, timeout=_TIMEOUT)

    def _trust(self) -> ssl.SSLContext:
        try:
            return ssl.create_default_context(cafile=self.ca_file)
        except OSError as error:
            raise ChannelError(f"the ca_file {self.ca_file} cannot be used: {error}") from None


def message(edition: Edition, files: dict[str, bytes], sender: str) -> EmailMessage:
    mail, domain = EmailMessage(SMTP.clone(cte_type="7bit")), sender.partition("@")[2]
    title = "".join(letter if letter.isprintable() else " " for letter in edition.title)
    # "=?" would begin an encoded word, which the reader's program decodes.
    mail["Subject"] = f"{title}: {edition.period}".replace("=?", "= ?")
    mail["From"], mail["To"] = sender, ", ".join(edition.report.email)
    mail["Date"], mail["Message-ID"] = formatdate(usegmt=True), make_msgid(domain=domain)
    mail["Auto-Submitted"] = "auto-generated"
    lines = title, f"{edition.period}, {edition.zone}", edition.note, "The report is attached."
    mail.set_content("\n".join(filter(None, lines)))
    if edition.report.format == "html":
        # Mail programs show images that are parts of the message, but seldom those in the page.
        ids = {part.image: make_msgid(domain=domain) for part in edition.parts if part.image}
        mail.add_alternative(page(edition, lambda image: f"cid:{ids[image][1:-1]}"), "html")
        *_, body = mail.iter_parts()
        for image, cid in ids.items():
            body.add_related(image, "image", "png", cid=cid, disposition="inline")
    for name, content in files.items():
        options: dict[str, Any] = {"filename": name, "params": {"charset": "utf-8"}}
        mail.add_attachment(content, "text", edition.report.format, **options)
    return mail
