"""A folder on this host, or on a disk that is mounted here."""

import errno
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from channel.durable import make_folder, sync
from channel.intake import arrivals
from channel.transport.folder import Entry, Folder, is_hidden, whole


class LocalFolder(Folder):
    def __init__(self, root: Path) -> None:
        super().__init__(os.fspath(root))
        self.root = root

    def _list(self, sub: str, recursive: bool) -> Iterator[Entry]:
        prefixes = [""]
        while prefixes:
            prefix = prefixes.pop()
            try:
                entries = list(os.scandir(self.root / sub / prefix))
            except (FileNotFoundError, NotADirectoryError):
                continue
            for entry in entries:
                with suppress(FileNotFoundError):
                    if entry.is_file():
                        status = entry.stat()
                        yield Entry(prefix + entry.name, status.st_size, status.st_mtime_ns)
                    elif recursive and not is_hidden(entry.name) and not entry.is_symlink():
                        prefixes.append(f"{prefix}{entry.name}/")

    def _stat(self, name: str) -> Entry:
        with suppress(NotADirectoryError):
            if stat.S_ISREG((status := (self.root / name).stat()).st_mode):
                return Entry(name, status.st_size, status.st_mtime_ns)
        raise FileNotFoundError(errno.ENOENT, "No such file")

    def _is_folder(self, sub: str) -> bool:
        return (self.root / sub).is_dir()

    def _make_folder(self, sub: str) -> None:
        make_folder(self.root / sub)

    def _get(self, name: str, into: BinaryIO) -> None:
        with (self.root / name).open("rb") as file:
            shutil.copyfileobj(file, into)

    def _put(self, content: BinaryIO, name: str) -> None:
        with whole(self.root / name) as file:
            shutil.copyfileobj(content, file)

    def _move(self, source: str, target: str, replace: bool) -> None:
        old, new = self.root / source, self.root / target
        make_folder(new.parent)
        if not replace and os.path.lexists(new):
            return
        try:
            os.rename(old, new)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            status = old.stat()
            with whole(new) as file:
                self._get(source, file)
                file.flush()
                os.utime(file.fileno(), ns=(status.st_atime_ns, status.st_mtime_ns))
            old.unlink()
        for folder in {new.parent, old.parent}:
            sync(folder)

    def _remove(self, name: str) -> None:
        (self.root / name).unlink()
        sync((self.root / name).parent)

    def _is_being_written(self, name: str) -> bool:
        path = self.root / name
        return arrivals.is_being_written(arrivals.Arrival(path, path.stat(), name))
