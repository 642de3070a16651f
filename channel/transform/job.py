"""A whole transformation. It works beside its output, which appears by one rename."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from channel.durable import publish
from channel.errors import ConfigError
from channel.formats import KeyMemo
from channel.plan.model import Plan
from channel.transform import clashes, inputs, winners
from channel.transform.inputs import Input
from channel.transform.odbc import Query
from channel.transform.output import Output
from channel.transform.rejects import RejectsFile
from channel.transform.spill import Account, Spill

QUERY = "query"  # the name that a query's result has, as if it were a file


@dataclass(frozen=True)
class Outcome:
    written: int | None  # None if every input was refused, so that there is no output
    superseded: int  # readings that were repeated or corrected
    empty: int
    rejected: int
    refusals: list[tuple[str, str]]  # an input and the reason
    counters: list[str]  # metrics that an input declared to be counters


def rejects_path(out: Path) -> Path:
    return out.with_name(f"{out.name}.rejects.csv")


def transform(paths: Sequence[Path], query: Query | None, out: Path, plan: Plan) -> Outcome:
    output, sources = Output.named(out), inputs.listed(paths)
    if not sources and not query:
        raise ConfigError(f"There are no files in {', '.join(map(str, paths))}.")
    if not out.parent.is_dir():
        raise ConfigError(f"{out.parent} is not a folder. Make it, or choose another --out.")
    inputs.check_spared(sources, (out, rejects_path(out)))
    with tempfile.TemporaryDirectory(prefix=".channel-transform-", dir=out.parent) as folder:
        work = Path(folder).absolute()
        if query:
            query.save(work / QUERY)
            sources.append(Input(work / QUERY, QUERY, QUERY))
        with (work / "rejects").open("wb") as file:
            rejects = RejectsFile(file)
            accounts = _gather(sources, plan, work, rejects)
        good = [account for account in accounts if not account.refused]
        written = None
        if good:
            refused = [account.number for account in accounts if account.refused]
            rows = winners.across_files(work / "ordered", refused)
            written = output.write(rows, work / "output", _value_type(good))
        if rejects.rows or rejects.refusals:
            publish(work / "rejects", rejects_path(out))
        else:
            rejects_path(out).unlink(missing_ok=True)
        if good:
            publish(work / "output", out)
    return Outcome(
        written=written,
        superseded=sum(account.readings - account.displaced for account in good) - (written or 0),
        empty=sum(account.empty for account in good),
        rejected=rejects.rows,
        refusals=rejects.refusals,
        counters=sorted({name for account in good for name in account.counters}),
    )


def _gather(sources: list[Input], plan: Plan, work: Path, rejects: RejectsFile) -> list[Account]:
    """Read the inputs, and leave each one's readings in `work/ordered`."""
    accounts, memo = [Account(n, source.label) for n, source in enumerate(sources)], KeyMemo()
    files = [source.open(plan, memo) for source in sources]
    with Spill(work / "spilled", rejects) as spill:
        for raw, account in zip(files, accounts, strict=True):
            spill.add(raw, account)
    with winners.database(work) as connection:
        winners.within_files(connection, work / "spilled", work / "ordered", work / "clashes")
        (work / "spilled").unlink()
        with winners.scanned(connection, work / "clashes") as found:
            clashes.settle(found, accounts, files, rejects)
    return accounts


def _value_type(accounts: Sequence[Account]) -> pa.DataType:
    """The plainest type that holds every value exactly."""
    if not any(account.beyond_doubles for account in accounts):
        return pa.float64()
    return pa.uint64() if all(account.unsigned for account in accounts) else pa.string()
