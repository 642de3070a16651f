"""Properties and groups over time, by example and against a plain calculation."""

import random
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pytest

from channel.plan import inventory
from channel.plan.globs import matching
from channel.plan.model import Group, Plan, matches
from channel.plan.profiles import Profiles
from channel.units import ALWAYS, DAY, NEVER, from_datetime, iso

MARCH = from_datetime(datetime(2026, 3, 1, tzinfo=UTC))
BY_SITE = Group(by="site")


def profiles_of(names, listing="", groups=(BY_SITE,)):
    plan = Plan(groups=tuple(groups), inventory=inventory.parse(listing, "UTC", "inventory.csv"))
    return Profiles(plan, pa.array(names, pa.string()))


def memberships(profiles):
    return [[names[i].as_py() if i >= 0 else None for i in of] for names, of in profiles.groups()]


def test_without_dates_a_version_is_a_resource():
    profiles = profiles_of(["a", "b", "c", "d"], "resource,site\nd,ams\na,fra\nb,\nz,lon\n")

    assert not profiles.dated
    assert profiles.resource.tolist() == [0, 1, 2, 3]
    assert (profiles.start.tolist(), profiles.end.tolist()) == ([ALWAYS] * 4, [NEVER] * 4)
    assert profiles.version(np.array([3, 0]), np.array([0, MARCH])).tolist() == [3, 0]
    assert profiles.groups()[0][0].to_pylist() == ["site=ams", "site=fra"]
    assert memberships(profiles) == [["site=fra", None, None, "site=ams"]]


def test_a_dated_row_replaces_the_earlier_one_whole():
    listing = "resource,valid_from,site,speed\na,2026-03-01,fra,\na,,ams,10\nc,2026-03-01,lon,5\n"
    profiles = profiles_of(["a", "b", "c"], listing)
    times = np.array([MARCH - 1, MARCH, MARCH, MARCH - 1, MARCH])

    assert profiles.dated
    assert profiles.resource.tolist() == [0, 0, 1, 2, 2]
    assert profiles.start.tolist() == [ALWAYS, MARCH, ALWAYS, ALWAYS, MARCH]
    assert profiles.end.tolist() == [MARCH, NEVER, NEVER, MARCH, NEVER]
    assert profiles.version(profiles.resource, times).tolist() == [0, 1, 2, 3, 4]
    assert memberships(profiles) == [["site=ams", "site=fra", None, None, "site=lon"]]
    np.testing.assert_array_equal(profiles.number("speed"), [10, np.nan, np.nan, np.nan, 5])


@pytest.mark.parametrize(
    ("name", "site"),
    [
        ("site=ams", "ams"),
        ("host=a,site=zürich,port=1", "zürich"),
        ("host=a, site=ams", "ams"),
        ("site=a=b", "a=b"),
        ("site=ams,site=fra", "fra"),
        ("site=,host=a", None),
        ("website=ams", None),
        ("uplink,site=ams", None),
    ],
)
def test_a_name_carries_properties(name, site):
    assert profiles_of([name]).text("site").to_pylist() == [site]


def test_the_inventory_wins_over_the_name_where_it_has_a_value():
    profiles = profiles_of(["site=a", "site=b"], "resource,Site\nsite=a,ams\nsite=b,\n")

    assert memberships(profiles) == [["site=ams", "site=b"]]


def test_a_named_group_needs_both_its_match_and_its_where():
    rules = [
        Group(name="m", match=("core-*", "edge-1")),
        Group(name="w", where=(("role", "p"), ("site", "ams"))),
        Group(name="both", match=("core-*",), where=(("role", "p"),)),
    ]
    listing = "resource,role,site\ncore-1,p,fra\ncore-2,pe,ams\nedge-1,p,ams\n"

    assert memberships(profiles_of(["core-1", "core-2", "edge-1", "edge-2"], listing, rules)) == [
        ["m", "m", "m", None],
        [None, None, "w", None],
        ["both", None, None, None],
    ]


def test_only_finite_numbers_are_numbers():
    texts = ["007", "+1e9", "-.5", "2.", "10G", "inf", "1e999", "1,5"]
    listing = "resource;speed\n" + "".join(f"r{n};{text}\n" for n, text in enumerate(texts))
    profiles = profiles_of([f"r{n}" for n in range(len(texts))], listing)

    np.testing.assert_array_equal(profiles.number("speed"), [7, 1e9, -0.5, 2] + [np.nan] * 4)
    assert np.isnan(profiles.number("absent")).all()


@pytest.mark.parametrize("listing", ["", "resource,site,valid_from\na,ams,2026-03-01\n"])
def test_no_resources_have_no_versions(listing):
    profiles = profiles_of([], listing, [BY_SITE, Group(name="all", match=("*",))])

    assert memberships(profiles) == [[], []]
    assert len(profiles.end) == len(profiles.number("speed")) == 0


@pytest.mark.parametrize("sought", [1, 10, 100, 500])
def test_membership_equals_a_plain_look_up(sought):
    rng = random.Random(sought)
    everyone = [f"{rng.choice('aZé')}{n}" for n in range(500)]
    moments = [ALWAYS, MARCH, MARCH + DAY, MARCH + 9 * DAY]
    sites = {
        name: {start: rng.choice(["ams", "fra", ""]) for start in moments if rng.random() < 0.4}
        for name in everyone
    }
    listing = "resource,valid_from,site\n" + "".join(
        f"{name},{'' if start == ALWAYS else iso(start)},{site}\n"
        for name, history in sites.items()
        for start, site in history.items()
    )
    names = sorted(rng.sample(everyone, sought))
    asked = [(r, t + step) for r in range(sought) for t in moments[1:] for step in (-1, 0)]
    profiles = profiles_of(names, listing)
    [groups] = memberships(profiles)

    for (resource, time), version in zip(asked, profiles.version(*np.array(asked).T), strict=True):
        held = ["", *(site for start, site in sites[names[resource]].items() if start <= time)]
        assert groups[version] == (f"site={held[-1]}" if held[-1] else None)
        assert profiles.start[version] <= time < profiles.end[version]


def test_globs_match_arrays_as_they_match_single_names():
    rng = random.Random(1)
    names = ["".join(rng.choices("abé-]![.\\\n", k=rng.randint(0, 3))) for _ in range(200)]
    pieces = [*"abé*?[]!.\\|(", "[a-b]", "[!a]", "[]a]", "[b-a]", "[!b-a]", "[a-]", "[^a]"]
    for _ in range(400):
        globs = ["".join(rng.choices(pieces, k=rng.randint(1, 4))) for _ in range(2)]
        tried = [*names, *globs]
        expected = [matches(name, *globs) for name in tried]
        assert matching(pa.array(tried), globs).tolist() == expected, globs
