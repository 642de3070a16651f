"""What every kind of folder promises: whole files, checked transfers and one kind of failure."""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, NamedTuple, Self, TypeVar

from tenacity import (
    Retrying,
    retry_if_exception,
    stop_after_attempt,
    stop_after_delay,
    wait_exponential,
)

from channel import durable
from channel.errors import ChannelError

T = TypeVar("T")

# Seconds that a host may stay silent. No new try begins once a call has lasted this long.
TIMEOUT = 5.0
_TRIES = 4
_FIRST_WAIT = 0.05

_DRAFT = ".channel-part"


class TransportError(ChannelError):
    """A folder cannot be reached or used. The message holds no secret."""


class MissingError(TransportError):
    """The folder was reached, and the file is not in it."""


class GarbledError(Exception):
    """What arrived is not what was sent."""


class Entry(NamedTuple):
    name: str  # its path below the sub-folder that was listed
    size: int
    modified_ns: int


Entries = list[Entry]


class Folder(ABC):
    """Names are relative, with `/` between their parts. Sub-folders are made as files need them."""

    def __init__(self, location: str) -> None:
        self.location = location

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._disconnect()

    def list(self, sub: str = "", recursive: bool = False) -> Entries:
        """The files in a sub-folder, by name; none if it is absent. Hidden folders are left out."""
        found = self._do("list", sub, lambda: [*self._list(sub.strip("/"), recursive)])
        return sorted(entry for entry in found if not entry.name.endswith(_DRAFT))

    def stat(self, name: str) -> Entry | None:
        try:
            return self._do("look at", name, lambda: self._stat(name))
        except MissingError:
            return None

    def exists(self, name: str) -> bool:
        """Whether there is a file of this name."""
        return self.stat(name) is not None

    def is_folder(self, sub: str = "") -> bool:
        return self._do("look at", sub, lambda: self._is_folder(sub))

    def make_folder(self, sub: str) -> None:
        self._do("create", sub, lambda: self._make_folder(sub))

    def read(self, name: str) -> bytes | None:
        def act() -> bytes:
            self._get(name, content := BytesIO())
            return content.getvalue()

        try:
            return self._do("read", name, act)
        except MissingError:
            return None

    def write(self, name: str, content: bytes) -> None:
        self._do("write", name, lambda: self._put(BytesIO(content), name))

    def download(self, name: str, local: Path) -> None:
        def act() -> None:
            with whole(local) as file:
                self._get(name, file)

        self._do("fetch", name, act)

    def upload(self, local: Path, name: str) -> None:
        def act() -> None:
            with local.open("rb") as file:
                self._put(file, name)

        self._do("send", name, act)

    def move(self, source: str, target: str, replace: bool = True) -> None:
        """Harmless to repeat. Without `replace`, nothing happens if the target exists."""

        def act() -> None:
            try:
                self._move(source, target, replace)
            except FileNotFoundError:
                self._stat(target)

        self._check(target)
        self._do("move", source, act)

    def remove(self, name: str) -> None:
        """Harmless to repeat."""
        try:
            self._do("remove", name, lambda: self._remove(name))
        except MissingError:
            return

    def is_being_written(self, name: str) -> bool:
        """Whether another program seems not to have finished a file."""
        try:
            return self._do("read", name, lambda: self._is_being_written(name))
        except MissingError:
            return True

    def _do(self, verb: str, name: str, act: Callable[[], T]) -> T:
        self._check(name)
        retrying = Retrying(
            retry=retry_if_exception(self._is_passing),
            wait=wait_exponential(_FIRST_WAIT),
            stop=stop_after_attempt(_TRIES) | stop_after_delay(TIMEOUT),
            after=lambda _: self._disconnect(),
            reraise=True,
        )
        try:
            return retrying(act)
        except TransportError:
            raise
        except Exception as error:
            kind = MissingError if isinstance(error, FileNotFoundError) else TransportError
            raise kind(self._explain(f"{verb} {name}".strip(), error)) from None

    def _check(self, name: str) -> None:
        if name.startswith("/") or ".." in name.split("/"):
            raise TransportError(f"{name!r} is not a name inside {self.location}.")

    def _explain(self, action: str, error: Exception) -> str:
        if self._is_passing(error) and not isinstance(error, GarbledError):
            # One outage has one message, however it shows, so that it is reported once.
            return f"Cannot reach {self.location}: the host does not answer, or the link broke."
        return f"Cannot {action} in {self.location}: {self._reason(error).rstrip('.')}."

    def _reason(self, error: Exception) -> str:
        return getattr(error, "strerror", None) or str(error) or type(error).__name__

    def _is_passing(self, error: BaseException) -> bool:
        return isinstance(error, GarbledError)

    def _disconnect(self) -> None:
        return

    # These raise FileNotFoundError for a missing file, and for nothing else.

    @abstractmethod
    def _list(self, sub: str, recursive: bool) -> Iterator[Entry]: ...

    @abstractmethod
    def _stat(self, name: str) -> Entry: ...

    @abstractmethod
    def _is_folder(self, sub: str) -> bool: ...

    @abstractmethod
    def _make_folder(self, sub: str) -> None: ...

    @abstractmethod
    def _get(self, name: str, into: BinaryIO) -> None: ...

    @abstractmethod
    def _put(self, content: BinaryIO, name: str) -> None: ...

    @abstractmethod
    def _move(self, source: str, target: str, replace: bool) -> None: ...

    @abstractmethod
    def _remove(self, name: str) -> None: ...

    @abstractmethod
    def _is_being_written(self, name: str) -> bool: ...


def is_hidden(folder_name: str) -> bool:
    return folder_name.startswith(".") or folder_name == "lost+found"


def draft_name() -> str:
    return f".{secrets.token_hex(8)}{_DRAFT}"


def check_size(arrived: int, sent: int) -> None:
    if arrived != sent:
        raise GarbledError(f"{arrived} of its {sent} bytes arrived")


def whole(path: Path) -> AbstractContextManager[BinaryIO]:
    """Write a local file that appears only when it is complete and durable."""
    return durable.whole(path, draft_name())
