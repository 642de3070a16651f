"""Real servers on loopback, and a proxy that breaks the link to one.

To use a fixture, import it: `from support.servers import s3_server, sftp_server`. Each sets the
variables that a client needs, which child processes inherit.
"""

import asyncio
import logging
import os
import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import pytest

HOST = "127.0.0.1"


class Proxy:
    """Passes connections on to a loopback port, until told to cut or stall them."""

    def __init__(self, target: int) -> None:
        self.cuts = 0
        self.carried = 0  # bytes, both ways
        self.down = False  # if so, connections are closed as soon as they are used
        self.stalled = False  # if so, they stay open and carry nothing
        self._target, self._limit, self._times = target, 0, 0
        self._listener = socket.create_server((HOST, 0))
        self.port: int = self._listener.getsockname()[1]
        self._sockets: list[socket.socket] = []
        self._counts: list[list[int]] = []
        self._lock = threading.Lock()
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    def cut_after(self, size: int, times: int = 1) -> None:
        """Cut the next `times` connections that carry `size` more bytes, both ways together."""
        with self._lock:
            self._limit, self._times = size, times
            for count in self._counts:
                count[0] = 0

    def mend(self) -> None:
        self._times, self.down, self.stalled = 0, False, False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        _hang_up(self._listener)
        self._acceptor.join()
        _hang_up(*self._sockets)
        for one in (self._listener, *self._sockets):
            one.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                self._sockets.append(near := self._listener.accept()[0])
                if self.down:
                    near.close()
                else:
                    threading.Thread(target=self._serve, args=(near,), daemon=True).start()

    def _serve(self, near: socket.socket) -> None:
        with suppress(OSError), near, socket.create_connection((HOST, self._target)) as far:
            for end in (near, far):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._counts.append(count := [0])
            back = threading.Thread(target=self._pump, args=(far, near, count), daemon=True)
            back.start()
            self._pump(near, far, count)
            back.join()

    def _pump(self, source: socket.socket, sink: socket.socket, count: list[int]) -> None:
        with suppress(OSError):
            while (block := source.recv(65536)) and not self.down:
                if self.stalled:
                    continue
                with self._lock:
                    if cut := self._times > 0 and count[0] + len(block) > self._limit:
                        block = block[: max(self._limit - count[0], 0)]
                        self._times, self.cuts, count[0] = self._times - 1, self.cuts + 1, 0
                    count[0] += len(block)
                    self.carried += len(block)
                sink.sendall(block)
                if cut:
                    break
        _hang_up(source, sink)


def _hang_up(*sockets: socket.socket) -> None:
    for one in sockets:
        with suppress(OSError):
            one.shutdown(socket.SHUT_RDWR)


class SftpServer:
    """Serves this host's own paths, through `proxy`, to the holder of a key made for the test."""

    def __init__(self, keys: Path) -> None:
        import asyncssh

        host_key, user_key = (asyncssh.generate_private_key("ssh-ed25519") for _ in range(2))
        keys.mkdir(parents=True, exist_ok=True)
        self.key, self.known_hosts = keys / "id_ed25519", keys / "known_hosts"
        user_key.write_private_key(self.key)
        self._connections: list[Any] = []

        async def listen() -> Any:
            return await asyncssh.listen(
                HOST,
                0,
                config=None,
                gss_host=None,
                server_host_keys=[host_key],
                authorized_client_keys=asyncssh.import_authorized_keys(
                    user_key.export_public_key().decode()
                ),
                sftp_factory=True,
                acceptor=self._connections.append,
            )

        self._loop = asyncio.new_event_loop()
        self._server = self._loop.run_until_complete(listen())
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.proxy = Proxy(self._server.get_port())
        self.port = self.proxy.port
        self.known_hosts.write_text(f"[{HOST}]:{self.port} {host_key.export_public_key().decode()}")
        self.env = {"CHANNEL_SSH_KEY": str(self.key), "CHANNEL_KNOWN_HOSTS": str(self.known_hosts)}

    def url(self, path: Path) -> str:
        return f"sftp://poller@{HOST}:{self.port}{path}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        async def stop() -> None:
            self._server.close()
            for connection in self._connections:
                connection.abort()
            await asyncio.sleep(0.02)
            if tasks := asyncio.all_tasks() - {asyncio.current_task()}:
                await asyncio.wait(tasks, timeout=2)
            await self._loop.shutdown_default_executor()

        self.proxy.__exit__()
        asyncio.run_coroutine_threadsafe(stop(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()


class S3Server:
    """Moto with one empty bucket. `env` leads through `proxy`, and `client` goes round it."""

    def __init__(self) -> None:
        import boto3
        from moto.server import DomainDispatcherApplication, create_backend_app
        from werkzeug.serving import make_server

        logging.getLogger("werkzeug").setLevel(logging.CRITICAL)
        application = DomainDispatcherApplication(create_backend_app)
        self._server = make_server(HOST, 0, application, threaded=True)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        self.proxy = Proxy(self._server.port)
        self.bucket = f"channel-{secrets.token_hex(4)}"
        self.env = {
            "AWS_ACCESS_KEY_ID": "dummy-key",
            "AWS_SECRET_ACCESS_KEY": "dummy-secret",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_ENDPOINT_URL": f"http://{HOST}:{self.proxy.port}",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "NO_PROXY": HOST,
            "no_proxy": HOST,
        }
        with pytest.MonkeyPatch.context() as patch:
            use(patch, self.env)
            endpoint = f"http://{HOST}:{self._server.port}"
            self.client = boto3.Session().client("s3", endpoint_url=endpoint)
            self.client.create_bucket(Bucket=self.bucket)

    def url(self, prefix: str) -> str:
        return f"s3://{self.bucket}/{prefix}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.client.close()
        self.proxy.__exit__()
        self._server.shutdown()
        self._server.server_close()


def use(monkeypatch: pytest.MonkeyPatch, env: dict[str, str]) -> None:
    """Set a server's variables, in place of any of the same family."""
    if "AWS_ENDPOINT_URL" in env:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            monkeypatch.delenv(name)
    for name, value in env.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def sftp_server(
    tmp_path_factory: pytest.TempPathFactory, monkeypatch: pytest.MonkeyPatch
) -> Iterator[SftpServer]:
    with SftpServer(tmp_path_factory.mktemp("keys")) as server:
        use(monkeypatch, server.env)
        yield server


@pytest.fixture
def s3_server(monkeypatch: pytest.MonkeyPatch) -> Iterator[S3Server]:
    with S3Server() as server:
        use(monkeypatch, server.env)
        yield server
