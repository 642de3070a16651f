"""Sites as processes in homes of their own, behind SFTP and S3, over links that get cut."""

import random

from crashes.nursery import Nursery
from sites.estate import SITES, deliver_share, random_estate
from support.harness import Home
from support.servers import s3_server, sftp_server  # noqa: F401

ON_S3 = ("fra-1", "lon-1")
MOVES = [{}, {"fra-1": "ams", "ams-1": "lon", "lon-1": None}]


def upload(estate, s3, canister):
    """Move what was delivered to the bucket. Times there are coarse, so names give the order."""
    for path in sorted(estate.folders[canister].glob("do/*"), key=lambda p: p.stat().st_mtime):
        key = f"{canister}/do/{int(path.stat().st_mtime)}-{path.name}"
        s3.client.put_object(Bucket=s3.bucket, Key=key, Body=path.read_bytes())
        path.unlink()


def test_the_centre_is_right_though_links_are_cut(home, tmp_path, sftp_server, s3_server):  # noqa: F811
    estate, files = random_estate(random.Random(1), home)
    homes = {site: Home(tmp_path / site) for site in SITES}
    for site, own in homes.items():
        estate.sites[site]["path"] = sftp_server.url(own.path) if site == "ams" else str(own.path)
    estate.paths |= {name: s3_server.url(name) for name in ON_S3}

    def run_sites(nursery):
        logs = {site: tmp_path / f"{site}.log" for site in SITES}
        pids = {
            s: nursery.start(homes[s].path, ["run", f"preaggregator.{s}"], logs[s]) for s in logs
        }
        for site, pid in pids.items():
            assert nursery.wait(pid) in (0, 3), logs[site].read_text()

    with Nursery() as nursery:
        for number, moves in enumerate(MOVES):
            estate.owners |= moves
            estate.configure()
            deliver_share(estate, files, len(MOVES) - number)
            for canister in ON_S3:
                upload(estate, s3_server, canister)
            estate.run()
            s3_server.proxy.cut_after(1500)
            run_sites(nursery)
            assert s3_server.proxy.cuts == number + 1

            # The handshake and listings take less than this, so the cut falls in a summary.
            waiting = homes["ams"].staging.glob("preaggregator.ams/output/*")
            size = sum(path.stat().st_size for path in waiting)
            assert size > 12_000
            sftp_server.proxy.cut_after(size)
            estate.run()
            assert sftp_server.proxy.cuts == number + 1
        run_sites(nursery)

    estate.assert_tables()
    assert not any(homes[site].names(f"preaggregator.{site}/output") for site in SITES)
    assert not any(home.staging.glob("preaggregator.*/site/store/readings"))
