"""A kill cannot show a missing fsync, but a power cut would. So the order of calls is checked."""

from crashes.steps import STEPS


def synced(commit, after, before):
    """The paths that were fsynced between two calls."""
    between = (call for call in commit.calls if after.number < call.number < before.number)
    return {call.path for call in between if call.operation == "sync"}


def changes(commit):
    return [*commit.steps["put"], *commit.steps["removed"], *commit.steps["retired"]]


def test_the_steps_come_in_the_order_of_the_page(rehearsal):
    assert len(rehearsal.commits) > len(rehearsal.scenes)
    for commit in rehearsal.commits:
        numbers = [call.number for step in STEPS for call in commit.steps[step]]
        assert numbers == sorted(numbers)


def test_each_file_is_synced_before_the_journal_names_it(rehearsal):
    for commit in rehearsal.commits:
        journal = commit.steps["journalled"][0]
        written = {call.path: call for call in commit.steps["written"]}
        for call in [journal, *commit.steps["put"]]:
            folder = call.path.parent
            since = written.get(call.path, commit.calls[0])
            assert {call.path, folder, folder.parent} <= synced(commit, since, journal)


def test_the_journal_is_durable_before_anything_changes(rehearsal):
    for commit in rehearsal.commits:
        journal = commit.steps["journalled"][0]
        assert journal.target.parent in synced(commit, journal, changes(commit)[0])
        early = [c for c in commit.calls[: commit.calls.index(journal)] if c.operation == "rename"]
        assert not early


def test_new_files_are_durable_before_a_tile_is_removed_or_an_input_retired(rehearsal):
    for commit in rehearsal.commits:
        first_loss = [*commit.steps["removed"], *commit.steps["retired"], commit.calls[-1]][0]
        for call in commit.steps["put"]:
            assert call.target.parent in synced(commit, call, first_loss)


def test_every_change_is_durable_before_the_journal_goes(rehearsal):
    for commit in rehearsal.commits:
        journal, end = commit.steps["journalled"][0], commit.calls[-1]
        for call in [*commit.steps["removed"], *commit.steps["retired"]]:
            assert {call.path.parent, (call.target or call.path).parent} <= synced(
                commit, call, end
            )
        for call in commit.calls:
            if call.operation == "mkdir" and call.number > journal.number:
                assert call.path.parent in synced(commit, call, end)
