"""The raw files that wait in a do/ folder, and the names they take when they leave it."""

import os
from dataclasses import dataclass
from pathlib import Path

from channel.errors import ChannelError

# A file system's 255 bytes, less room for a number and ".rejects.csv".
_LONGEST_NAME = 220


@dataclass(frozen=True)
class Arrival:
    path: Path
    status: os.stat_result

    @property
    def name(self) -> str:
        return as_text(self.path.name)


def as_text(name: str) -> str:
    """Valid text, whatever bytes the file system holds."""
    return os.fsencode(name).decode(errors="backslashreplace")


def waiting(folder: Path) -> list[Arrival]:
    """Files in the order in which they apply: by modification time, then by name."""
    if not folder.is_dir():
        return []
    found = []
    with os.scandir(folder) as entries:
        for entry in entries:
            try:
                if not entry.name.startswith(".") and entry.is_file():
                    found.append(Arrival(folder / entry.name, entry.stat()))
            except FileNotFoundError:
                continue
    return sorted(found, key=lambda arrival: (arrival.status.st_mtime_ns, arrival.path.name))


def check_movable(folder: Path) -> None:
    if not os.access(folder, os.W_OK | os.X_OK):
        raise ChannelError(
            f"Files cannot be moved in or out of {folder}. Give this user write access."
        )


def free_name(arrival: Arrival, number: int, folder: Path, failed: Path) -> str:
    """The file's own name, or with its number after it if that or a note's name is taken."""
    name = os.fsdecode(os.fsencode(arrival.path.name)[:_LONGEST_NAME])
    while any(map(os.path.lexists, (f"{folder}/{name}", f"{failed}/{name}.rejects.csv"))):
        name = f"{name}.{number}"
    return name
