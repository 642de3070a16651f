"""What must be true of a home after a crash, and after the restart."""

from collections import Counter

from support.compare import KEYS, SHOWN, differences


def tables_in(home):
    """Every table's rows, from one query and so from one moment."""
    lists = (f"(select list(t) from {name} t) as {name}" for name in KEYS)
    [row] = home.table(f"select {', '.join(lists)}").to_pylist()
    return {name: rows or [] for name, rows in row.items()}


def doubled(tables):
    """The rows that appear more than once."""
    keys = (
        (name, *(row[column] for column in KEYS[name]))
        for name, rows in tables.items()
        for row in rows
    )
    return [key for key, times in Counter(keys).items() if times > 1]


def wrong_rows(found, expected):
    return [
        problem
        for name, rows in expected.items()
        for problem in differences(name, found[name], rows)[:SHOWN]
    ]


def waiting(home):
    """The files in every do/ and output/ folder."""
    patterns = ("do/*", "output/*", "*/do/*", "*/output/*")
    return [path for pattern in patterns for path in home.staging.glob(pattern)]


def misplaced(home, files, reference):
    """What is amiss, if each raw file should be once in done/ and nothing healthy set aside."""
    done = {name: (home.staging / "done" / name).read_bytes() for name in home.names("done")}
    sent = {file.name: file.content for file in files}
    rejects = {f"{row['name']}.rejects.csv" for row in reference.files if row["rejected"]}
    failed = {path.name for path in (home.staging / "failed").rglob("*") if path.is_file()}
    return [
        *(
            f"done/{n} is missing, extra or changed"
            for n in done | sent
            if done.get(n) != sent.get(n)
        ),
        *(f"failed/{name} is missing" for name in rejects - failed),
        *(f"failed/{name} should not exist" for name in failed - rejects),
        *(f"{path} is still waiting" for path in waiting(home)),
    ]
