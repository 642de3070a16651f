"""A folder behind an SFTP server. SSH guards the bytes on the way, and sizes are compared."""

import errno
import posixpath
import shutil
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, BinaryIO

import paramiko
from paramiko.sftp import CMD_DATA, CMD_EXTENDED, CMD_READ, int64

from channel.intake.arrivals import QUIET_SECONDS
from channel.plan.locations import Location
from channel.transport import ssh
from channel.transport.folder import Entry, Folder, check_size, draft_name, is_hidden

# Every server answers a read of this size. So many are asked for at once, to fill a long link.
_BLOCK = 32768
_WINDOW = 32


class _Replies(dict[int, bytes]):
    def _async_response(self, kind: int, message: paramiko.Message, number: int) -> None:
        self[number] = message.get_string() if kind == CMD_DATA else b""


class SftpFolder(Folder):
    def __init__(self, location: str, place: Location) -> None:
        super().__init__(location)
        self._place = place
        self._session: tuple[paramiko.SSHClient, paramiko.SFTPClient] | None = None

    @property
    def _sftp(self) -> Any:
        if self._session is None:
            self._session = ssh.connect(self._place)
        return self._session[1]

    def _disconnect(self) -> None:
        if self._session:
            client, self._session = self._session[0], None
            client.close()

    def _is_passing(self, error: BaseException) -> bool:
        if isinstance(error, OSError):
            if error.filename or isinstance(error, FileNotFoundError | PermissionError):
                return False
            # The server's refusals and a closed link both come as a plain OSError.
            broken = self._session is None or self._session[1].sock.closed
            return broken or isinstance(error, TimeoutError | ConnectionError)
        return isinstance(error, paramiko.SSHException | EOFError) or super()._is_passing(error)

    def _path(self, name: str) -> str:
        return posixpath.normpath(posixpath.join(self._place.path, name))

    def _list(self, sub: str, recursive: bool) -> Iterator[Entry]:
        prefixes = [""]
        while prefixes:
            prefix = prefixes.pop()
            path = self._path(posixpath.join(sub, prefix))
            try:
                entries = self._sftp.listdir_attr(path)
            except FileNotFoundError:
                continue
            for entry in entries:
                name = prefix + entry.filename
                if stat.S_ISREG(entry.st_mode):
                    yield _entry(name, entry)
                elif stat.S_ISLNK(entry.st_mode):
                    with suppress(FileNotFoundError):
                        yield self._stat(posixpath.join(sub, name))._replace(name=name)
                elif stat.S_ISDIR(entry.st_mode) and recursive and not is_hidden(entry.filename):
                    prefixes.append(f"{name}/")

    def _stat(self, name: str) -> Entry:
        status = self._sftp.stat(self._path(name))
        if not stat.S_ISREG(status.st_mode):
            raise FileNotFoundError(errno.ENOENT, "No such file")
        return _entry(name, status)

    def _is_folder(self, sub: str) -> bool:
        return self._has_folder(self._path(sub))

    def _has_folder(self, path: str) -> bool:
        try:
            return stat.S_ISDIR(self._sftp.stat(path or ".").st_mode)
        except FileNotFoundError:
            return False

    def _make_folder(self, sub: str) -> None:
        self._make_path(self._path(sub))

    def _make_path(self, path: str) -> None:
        if self._has_folder(path):
            return
        if (parent := posixpath.dirname(path)) != path:
            self._make_path(parent)
        try:
            self._sftp.mkdir(path)
        except OSError:
            if not self._has_folder(path):
                raise

    def _get(self, name: str, into: BinaryIO) -> None:
        sftp, replies, arrived = self._sftp, _Replies(), 0
        file = sftp.open(self._path(name), "rb")
        size = file.stat().st_size
        for start in range(0, size, _BLOCK * _WINDOW):
            end = min(start + _BLOCK * _WINDOW, size)
            asked = [
                sftp._async_request(
                    replies, CMD_READ, file.handle, int64(at), min(_BLOCK, size - at)
                )
                for at in range(start, end, _BLOCK)
            ]
            while len(replies) < len(asked):
                sftp._read_response()
            for number in asked:
                arrived += into.write(replies.pop(number))
        file.close()
        check_size(arrived, size)

    def _put(self, content: BinaryIO, name: str) -> None:
        sftp, target = self._sftp, self._path(name)
        self._make_path(parent := posixpath.dirname(target))
        draft = posixpath.join(parent, draft_name())
        try:
            file = sftp.open(draft, "wb", 0)
            file.set_pipelined(True)
            shutil.copyfileobj(content, file, _BLOCK)
            try:
                sftp._request(CMD_EXTENDED, "fsync@openssh.com", file.handle)
            except OSError as error:
                if not _is_unsupported(error):
                    raise
            file.close()
            check_size(sftp.stat(draft).st_size, content.tell())
            self._replace(draft, target)
        except OSError as error:
            if not self._is_passing(error):
                with suppress(OSError):
                    sftp.remove(draft)
            raise

    def _replace(self, source: str, target: str) -> None:
        try:
            self._sftp.posix_rename(source, target)
        except OSError as error:
            if not _is_unsupported(error):
                raise
            self._sftp.stat(source)
            with suppress(FileNotFoundError):
                self._sftp.remove(target)
            self._sftp.rename(source, target)

    def _move(self, source: str, target: str, replace: bool) -> None:
        self._make_folder(posixpath.dirname(target))
        if not replace:
            with suppress(FileNotFoundError):
                self._stat(target)
                return
        self._replace(self._path(source), self._path(target))

    def _remove(self, name: str) -> None:
        self._sftp.remove(self._path(name))

    def _is_being_written(self, name: str) -> bool:
        """SFTP cannot tell who has a file open, so this is fresh text that stops in mid-line."""
        entry = self._stat(name)
        if abs(time.time() - entry.modified_ns / 1e9) >= QUIET_SECONDS:
            return False
        file = self._sftp.open(self._path(name), "rb")
        file.seek(max(entry.size - 256, 0))
        end: bytes = file.read(256)
        file.close()
        is_text = not end.translate(None, bytes(range(32, 256)) + b"\t\r\n")
        return is_text and not end.endswith((b"\n", b"\r", b">"))


def _entry(name: str, status: Any) -> Entry:
    return Entry(name, status.st_size, status.st_mtime * 10**9)


def _is_unsupported(error: OSError) -> bool:
    return "support" in str(error).lower()
