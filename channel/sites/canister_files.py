"""Choosing the files in a canister's do/, and moving them to its done/."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cache

from channel.intake.arrivals import UPLOAD_SUFFIXES
from channel.sites.canister_log import Logged
from channel.transport import Entry, Folder, MissingError

# A file system's 255 bytes, less room for a number.
_LONGEST_NAME = 220


def ready(folder: Folder, most_files: int, most_bytes: int) -> list[Entry]:
    """The first finished files, in the order in which they apply."""
    found = [entry for entry in folder.list("do", recursive=True) if _is_delivery(entry.name)]
    chosen: list[Entry] = []
    for entry in sorted(found, key=lambda entry: (entry.modified_ns, entry.name)):
        if len(chosen) >= most_files or most_bytes <= 0:
            break
        if not folder.is_being_written(f"do/{entry.name}"):
            chosen.append(entry)
            most_bytes -= entry.size
    return chosen


def named(
    folder: Folder, entries: Iterable[Entry], number: int, reserved: Iterable[str]
) -> list[Logged]:
    """Give each file a free name in done/: its own, or that with the log entry's number."""
    taken, files = set(reserved), []
    is_file = cache(lambda name: folder.exists(f"done/{name}"))
    for entry in entries:
        *parents, last = entry.name.split("/")
        name = ""
        for parent in parents:
            name += parent
            # An earlier file may have the name that a sub-folder now needs.
            while name in taken or is_file(name):
                name += ".d"
            name += "/"
        name += os.fsencode(last)[:_LONGEST_NAME].decode(errors="ignore") or "file"
        while name in taken or is_file(name) or folder.is_folder(f"done/{name}"):
            name += f".{number}"
        taken.add(name)
        files.append(Logged(entry.name, name, entry.size, entry.modified_ns))
    return files


def retire(folder: Folder, files: Iterable[Logged]) -> None:
    """Make those of an entry's moves that are still to be made."""
    for file in files:
        source, target = f"do/{file.name}", f"done/{file.done}"
        found = folder.stat(source)
        if not found or (found.size, found.modified_ns) != (file.size, file.modified_ns):
            continue
        if not folder.exists(target):
            with suppress(MissingError):
                folder.move(source, target, replace=False)
        elif folder.read(source) == folder.read(target):
            folder.remove(source)  # a move by copying was cut short


def _is_delivery(name: str) -> bool:
    return not any(
        not part or part.startswith(".") or part.lower().endswith(UPLOAD_SUFFIXES)
        for part in name.split("/")
    )
