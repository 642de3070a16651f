"""Rows that a later row of the same file displaced: set aside, or a reason to refuse the file."""

from collections.abc import Sequence

import duckdb
import pyarrow as pa

from channel.formats import RawFile
from channel.formats.advice import IN_A_HOME
from channel.formats.buffers import join
from channel.formats.raw_file import LOOKED_UP
from channel.transform.rejects import RejectsFile
from channel.transform.spill import Account

_SUMMARY = (
    "input, count(*), count(distinct (part, line)), "
    "min_by({'line': line, 'winner': winner, 'resource': resource, 'metric': metric}, place)"
)
_DISPLACED = " gives another value for the same resource, metric and time; the later row wins"


def settle(
    clashes: duckdb.DuckDBPyRelation,
    accounts: Sequence[Account],
    files: Sequence[RawFile],
    rejects: RejectsFile,
) -> None:
    for number, readings, lines, example in sorted(clashes.aggregate(_SUMMARY, "input").fetchall()):
        account = accounts[number]
        if account.refused:
            continue
        if 3 * lines > account.lines:
            account.refused = True
            rejects.refuse(account.label, refusal(lines, account, example))
            continue
        account.displaced = readings
        own = clashes.filter(f"input = {number}").order("place").project("part, line, winner")
        for rows in own.to_arrow_reader(LOOKED_UP):
            at, parts = rows["line"].to_numpy(), rows["part"].to_numpy()
            rejects.add(account.label, files[number].rejects(at, reasons(rows["winner"]), parts))


def reasons(winners: pa.Array) -> pa.StringArray:
    return join("line ", winners.cast(pa.string()), _DISPLACED)


def refusal(lines: int, account: Account, example: dict[str, object]) -> str:
    return (
        f"{lines:,} of its {account.lines:,} rows clash with a later row for the same resource, "
        f"metric and time, so its key columns are wrong. Lines {example['line']} and "
        f"{example['winner']} both give {example['metric']!r} of {example['resource']!r}. "
        f"Name the columns that tell them apart in {IN_A_HOME}:\n\n"
        '[[source]]\nmatch = "FILE NAME"\nresource = ["COLUMN", "COLUMN"]'
    )
