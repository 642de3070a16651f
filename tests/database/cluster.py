"""A real PostgreSQL in a temporary folder, which listens only on loopback."""

import os
import pwd
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path
from typing import Any, Self

HOST = "127.0.0.1"


def programs() -> Path | None:
    """The folder with the server's programs, which Debian keeps off the path."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    return Path(found).resolve().parent if found else None


class Cluster:
    def __init__(self, durable: bool = False) -> None:
        self.password = secrets.token_hex(12)
        self._durable = durable
        self._folder = Path(tempfile.mkdtemp(prefix="channel-postgres-"))
        self._user: dict[str, Any] = {}
        (self._folder / "password").write_text(self.password)
        if os.geteuid() == 0:  # the server refuses to run as root
            nobody = pwd.getpwnam("nobody")
            self._user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (self._folder, self._folder / "password"):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        with socket.create_server((HOST, 0)) as spare:
            self.port: int = spare.getsockname()[1]

    def __enter__(self) -> Self:
        options = "-U channel -A scram-sha-256 --pwfile password -E UTF8 --no-locale --no-sync"
        self._run("initdb", "-D", "data", *options.split())
        with (self._folder / "data/postgresql.conf").open("a") as conf:
            conf.write(f"listen_addresses = '{HOST}'\nport = {self.port}\n")
            conf.write(f"unix_socket_directories = ''\nfsync = {self._durable}\n")
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        shutil.rmtree(self._folder)

    def start(self) -> None:
        if not self._running():
            self._run("pg_ctl", "start", "-w", "-D", "data", "-l", "log")

    def stop(self) -> None:
        """As in a crash: the next start has to recover."""
        if self._running():
            self._run("pg_ctl", "stop", "-w", "-D", "data", "-m", "immediate")

    def url(self, port: int | None = None, database: str = "postgres") -> str:
        return f"postgresql://channel:{self.password}@{HOST}:{port or self.port}/{database}"

    def connect(self) -> Any:
        import psycopg

        return psycopg.connect(self.url(), autocommit=True)

    def sql(self, statement: str) -> list[tuple[Any, ...]]:
        with self.connect() as link:
            cursor = link.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def _running(self) -> bool:
        return (self._folder / "data/postmaster.pid").exists()

    def _run(self, program: str, *arguments: str) -> None:
        command = [f"{programs()}/{program}", *arguments]
        done = subprocess.run(command, cwd=self._folder, capture_output=True, **self._user)
        assert done.returncode == 0, done.stderr.decode()
