"""A query that runs beside a load never fails, sees a row twice, or loses one it saw."""

from concurrent.futures import ThreadPoolExecutor

from support.compare import KEYS
from support.harness import long_csv, polls

RESOURCES = [f"router-{n}" for n in range(40)]
RUNS = 8
CONF = """
channel = { subchannels = 2 }
group = [{ name = "all", match = "*" }]
threshold = [{ name = "hot", metric = "m", above = 5 }]
"""
COUNTS = " union all ".join(
    f"select '{name}', count(*), count(distinct ({', '.join(key)})) from {name}"
    for name, key in KEYS.items()
)


def load(home):
    """Each file repeats half of the one before, so that stored rows keep being rewritten."""
    for n in range(RUNS):
        home.drop(f"poll-{n}.csv", long_csv(*polls(40, RESOURCES, start=20 * n)))
        home.process("run")


def test_queries_beside_a_load(home):
    home.configure(CONF)
    seen = dict.fromkeys(KEYS, 0)
    stages_seen = set()

    with ThreadPoolExecutor(1) as pool:
        loading = pool.submit(load, home)
        while not loading.done():
            for name, rows, distinct in home.query(COUNTS):
                assert rows == distinct, name
                assert rows >= seen[name] or name == "last_hour", name  # which moves on
                seen[name] = rows
            stages_seen.add(seen["readings"])
        loading.result()

    assert len(stages_seen) > 1, "no query ran during the load"
    assert home.value("select count(*) from readings") == 20 * (RUNS + 1) * len(RESOURCES)
