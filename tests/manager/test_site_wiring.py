"""Preaggregators, links and canisters as components, at the centre and on a site's own host."""

import subprocess
import sys

import pytest
from running import loaded, logged, pids, report, staying, until
from support.harness import Home, long_csv, polls

from channel.faults import trimming
from channel.plan.model import Plan
from channel.spool import home as spool
from channel.stages.link import Link
from channel.transport.local import LocalFolder

TOTALS = "select sum(count), sum(sum) from resource_hourly"
MAIL = "preaggregator.ams"


def configure(home, site_home=None, direct=False):
    text = f'[[canister]]\nname = "a"\npath = "{home.path}/in/a"\npreaggregator = "ams"\n'
    text += '[[canister]]\nname = "d"\npath = "in/d"\n' * direct
    text += '[[preaggregator]]\nname = "ams"\n'
    home.configure(text + (f'path = "{site_home}"\n' if site_home else ""))
    deliver(home, "a", "r1")


def deliver(home, canister, resource):
    folder = home.path / "in" / canister / "do"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / ".upload").write_text(long_csv(*polls(10, [resource])))
    (folder / ".upload").rename(folder / f"{resource}.csv")


@pytest.fixture
def site(tmp_path_factory):
    return Home(tmp_path_factory.mktemp("site"))


def test_one_run_sends_the_plan_loads_the_summary_and_returns_the_receipt(home):
    configure(home, direct=True)
    deliver(home, "d", "r2")
    assert "aggregates/keys/paths: read 10/1/1" in home.run().stderr
    assert home.query(TOTALS) == [(20, 90)]
    assert home.names(f"{MAIL}/output") == []

    status = report(home, 0)
    [ams] = status["sites"]
    assert (ams["canisters"], ams["rows_to_collect"], ams["totals"]["samples"]) == (["a"], 0, 10)
    assert [(c["name"], c["owner"], c["waiting"]) for c in status["canisters"]] == [
        ("a", "ams", 0),
        ("d", "collector", 0),
    ]
    assert "reduction" in home.channel("status").stdout

    before = {path: path.stat().st_mtime_ns for path in home.path.rglob("*")}
    assert not Link(spool.Home(home.path), "fte.ams").step()
    assert {path: path.stat().st_mtime_ns for path in home.path.rglob("*")} == before


def test_a_preaggregator_at_the_centre_needs_no_earlier_step(home):
    configure(home)
    assert "Next: channel run fte.ams" in home.run("preaggregator").stderr
    assert "Next: channel run collector\n" in home.run("fte").stderr
    home.run()
    assert home.query(TOTALS) == [(10, 45)]


def test_a_site_on_its_own_host_from_first_plan_to_last(home, site):
    configure(home, site.path)
    assert "preaggregator.NAME" in site.run("preaggregator", status=2).stderr
    assert "waits for the centre's plan" in site.run(MAIL).stderr
    assert MAIL not in home.run().stderr
    assert "on its own host" in home.run(MAIL, status=2).stderr
    site.run("preaggregator")
    sent = site.names(f"{MAIL}/output")
    inner = spool.Home(site.staging / MAIL / "site")
    trimming.trim(inner, Plan(done_size=0))
    assert site.names(f"{MAIL}/output") == sent != []

    home.run()
    site.run()
    assert home.query(TOTALS) == [(10, 45)]
    assert site.names(f"{MAIL}/done") == sent
    trimming.trim(inner, Plan(done_size=0))
    assert site.names(f"{MAIL}/done") == []
    assert [row["component"] for row in report(site, 0)["components"]] == [MAIL]
    assert not (site.store / "_plans").exists()

    home.configure("")
    assert "fte.ams" in home.run().stderr
    assert "fte.ams" not in home.run().stderr
    deliver(home, "a", "r3")
    site.run()
    assert (home.path / "in/a/do/r3.csv").exists()


def test_a_link_that_is_down_is_told_once_and_fails_nothing(home, site):
    (site.path / "blocked").write_text("a file, where the home should be")
    configure(home, site.path / "blocked")
    assert home.load(long_csv(*polls(3))).stderr.count("the link is down") == 1
    assert home.query(TOTALS) == [(3, 3)]
    assert report(home, 0)["sites"][0]["trouble"]
    assert "TROUBLE: Site ams" in home.channel("status").stdout
    (site.path / "blocked").unlink()
    home.run()
    assert report(home, 0)["troubles"] == []


@pytest.mark.parametrize("where", ["on the way", "at the site"])
def test_a_damaged_summary_is_made_good(home, site, monkeypatch, where):
    configure(home, site.path)
    home.run()
    site.run(MAIL)
    download, copies = LocalFolder.download, []

    def garbling(folder, name, local):
        download(folder, name, local)
        copies.append(name)
        if len(copies) == 1:
            local.write_bytes(b"noise")

    if where == "on the way":
        monkeypatch.setattr(LocalFolder, "download", garbling)
    else:
        next((site.staging / MAIL / "output").iterdir()).write_bytes(b"noise")
        assert "damaged at the site" in home.run().stderr
        site.run()
    home.run()
    assert home.query(TOTALS) == [(10, 45)]


def test_a_watching_centre_and_a_started_site(home, site):
    configure(home, site.path, direct=True)
    site.channel("start", MAIL)
    try:
        assert list(pids(site)) == [MAIL]
        with staying(home, "run", "--watch"):
            deliver(home, "d", "r2")
            loaded(home, 20, 90)
            until(lambda: site.names(f"{MAIL}/done"))
    finally:
        site.channel("stop")
    assert "aggregates/keys/paths" in logged(site, MAIL, "notice")[-1]["message"]


def test_a_home_with_no_sites_loads_none_of_their_code(home):
    code = (
        "import sys, pathlib; from channel.cli.run import run_and_report; "
        f"run_and_report(pathlib.Path({str(home.path)!r})); "
        "assert not {'channel.transport', 'channel.manager.wiring'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
