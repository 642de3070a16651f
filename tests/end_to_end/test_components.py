"""Each component does its own job alone, and learns of work only through files."""

import random
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import scenario as scenarios
from support.compare import assert_tables
from support.harness import long_csv, polls

RESOURCES = [f"router-{n}" for n in range(24)]
GROUPED = '[channel]\nsubchannels = 2\n\n[[group]]\nname = "all"\nmatch = "*"\n'


def run_in_turn(home, *components):
    for component in components:
        home.run(component)


def test_each_component_in_its_own_process_gives_the_reference_tables(home):
    scenario = scenarios.generate(random.Random(7), subchannels=2)
    reference = scenario.configure(home)
    for file in scenario.files:
        scenarios.deliver(file, home, reference)

    for component in ["pbl", "collector", "cme.2", "cme.1", "ldr"]:
        home.process("run", component, status=(0, 3))
        home.process("run", "fte")
    home.process("run", "dldr")

    assert_tables(home, reference)


def test_a_component_does_only_its_own_work(home):
    home.drop("data.csv", long_csv(*polls(3)))
    run_in_turn(home, "pbl", "fte", "collector")
    batches = home.names("output")

    assert home.names("done") == ["data.csv"]
    assert batches
    assert home.names("cme.1/do") == []

    home.run("fte")

    assert home.names("output") == []
    assert len(home.names("cme.1/do")) == len(batches)
    assert home.value("select count(*) from resource_hourly") == 0


def test_components_have_long_names_too(home):
    home.drop("data.csv", long_csv(*polls(3)))
    home.settle(["plan-builder", "collector", "fte", "cme", "hourly-loader", "daily-loader"])

    assert home.query("select count, sum from resource_daily") == [(3, 3)]


def test_the_ldr_waits_for_every_subchannel(home):
    home.configure(GROUPED)
    home.drop("data.csv", long_csv(*polls(2, RESOURCES)))
    home.settle(["pbl", "collector", "fte", "cme.1", "ldr", "dldr"])

    assert home.names("ldr/do")
    for table in ("resource_hourly", "group_hourly", "group_daily"):
        assert home.value(f"select count(*) from {table}") == 0

    home.settle(["cme.2", "fte", "ldr", "dldr"])

    assert home.value("select count(*) from resource_hourly") == 24
    assert home.query("select count, resources from group_hourly") == [(48, 24)]


def test_a_subchannel_with_no_resources_does_not_hold_up_the_ldr(home):
    home.configure("[channel]\nsubchannels = 4\n")
    home.load(long_csv(*polls(3)))

    assert home.query("select count, sum from resource_daily") == [(3, 3)]


@pytest.mark.parametrize(
    ("done", "named"), [(["pbl", "fte"], "collector"), (["pbl", "fte", "collector"], "fte")]
)
def test_a_component_with_no_work_names_the_one_to_run_next(home, done, named):
    home.drop("data.csv", long_csv(*polls(3)))
    run_in_turn(home, *done)
    outcome = home.run("cme")

    assert re.search(rf"run\b.*\b{named}\b", outcome.stdout + outcome.stderr)


def test_a_run_ends_with_a_summary_of_each_stage(home):
    outcome = home.load(long_csv(*polls(3)))

    for stage in ("collector", "cme", "ldr", "dldr"):
        assert re.search(rf"\b{stage}\b", outcome.stdout + outcome.stderr)


def test_a_run_leaves_no_file_waiting(home):
    home.configure(GROUPED)
    home.load(long_csv(*polls(2, RESOURCES)))

    for stage in ("", "cme.1/", "cme.2/", "ldr/", "dldr/"):
        assert home.names(f"{stage}do") == []
        assert home.names(f"{stage}output") == []


@pytest.mark.parametrize("stage", ["cme.1", "cme.2", "ldr", "dldr"])
def test_files_between_stages_are_flat_parquet_with_real_names(home, stage):
    home.configure(GROUPED)
    home.load(long_csv(*polls(2, RESOURCES)), "morning-poll.csv")

    resources = set()
    for name in home.names(f"{stage}/done"):
        table = pq.read_table(home.staging / stage / "done" / name)
        assert not any(pa.types.is_nested(field.type) for field in table.schema), name
        assert b"morning-poll.csv" in b"".join(table.schema.metadata.values()), name
        if "metric" in table.column_names:
            assert set(table["metric"].to_pylist()) <= {"m", "*"}, name  # * is every metric
        if "resource" in table.column_names:
            resources.update(table["resource"].to_pylist())
    assert resources
    assert resources <= set(RESOURCES)


def test_a_subchannel_owns_its_resources(home):
    home.configure(GROUPED)
    for start in (0, 2):
        home.load(long_csv(*polls(2, RESOURCES[start:], start)))

    first, second = (
        {
            resource
            for path in (home.staging / stage / "done").glob("*.parquet")
            for resource in pq.read_table(path)["resource"].to_pylist()
        }
        for stage in ("cme.1", "cme.2")
    )
    assert first | second == set(RESOURCES)
    assert not first & second


@pytest.mark.parametrize(("before", "after"), [(1, 3), (4, 2), (3, 1)])
def test_changing_the_number_of_subchannels_changes_no_result(home, before, after):
    scenario = scenarios.generate(random.Random(10 + before), subchannels=before)
    reference = scenario.configure(home)
    half = len(scenario.files) // 2
    for count, files in [(before, scenario.files[:half]), (after, scenario.files[half:])]:
        scenario.rules.conf["channel"]["subchannels"] = count
        scenario.configure(home)
        for file in files:
            scenarios.deliver(file, home, reference)
        home.run(status=(0, 3))

    assert_tables(home, reference)
