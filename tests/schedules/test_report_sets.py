"""Report sets, through the command line and a mail server on loopback."""

import email
import email.policy
import json
import shutil
import socket
import ssl
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from support.harness import finish, long_csv

from channel.reporting.spans import instant
from channel.stages import reporter

DATA = long_csv(
    "2025-03-01T23:00:00Z,r1,m,1000",
    "2025-03-02T10:00:00Z,r1,m,10",
    "2025-03-02T10:05:00Z,r1,m,20",
    "2025-03-02T10:00:00Z,=<i>,m,70",
)
TOTAL = (
    "select sum(value)::int as total from samples where timestamp >= $start and timestamp < $end"
)
TOTALS = f'[[report.section]]\nkind = "sql"\ntitle = "../Sum"\nsql = "{TOTAL}"\n'
TO_FOLDER = 'format = "csv"\nfolder = "out"'
TO_NOC = 'email = "noc@example.net"'


def report(keys=TO_FOLDER, sections=TOTALS, name="daily"):
    return f'[[report]]\nname = "{name}"\nschedule = "0 6 * * *"\n{keys}\n{sections}'


def smtp(port, keys='security = "none"'):
    return f'[smtp]\nhost = "127.0.0.1"\nport = {port}\nfrom = "channel@example.net"\n{keys}\n'


def written(home):
    return {path.name: path.read_text() for path in (home.path / "out").glob("[!.]*")}


def status(home):
    return json.loads(home.channel("status", "--json").stdout)


@pytest.fixture
def run_at(home, monkeypatch):
    def run(moment, *components):
        monkeypatch.setattr(reporter, "now", lambda: instant(moment, "UTC"))
        return home.run(*components)

    return run


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def mail_server(port, **options):
    received = []

    class Handler:
        async def handle_RCPT(self, server, session, envelope, address, _):
            if address.startswith("gone@"):
                return "550 No such user"
            envelope.rcpt_tos.append(address)
            return "250 OK"

        async def handle_DATA(self, server, session, envelope):
            received.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    server = Controller(Handler(), "127.0.0.1", port, server_hostname="test", **options)
    server.start()
    try:
        yield received
    finally:
        server.stop()


def test_a_set_runs_once_after_the_load_and_not_for_the_past(home, run_at):
    home.configure(report())
    run_at("2025-03-02T07:00")
    run_at("2025-03-03T05:59")
    home.drop("data.csv", DATA)
    assert "waits for the loaders" in run_at("2025-03-03T06:00", "reporter").stderr
    run_at("2025-03-03T06:00", "collector", "fte", "cme", "ldr", "reporter")
    assert written(home) == {}

    run_at("2025-03-03T06:01")
    assert written(home) == {"daily-2025-03-03T0600+0000-1-sum.csv": "total\n100\n"}
    assert "went to" not in run_at("2025-03-03T06:02").stderr
    assert status(home)["reports"][0]["next_run"] == "2025-03-04T06:00:00+00:00"


def test_missed_runs_happen_once(home, run_at):
    home.configure(report())
    run_at("2024-01-01")
    home.drop("data.csv", DATA)
    run_at("2025-03-04T05:00")
    run_at("2025-03-04T05:01")

    assert written(home) == {"daily-2025-03-03T0600+0000-1-sum.csv": "total\n100\n"}


def test_a_set_that_comes_back_owes_nothing(home, run_at):
    for day, conf in enumerate([report(), "", report(), report()], 1):
        home.configure(conf)
        run_at(f"2025-03-0{min(day, 3)}T07:00")

    assert written(home) == {}


def test_stopped_loaders_hold_a_report_for_an_hour(home, run_at):
    home.configure(report('folder = "out"'))
    run_at("2025-03-03")
    home.drop("data.csv", DATA)
    run_at("2025-03-03T06:00", "reporter")
    assert "waited for the loaders" in status(home)["troubles"][0]
    run_at("2025-03-03T07:00", "reporter")

    assert "may be incomplete" in written(home)["daily-2025-03-03T0600+0000.html"]


def test_failures_delay_only_their_own_sets(home, run_at, port):
    broken = report(sections='[[report.section]]\nkind = "sql"\nsql = "from nowhere"\n', name="bad")
    home.configure(smtp(port) + broken + report(f"{TO_FOLDER}\n{TO_NOC}"))
    home.drop("data.csv", DATA)
    run_at("2025-03-03")
    run_at("2025-03-03T06:00")
    run_at("2025-03-03T06:01")
    assert list(written(home).values()) == ["total\n100\n"]
    query, mail = status(home)["troubles"]
    assert "nowhere" in query
    assert "refused (failures: 2; next try 2025-03-03T06:03:00+00:00)" in mail

    shutil.rmtree(home.path / "out")
    with mail_server(port) as received:
        run_at("2025-03-03T06:02")
        assert received == []
        run_at("2025-03-03T06:03")
        run_at("2025-03-03T08:00")
    [[attachment]] = [list(mail.iter_attachments()) for mail in received]
    assert attachment.get_content().split() == ["total", "100"]
    assert written(home) == {}
    assert status(home)["troubles"] == [status(home)["troubles"][0]]


def test_every_kind_of_section_arrives_by_mail(home, run_at, port):
    kinds = "top", "busy-hour", "violations", "completeness", "billing", "chart"
    sections = "".join(
        f'[[report.section]]\nkind = "{kind}"\nmetric = "m"\n'
        + 'resource = "r1"\n' * (kind != "top")
        for kind in kinds
    )
    keys = r'title = "<b>Café\r\nBcc: x@example.net"' + '\nemail = ["a@example.net", "gone@x.net"]'
    home.configure(smtp(port) + report(keys, sections))
    home.drop("data.csv", DATA)
    with mail_server(port) as received:
        for moment in ("05:00", "06:00", "09:00"):
            run_at(f"2025-03-03T{moment}")

    [mail] = received
    assert (mail["Subject"], mail["Bcc"]) == ("<b>Café  Bcc: x@example.net: 2025-03-02", None)
    [image] = [part for part in mail.walk() if part.get_content_type() == "image/png"]
    assert f'src="cid:{image["Content-ID"][1:-1]}"' in mail.get_body(["html"]).get_content()
    [page] = [part.get_content() for part in mail.iter_attachments()]
    assert page.count("<h2>") == len(kinds)
    assert '<td>=&lt;i&gt;</td><td class="number">70.00</td>' in page
    assert 'src="data:image/png;base64,' in page
    assert "<b>" not in page
    assert "gone@x.net was refused: 550" in status(home)["troubles"][0]


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
@pytest.mark.filterwarnings("ignore:Session.login_data")
def test_starttls_is_required_and_verified(home, port, monkeypatch):
    login = 'user = "channel"\npassword_env = "MAIL_SECRET"'
    monkeypatch.setenv("MAIL_SECRET", "sesame")
    home.configure(smtp(port, login) + report(TO_NOC))
    with mail_server(port):
        assert "STARTTLS" in home.channel("report-set", "daily", status=1).stderr

    folder = home.path / "conf"
    command = "openssl req -x509 -newkey ed25519 -nodes -keyout key.pem -out ca.pem -subj /CN=test"
    arguments = [*command.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(arguments, cwd=folder, check=True, capture_output=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(folder / "ca.pem", folder / "key.pem")

    def check(*arguments):
        return AuthResult(success=tuple(arguments[-1]) == (b"channel", b"sesame"))

    with mail_server(
        port, tls_context=context, auth_required=True, authenticator=check
    ) as received:
        assert "VERIFY_FAILED" in home.channel("report-set", "daily", status=1).stderr
        home.configure(smtp(port, f'{login}\nca_file = "ca.pem"') + report(TO_NOC))
        assert home.channel("report-set", "daily").stdout == "noc@example.net\n"
    assert len(received) == 1


def test_a_trial_goes_only_to_its_folder(home, port):
    home.configure(smtp(port) + report(f'format = "csv"\n{TO_NOC}'))
    home.load(DATA)
    home.channel("report-set", "daily", "--as-of", "2025-03-02", "--folder", home.path / "out")

    assert list(written(home).values()) == ["total\n1000\n"]
    assert 'Did you mean "daily"?' in home.channel("report-set", "dayly", status=2).stderr


def test_under_watch_a_silent_server_holds_up_no_other_set(home, run_at):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        everything = '[[report.section]]\nkind = "sql"\nsql = "select count(*) n from samples"\n'
        mailed = report(TO_NOC, name="mailed")
        home.configure(smtp(silent.getsockname()[1]) + mailed + report(sections=everything))
        run_at("2025-03-01")
        home.drop("data.csv", DATA)
        process, deadline = home.start("run", "--watch"), time.monotonic() + 25
        while not written(home) and time.monotonic() < deadline:
            time.sleep(0.1)
    process.terminate()
    finish(process)

    assert list(written(home).values()) == ["n\n4\n"]


@pytest.mark.parametrize(
    ("conf", "message"),
    [
        (report().replace("0 6", "0 25"), "Bad hour"),
        (report().replace("* * *", "31 2 *"), "Bad day-of-month"),
        (report(name="../x"), "since it names files"),
        (report('folder = "o"\nperiod = "fortnight"'), "for the last whole one"),
        (report(""), "it goes nowhere"),
        (report(sections=""), "no sections"),
        (report(TO_NOC), "email needs `host`"),
        (report(r'email = "a@example.net\nBcc: b@example.net"'), "one plain address"),
        (report(sections='[[report.section]]\nkind = "top"'), "section 1: `metric` is missing"),
        (report(sections='[[report.section]]\nkind = "top"\nmetrc = "m"'), 'Did you mean "metric"'),
        (smtp(25, 'password = "sesame"'), "password_env"),
        (smtp(25, 'user = "u"\npassword_env = "sesame"'), "and not its value"),
        (smtp(25, 'user = "u"\npassword_env = "P"\nsecurity = "none"'), "in the clear"),
    ],
)
def test_mistakes_in_conf(home, conf, message):
    home.configure(conf)
    errors = home.run(status=2).stderr

    assert message in errors
    assert "sesame" not in errors


def test_a_home_without_reports_or_databases_imports_none_of_it(home):
    home.drop("data.csv", DATA)
    code = (
        "import sys, pathlib; from channel.cli.run import run_and_report;"
        "run_and_report(pathlib.Path.cwd()); print(*sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=home.path, capture_output=True, text=True
    )
    loaded = set(done.stdout.split())

    assert "channel.stages.dldr" in loaded
    assert not loaded & {"cronsim", "matplotlib", "channel.schedules", "channel.stages.database"}


def test_an_empty_section_says_why_on_the_page_and_in_the_log(home, run_at):
    sections = '[[report.section]]\nkind = "top"\nmetric = "<m>"\n'
    home.configure(report('folder = "out"', sections + '[[report.section]]\nkind = "violations"'))
    home.drop("a.csv", DATA)
    run_at("2025-03-03T05:00")
    scheduled = run_at("2025-03-03T06:01")
    [page] = written(home).values()

    assert "no metric &#x27;&lt;m&gt;&#x27; has samples" in page
    assert "Nothing in this period." in page
    for outcome in (scheduled, home.channel("report-set", "daily")):
        assert "of \"daily\" is empty. No rows: no metric '<m>' has samples" in outcome.stderr
