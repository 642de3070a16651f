"""A prefix in an S3 bucket. The server checks each upload's MD5, and shows only whole objects."""

import base64
import errno
import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, BinaryIO

import aiohttp
import s3fs
from botocore import exceptions
from fsspec.asyn import sync

from channel.plan.locations import Location
from channel.transport import folder
from channel.transport.folder import Entry, Folder, GarbledError, check_size, is_hidden

_BLOCK = 1 << 20
_BROKEN = (
    *(exceptions.ConnectionError, exceptions.HTTPClientError, exceptions.IncompleteReadError),
    *(aiohttp.ClientError, ConnectionError, TimeoutError),
)
_PASSING = ("BadDigest", "IncompleteBody", "RequestTimeout", "SlowDown")


@lru_cache(maxsize=4)
def _connection(timeout: float, *_: object) -> Any:
    """A client is costly to make, so one serves for as long as its settings stand."""
    limits = {"connect_timeout": timeout, "read_timeout": timeout}
    system = s3fs.S3FileSystem(
        skip_instance_cache=True,
        config_kwargs=limits | {"retries": {"total_max_attempts": 1}},
    )
    system.connect()
    return system


class S3Folder(Folder):
    def __init__(self, location: str, place: Location) -> None:
        super().__init__(location)
        self._bucket = place.host
        self._prefix = f"{place.path}/" if place.path else ""

    @property
    def _system(self) -> Any:
        settings = sorted(item for item in os.environ.items() if item[0].startswith("AWS_"))
        return _connection(folder.TIMEOUT, os.getpid(), *settings)

    def _call(self, method: str, into: BinaryIO | None = None, **arguments: Any) -> Any:
        """One request, without the retries of s3fs, which would multiply the folder's own."""
        system = self._system

        async def request() -> Any:
            reply = await getattr(system.s3, method)(Bucket=self._bucket, **arguments)
            if into is not None:
                async with reply["Body"]:
                    while block := await reply["Body"].read(_BLOCK):
                        into.write(block)
            return reply

        async def outcome() -> Any:
            try:
                return await request()
            except Exception as error:
                return [error]  # `sync` would turn a timeout into an error of its own

        try:
            reply = sync(system.loop, outcome)
            if isinstance(reply, list):
                raise reply[0]
        except exceptions.ClientError as error:
            if _code(error) in ("404", "NoSuchKey"):
                raise FileNotFoundError(errno.ENOENT, "No such file") from None
            raise
        return reply

    def _is_passing(self, error: BaseException) -> bool:
        if isinstance(error, exceptions.ClientError):
            status: int = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
            return status >= 500 or _code(error) in _PASSING
        return isinstance(error, _BROKEN) or super()._is_passing(error)

    def _reason(self, error: Exception) -> str:
        """The server's and the library's own words may quote credentials, so they are left out."""
        if isinstance(error, exceptions.NoCredentialsError | exceptions.PartialCredentialsError):
            return "no credentials were found. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
        if isinstance(error, exceptions.ClientError):
            return f"the server answered {_code(error)}"
        if isinstance(error, OSError | GarbledError):
            return super()._reason(error)
        return f"{type(error).__name__}. Check the bucket's name and the AWS_* variables"

    def _below(self, sub: str) -> str:
        return f"{self._prefix}{sub}/" if sub else self._prefix

    def _list(self, sub: str, recursive: bool) -> Iterator[Entry]:
        prefix = self._below(sub)
        options: dict[str, Any] = {} if recursive else {"Delimiter": "/"}
        while True:
            page = self._call("list_objects_v2", Prefix=prefix, **options)
            for item in page.get("Contents", ()):
                *parents, last = (name := item["Key"][len(prefix) :]).split("/")
                if last and not any(map(is_hidden, parents)):
                    yield _entry(name, item["Size"], item)
            if not page.get("IsTruncated"):
                return
            options["ContinuationToken"] = page["NextContinuationToken"]

    def _stat(self, name: str) -> Entry:
        head = self._call("head_object", Key=self._prefix + name)
        return _entry(name, head["ContentLength"], head)

    def _is_folder(self, sub: str) -> bool:
        """The top exists if the bucket does, since an empty prefix leaves no trace."""
        page = self._call("list_objects_v2", Prefix=self._below(sub), MaxKeys=1)
        return not sub or bool(page.get("Contents"))

    def _make_folder(self, sub: str) -> None:
        return

    def _get(self, name: str, into: BinaryIO) -> None:
        reply = self._call("get_object", into, Key=self._prefix + name)
        check_size(into.tell(), reply["ContentLength"])

    def _put(self, content: BinaryIO, name: str) -> None:
        body = content.read()
        digest = base64.b64encode(hashlib.md5(body, usedforsecurity=False).digest()).decode()
        self._call("put_object", Key=self._prefix + name, Body=body, ContentMD5=digest)

    def _move(self, source: str, target: str, replace: bool) -> None:
        if not replace:
            with suppress(FileNotFoundError):
                self._stat(target)
                return
        origin = {"Bucket": self._bucket, "Key": self._prefix + source}
        self._call("copy_object", Key=self._prefix + target, CopySource=origin)
        self._remove(source)

    def _remove(self, name: str) -> None:
        self._call("delete_object", Key=self._prefix + name)

    def _is_being_written(self, name: str) -> bool:
        return False


def _entry(name: str, size: int, item: Any) -> Entry:
    """Whole seconds, since a listing may be more exact than an object's own header."""
    return Entry(name, size, int(item["LastModified"].timestamp()) * 10**9)


def _code(error: Any) -> str:
    return str(error.response.get("Error", {}).get("Code", ""))
