"""A channel's home, driven through the command line as a user would drive it."""

import csv
import io
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from click.testing import CliRunner

REPOSITORY = Path(__file__).resolve().parents[2]
CHANNEL = Path(sys.executable).with_name("channel")
HEADER = "timestamp,resource,metric,value\n"
TIMEOUT = 120  # seconds; only a hung process takes this long


def long_csv(*rows):
    """The text of a long CSV file, from its rows."""
    return HEADER + "".join(f"{row}\n" for row in rows)


def polls(count, resources=("r1",), start=0):
    """Rows for `long_csv`: poll n is n minutes into one day and reads n for each resource."""
    return [
        f"2025-03-02T{n // 60:02d}:{n % 60:02d}:00Z,{resource},m,{n}"
        for n in range(start, start + count)
        for resource in resources
    ]


def python_rows(table):
    """An Arrow table as tuples, with instants in UTC so that they compare as instants."""
    columns = [
        [v.astimezone(UTC) if isinstance(v, datetime) and v.tzinfo else v for v in c.to_pylist()]
        for c in table.columns
    ]
    return list(zip(*columns, strict=True))


@dataclass(frozen=True)
class Outcome:
    """How a command ended."""

    status: int
    output: bytes
    stderr: str

    @property
    def stdout(self):
        return self.output.decode()

    def expect(self, status):
        """Check the exit status, which is a number or a tuple of those allowed, or None for any."""
        assert "Traceback" not in self.stderr, self.stderr
        if status is not None:
            assert self.status in (status if isinstance(status, tuple) else (status,)), self.stderr
        return self


class Home:
    """Every command must exit with 0 unless `status` says otherwise."""

    def __init__(self, path):
        self.path = Path(path)
        self.path.mkdir(parents=True, exist_ok=True)
        self.staging = self.path / "staging"
        self.store = self.path / "store"
        self._mtime = int(time.time()) - 86_400

    def configure(self, conf, inventory=None):
        """Write conf/channel.toml and, if given, conf/inventory.csv."""
        folder = self.path / "conf"
        folder.mkdir(exist_ok=True)
        (folder / "channel.toml").write_text(conf, encoding="utf-8")
        if inventory is not None:
            (folder / "inventory.csv").write_text(inventory, encoding="utf-8")

    def drop(self, name, content, mtime=None):
        """Deliver text or bytes, dated in the past but after every earlier delivery."""
        self._mtime += 1
        aside = self.path / "upload"
        aside.write_bytes(content.encode() if isinstance(content, str) else content)
        os.utime(aside, (self._mtime if mtime is None else mtime,) * 2)
        (self.staging / "do").mkdir(parents=True, exist_ok=True)
        return aside.rename(self.staging / "do" / name)

    def channel(self, *arguments, status=0):
        """Run a command in this process, which is quick and sees monkeypatches."""
        from channel.cli import cli

        result = CliRunner().invoke(
            cli,
            [str(argument) for argument in arguments],
            env={"CHANNEL_HOME": str(self.path)},
            prog_name="channel",
            catch_exceptions=False,
        )
        return Outcome(result.exit_code, result.stdout_bytes, result.stderr).expect(status)

    def start(self, *arguments):
        """Start a command in a process of its own, with the home as its current folder."""
        return subprocess.Popen(
            [CHANNEL, *map(str, arguments)],
            cwd=self.path,
            env={name: value for name, value in os.environ.items() if name != "CHANNEL_HOME"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )

    def process(self, *arguments, status=0):
        """Run a command to its end in a process of its own."""
        return finish(self.start(*arguments), status)

    def run(self, *components, status=0):
        return self.channel("run", *components, status=status)

    def load(self, content, name="data.csv", status=0):
        """Deliver one file and run the channel."""
        self.drop(name, content)
        return self.run(status=status)

    def table(self, sql):
        """A query's result as an Arrow table."""
        output = self.channel("query", sql, "--format", "parquet").output
        return pq.read_table(pa.BufferReader(output))

    def query(self, sql):
        """A query's result as tuples of Python values."""
        return python_rows(self.table(sql))

    def value(self, sql):
        """The result of a query that has one row and one column."""
        [(value,)] = self.query(sql)
        return value

    def names(self, folder):
        """The names of the visible files in a folder below staging/."""
        found = (self.staging / folder).glob("[!.]*")
        return sorted(path.name for path in found if path.is_file())

    def error(self, name):
        """Why a raw file was refused."""
        return (self.staging / "failed" / f"{name}.error.txt").read_text(encoding="utf-8")

    def rejects(self, name):
        """The rows of a raw file that were set aside, as dictionaries of text."""
        text = (self.staging / "failed" / f"{name}.rejects.csv").read_text(encoding="utf-8")
        return list(csv.DictReader(io.StringIO(text)))

    def settle(self, components, shuffle=None, run=None):
        """Run the components one at a time, over and over, until a whole pass moves no file."""
        components = list(components)
        for _ in range(100):
            before = set(self.path.rglob("*"))
            if shuffle:
                shuffle(components)
            for component in components:
                (run or self.channel)("run", component, status=(0, 3))
            if set(self.path.rglob("*")) == before:
                return
        raise AssertionError("the components never became idle")


def finish(process, status=0):
    """Wait for a process from `Home.start`."""
    with process:
        try:
            output, errors = process.communicate(timeout=TIMEOUT)
        except subprocess.TimeoutExpired:
            process.kill()
            raise
    return Outcome(process.returncode, output, errors.decode()).expect(status)
