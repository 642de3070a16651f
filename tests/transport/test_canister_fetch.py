"""Every owner of a canister gets each file once, in one order, whatever happens on the way."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
from support.servers import s3_server, sftp_server  # noqa: F401

from channel.errors import ChannelError
from channel.intake import arrivals
from channel.plan.model import Canister, Plan
from channel.sites import canisters
from channel.spool.home import Home
from channel.stages.canister import CanisterStage
from channel.transport import Folder, open_folder


class Owner:
    """A home, with a stand-in for its collector that notes what it is given."""

    def __init__(self, base, name, tenure, path="can"):
        self.base, self.home, self.tenure = base, Home(base / name), tenure
        self.canister = Canister("c", path, name)
        self.loaded, self.said = [], []

    def fetch(self):
        plan = Plan(canisters=(self.canister,), tenures=(("c", self.tenure),))
        return canisters.fetch(self.home, self.base, plan, self.canister, self.said.append)

    def collect(self):
        found = arrivals.waiting(self.home.trays("collector").do / "c")
        for one in found:
            self.loaded.append((one.relative, one.path.read_text().strip()))
            one.path.unlink()
        return len(found)

    def catch_up(self):
        while self.fetch() + self.collect():
            continue
        return self.loaded

    @property
    def behind(self):
        return canisters.is_behind(self.home, self.canister)


def drop(base, name, text, time):
    path = base / "can/do" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    (draft := path.with_name(".draft")).write_text(f"{text}\n")
    os.utime(draft, (time, time))
    draft.rename(path)


def held(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_text().strip() for path in files}


@pytest.mark.parametrize("kind", ["local", "sftp", "s3"])
def test_a_new_owner_loads_the_past_and_a_returning_one_what_it_missed(request, tmp_path, kind):
    path = "can"
    if kind != "local":
        server = request.getfixturevalue(f"{kind}_server")
        path = server.url(tmp_path / "can" if kind == "sftp" else "can")
    first, second = Owner(tmp_path, "a", 1, path), Owner(tmp_path, "b", 2, path)
    with open_folder(path, tmp_path) as folder:
        for name in ("p.csv", "sub/q.csv", ".hidden", "r.csv.part", "up.tmp/s.csv"):
            folder.write(f"do/{name}", b"1\n")
        past = [("p.csv", "1"), ("sub/q.csv", "1")]
        assert first.catch_up() == past
        folder.write("do/p.csv", b"2\n")
        assert second.catch_up() == [*past, ("p.csv", "2")]
        assert json.loads(folder.read(".channel/owner.json")) == {
            "owner": "preaggregator.b",
            "tenure": 2,
        }
        folder.write("do/t.csv", b"3\n")
        assert (first.fetch(), first.fetch(), len(first.said)) == (0, 0, 1)
        first.tenure = 3
        assert first.catch_up() == [*past, ("p.csv", "2"), ("t.csv", "3")]
        done = [entry.name for entry in folder.list("done", recursive=True)]
        assert done == ["p.csv", "p.csv.2", "sub/q.csv", "t.csv"]
        assert len(folder.list("do", recursive=True)) == 3


def test_the_log_and_not_the_time_orders_corrections(tmp_path):
    first, second = Owner(tmp_path, "a", 1), Owner(tmp_path, "b", 2)
    for name, time in (("x", 300), ("y", 200), ("y", 400), ("y/z", 500), ("a", 500)):
        drop(tmp_path, name, time, time)
        first.catch_up()
    assert (second.fetch(), second.fetch(), second.behind) == (1, 0, True)
    assert (second.home.staging / "do/c/x").stat().st_mtime == 300
    expected = [("x", "300"), ("y", "200"), ("y", "400"), ("y/z", "500"), ("a", "500")]
    assert second.catch_up() == first.loaded == expected
    assert not second.behind


def test_calls_are_bounded_and_long_logs_are_taken_over_at_their_end(tmp_path, monkeypatch):
    monkeypatch.setattr(canisters, "MOST_FILES", 2)
    for number in range(21):
        drop(tmp_path, f"f{number}", number, 100 + number)
    first, second = Owner(tmp_path, "a", 1), Owner(tmp_path, "b", 10)
    assert (first.fetch(), first.fetch()) == (2, 0)
    first.catch_up()
    drop(tmp_path, "f21", 21, 50)
    assert second.catch_up() == [(f"f{number}", str(number)) for number in range(22)]
    assert (tmp_path / "can/.channel/log/10/0000000012.json").exists()


class Killed(BaseException):
    pass


def interrupted(monkeypatch, step, act, interruption):
    """Interrupt before the given use of the canister or rename. False if `act` ends sooner."""
    steps, reached = count(), []

    def tapped(function):
        def call(*arguments):
            if next(steps) == step:
                reached.append(True)
                interruption()
            return function(*arguments)

        return call

    with monkeypatch.context() as patch:
        patch.setattr(Folder, "_do", tapped(Folder._do))
        patch.setattr(os, "rename", tapped(os.rename))
        try:
            act()
        except Killed:
            return True
    return bool(reached)


def kill():
    raise Killed


def each_step(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    for step in count():
        base = tmp_path / str(step)
        drop(base, "x", 1, 100)
        drop(base, "y", 2, 200)
        yield step, base, Owner(base, "a", 1), Owner(base, "b", 2)


@pytest.mark.parametrize("successor", ["itself", "another"])
def test_a_kill_at_any_step_doubles_and_loses_nothing(tmp_path, monkeypatch, successor):
    for step, base, first, second in each_step(tmp_path, monkeypatch):
        if not interrupted(monkeypatch, step, first.fetch, kill):
            break
        owner = first if successor == "itself" else second
        assert owner.catch_up() == [("x", "1"), ("y", "2")], step
        assert (held(base / "can/do"), held(base / "can/done")) == ({}, {"x": "1", "y": "2"})
    assert step > 20


def test_a_newer_file_is_never_moved_in_place_of_the_logged_one(tmp_path, monkeypatch):
    for step, base, first, second in each_step(tmp_path, monkeypatch):
        if not interrupted(monkeypatch, step, first.fetch, kill):
            break
        survives = [("x", "1")] if (base / "can/done/x").exists() else []
        drop(base, "x", 3, 300)
        expected = [*survives, ("y", "2"), ("x", "3")]
        assert second.catch_up() == Owner(base, "d", 3).catch_up() == expected, step


@pytest.mark.parametrize("overtaken", ["old", "new"])
def test_two_owners_agree_wherever_one_overtakes_the_other(tmp_path, monkeypatch, overtaken):
    for step, base, first, second in each_step(tmp_path, monkeypatch):
        slow, fast = (first, second) if overtaken == "old" else (second, first)
        if not interrupted(monkeypatch, step, slow.fetch, fast.catch_up):
            break
        drop(base, "x", 3, 50)
        expected = [("x", "1"), ("y", "2"), ("x", "3")]
        first.catch_up()
        assert second.catch_up() == expected, step
        first.tenure = 3
        assert first.catch_up() == expected, step
        assert sorted(held(base / "can/done").values()) == ["1", "2", "3"]


def test_owners_that_run_at_once_agree(tmp_path, monkeypatch):
    monkeypatch.setattr(canisters, "MOST_FILES", 2)
    for number in range(30):
        drop(tmp_path, f"f{number}", number, 100 + number)
    owners = [Owner(tmp_path, name, 0) for name in "abd"]

    def reign(place):
        for tenure in range(place + 1, 13, 3):
            owners[place].tenure = tenure
            for _ in range(3):
                owners[place].fetch()
                owners[place].collect()

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(reign, range(3)))
    for tenure, owner in enumerate(owners, 20):
        owner.tenure = tenure
        assert owner.catch_up() == [(f"f{number}", str(number)) for number in range(30)]


def test_a_move_by_copying_that_was_cut_short_is_finished(request, tmp_path, monkeypatch):
    path = request.getfixturevalue("s3_server").url("can")
    folder, owner = open_folder(path, tmp_path), Owner(tmp_path, "a", 1, path)
    folder.write("do/x", b"1\n")
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(type(folder), "_remove", lambda *_: kill())
        owner.fetch()
    assert owner.catch_up() == [("x", "1")]
    assert folder.list("do") == []


def test_a_cut_link_brings_in_nothing_and_loses_nothing(request, tmp_path):
    server = request.getfixturevalue("sftp_server")
    owner = Owner(tmp_path, "a", 1, server.url(tmp_path / "can"))
    drop(tmp_path, "x", 1, 100)
    drop(tmp_path, "y", "2" * 300_000, 200)
    server.proxy.cut_after(100_000, times=100)
    with pytest.raises(ChannelError, match="Cannot reach"):
        owner.fetch()
    assert owner.collect() == 0
    server.proxy.mend()
    assert owner.catch_up() == [("x", "1"), ("y", "2" * 300_000)]


@pytest.mark.parametrize("kind", ["local", "sftp"])
def test_a_file_that_is_being_written_waits(request, tmp_path, kind):
    path = request.getfixturevalue("sftp_server").url(tmp_path / "can") if kind == "sftp" else "can"
    owner = Owner(tmp_path, "a", 1, path)
    (tmp_path / "can/do").mkdir(parents=True)
    with (tmp_path / "can/do/x").open("wb", buffering=0) as file:
        file.write(b"1,")
        assert owner.catch_up() == []
        file.write(b"2\n")
    assert owner.catch_up() == [("x", "1,2")]


def test_a_deleted_file_is_skipped_and_said_once(tmp_path):
    drop(tmp_path, "x", 1, 100)
    drop(tmp_path, "y", 2, 200)
    Owner(tmp_path, "a", 1).catch_up()
    (tmp_path / "can/done/x").unlink()
    owner = Owner(tmp_path, "b", 2)
    assert owner.catch_up() == [("y", "2")]
    assert owner.said == ["Canister c no longer has done/x: skipped."]


def test_an_idle_call_writes_nothing(tmp_path):
    drop(tmp_path, "x", 1, 100)
    (owner := Owner(tmp_path, "a", 1)).catch_up()
    for path in tmp_path.rglob("*"):
        os.utime(path, (7, 7))
    assert owner.fetch() == 0
    assert {path.stat().st_mtime for path in tmp_path.rglob("*")} == {7}


@pytest.mark.parametrize("replacement", ["empty", "backup"])
def test_a_canister_whose_folder_was_replaced_is_followed(tmp_path, replacement):
    owner = Owner(tmp_path, "a", 1)
    drop(tmp_path, "x", 1, 100)
    owner.catch_up()
    shutil.copytree(tmp_path / "can", tmp_path / "backup")
    drop(tmp_path, "y", 2, 200)
    owner.catch_up()
    shutil.rmtree(tmp_path / "can")
    if replacement == "backup":
        (tmp_path / "backup").rename(tmp_path / "can")
    drop(tmp_path, "z", 3, 300)
    assert owner.catch_up()[-1] == Owner(tmp_path, "b", 2).catch_up()[-1] == ("z", "3")


def test_the_stage_says_its_trouble_once_and_leaves_others_canisters(tmp_path, monkeypatch):
    plan = Plan(canisters=(Canister("c", "can"),), tenures=(("c", 1),))
    monkeypatch.setattr("channel.store.plans.current", lambda _: plan)
    stage, said = CanisterStage(Home(tmp_path), "collector.c"), []
    stage.say = said.append
    assert (stage.step(), stage.step(), len(said)) == (False, False, 1)
    assert "has no folder" in stage.trouble
    assert not (tmp_path / "can").exists()
    drop(tmp_path, "x", 1, 100)
    assert (stage.step(), stage.trouble) == (True, None)
    drop(tmp_path, "y", 2, 200)
    plan = Plan(canisters=(Canister("c", "can", "ams"),), tenures=(("c", 2),))
    assert not stage.step()
    assert held(tmp_path / "staging/do") == {"c/x": "1"}
