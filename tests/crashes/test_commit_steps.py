"""A process killed at any step of any stage's commit loses nothing and doubles nothing."""

import re

import pytest
from crashes import checks, steps
from crashes.steps import STEPS
from support.harness import REPOSITORY

# For each kind of commit, the steps in which it has nothing to do.
IDLE_STEPS = {
    "pbl": {"removed", "retired"},
    "collector": {"removed"},
    "fte": {"put", "put synced", "removed"},
    "cme": set(),
    "ldr": set(),
    "dldr": set(),
    "purge": {"retired"},
    "compaction": {"retired"},
}
AFTER = [(kind, step) for kind, idle in IDLE_STEPS.items() for step in STEPS if step not in idle]
WITHIN = [
    *(("cme", step) for step in STEPS if step != "retired"),
    *(("collector", step) for step in ("written", "put", "retired")),
    *(("ldr", step) for step in ("put", "removed", "retired")),
    *(("dldr", step) for step in ("put", "removed", "retired")),
    ("pbl", "put"),
    ("fte", "retired"),
    ("purge", "removed"),
    ("compaction", "removed"),
]


def assert_recovers(rehearsal, scene, home, committed):
    """A query sees the commit whole or not at all, and a restart ends in the reference's tables."""
    # A query would carry out the journal, so it gets a copy and the restart does that for itself.
    seen = checks.tables_in(rehearsal.copy(home))
    assert not checks.doubled(seen)
    assert not checks.wrong_rows(seen, rehearsal.sides(scene)[committed])

    if scene is rehearsal.scenes["compaction"]:
        rehearsal.run(home, "run", "dldr")
    rehearsal.run(home, "run")
    assert not checks.wrong_rows(checks.tables_in(home), rehearsal.tables)
    assert not checks.misplaced(home, rehearsal.files, rehearsal.reference)
    assert not [*home.staging.glob(".work/*.aside/*"), *home.staging.glob(".work/journal.json")]


def is_committed(step):
    return STEPS.index(step) >= STEPS.index("journalled")


def test_the_page_lists_the_steps_that_are_tested():
    page = (REPOSITORY / "docs/on-disk-states.md").read_text()
    listed = re.findall(r"^\| (\d+)\. ([^|]+?) \|", page, re.MULTILINE)

    assert listed == [(str(number), step) for number, step in enumerate(STEPS, 1)]
    assert {step for _, step in AFTER} == {step for _, step in WITHIN} == set(STEPS)


def test_no_step_with_work_in_it_is_left_out(rehearsal):
    idle = {
        kind: {step for step, calls in scene.commit.steps.items() if not calls}
        for kind, scene in rehearsal.scenes.items()
    }
    assert idle == IDLE_STEPS


@pytest.mark.parametrize(("kind", "step"), AFTER)
def test_killed_after_a_step(rehearsal, kind, step):
    scene = rehearsal.scenes[kind]
    home = rehearsal.crashed(scene, scene.commit.stop_after(step))

    has_journal = (home.staging / ".work/journal.json").exists()
    assert has_journal == (is_committed(step) and step != "cleared")
    assert_recovers(rehearsal, scene, home, is_committed(step))


@pytest.mark.parametrize(("kind", "step"), WITHIN)
def test_killed_within_a_step(rehearsal, kind, step):
    scene = rehearsal.scenes[kind]
    home = rehearsal.crashed(scene, scene.commit.stop_within(step))

    assert_recovers(rehearsal, scene, home, is_committed(step))


@pytest.mark.parametrize(
    ("kind", "command"),
    [
        ("collector", ["run", "collector"]),
        ("cme", ["run", "fte"]),
        ("ldr", ["query", "select count(*) from readings"]),
        ("dldr", ["run", "dldr"]),
    ],
    ids=lambda value: value if isinstance(value, str) else value[0],
)
def test_killed_again_and_again_while_carrying_out_the_journal(rehearsal, kind, command):
    scene = rehearsal.scenes[kind]
    home = rehearsal.crashed(scene, scene.commit.stop_after("journalled"))
    for step in ("put", "removed", "retired"):
        if step not in IDLE_STEPS[kind]:
            recovery = steps.commits(rehearsal.run(rehearsal.copy(home), *command), True)[0]
            rehearsal.run(home, *command, stop=["after", recovery.steps[step][0].number])
            assert (home.staging / ".work/journal.json").exists()

    assert_recovers(rehearsal, scene, home, committed=True)


def test_killed_while_clearing_what_a_crash_left_aside(rehearsal):
    scene = rehearsal.scenes["cme"]
    home = rehearsal.crashed(scene, scene.commit.stop_after("synced"))
    calls = rehearsal.run(rehearsal.copy(home), "run", "cme.1")
    first = next(call for call in calls if call.operation == "unlink")
    assert steps.is_aside(first.path)
    rehearsal.run(home, "run", "cme.1", stop=["after", first.number])

    assert list(home.staging.glob(".work/cme.1.aside/*/*"))
    assert_recovers(rehearsal, scene, home, committed=False)
