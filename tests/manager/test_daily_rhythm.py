"""When the daily loader runs under watch, on a made-up clock."""

from itertools import pairwise
from types import SimpleNamespace

import pytest

from channel.manager import rhythms
from channel.spool.home import Home


def simulate(home, monkeypatch, every, cost):
    """Ten minutes of batches. Gives when summaries began, and the longest that a batch waited."""
    now, taken, starts, longest = 0.0, 0, [], 0.0

    def batches():
        return list(range(taken + 1, int(now / every) + 1))

    monkeypatch.setattr(rhythms, "monotonic", lambda: now)
    stage = SimpleNamespace(name="dldr", home=Home(home.path), paused=None, batches=batches)
    rhythm = rhythms.rhythm_of(stage)
    while now < 600:
        if seconds := rhythm.wait(False):
            now += min(max(seconds, 0.01), 0.1)
            continue
        if found := [batch for batch in batches() if batch <= stage.last_batch]:
            starts.append(now)
            now, taken = now + cost, found[-1]
            longest = max(longest, now - found[0] * every)
        rhythm.stepped(bool(found))
    return starts, longest


@pytest.mark.parametrize("every", [0.3, 2, 7, 45])
@pytest.mark.parametrize("cost", [0.01, 1, 10])
def test_no_batch_waits_a_minute_and_costly_work_is_spaced(home, monkeypatch, every, cost):
    starts, longest = simulate(home, monkeypatch, every, cost)

    assert longest < 60
    if cost >= 1:
        assert min(later - earlier for earlier, later in pairwise(starts)) >= 29


def test_cheap_work_follows_each_poll(home, monkeypatch):
    assert simulate(home, monkeypatch, 7, 0.01)[1] < 2
