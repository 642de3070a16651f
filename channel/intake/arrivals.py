"""The raw files that wait in a do/ folder, and the names they take when they leave it."""

import errno
import fcntl
import os
import signal
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from channel.errors import ChannelError

UPLOAD_SUFFIXES = (".tmp", ".part", ".filepart", ".partial", ".crdownload")

# Where the system cannot say whether a file is open, text that stops in mid-line is taken only
# after this long without a change.
QUIET_SECONDS = 30

# A file system's 255 bytes, less room for a number and ".rejects.csv".
_LONGEST_NAME = 220


@dataclass(frozen=True)
class Arrival:
    path: Path
    status: os.stat_result
    relative: str  # its path below do/

    @property
    def name(self) -> str:
        return as_text(self.relative)


def as_text(name: str) -> str:
    """Valid text, whatever bytes the file system holds."""
    return os.fsencode(name).decode(errors="backslashreplace")


def waiting(folder: Path) -> list[Arrival]:
    """Files in the order in which they apply: by modification time, then by name."""
    return sorted(_walk(folder), key=lambda arrival: (arrival.status.st_mtime_ns, arrival.relative))


def is_being_written(arrival: Arrival) -> bool:
    with open(arrival.path, "rb", buffering=0) as file:
        if (has_writer := _has_writer(file.fileno())) is not None:
            return has_writer
        fresh = abs(time.time() - arrival.status.st_mtime) < QUIET_SECONDS
        return fresh and stops_in_mid_line(file.fileno())


def stops_in_mid_line(descriptor: int) -> bool:
    """True for an empty file too, but not for a packed or binary one, whose format shows a cut."""
    size = os.fstat(descriptor).st_size
    end = os.pread(descriptor, 256, max(size - 256, 0))
    is_text = not end.translate(None, bytes(range(32, 256)) + b"\t\r\n")
    return is_text and not end.endswith((b"\n", b"\r", b">"))


def check_movable(folder: Path) -> None:
    if not os.access(folder, os.W_OK | os.X_OK):
        raise ChannelError(
            f"Files cannot be moved in or out of {folder}. Give this user write access."
        )


def free_name(arrival: Arrival, number: int, folder: Path, failed: Path) -> str:
    """The file's own path, or with its number after it if that or a note's name is taken."""
    *parents, name = arrival.relative.split("/")
    for depth in range(len(parents)):
        # An earlier file may have the name that a sub-folder now needs.
        while any(base.joinpath(*parents[: depth + 1]).is_file() for base in (folder, failed)):
            parents[depth] += ".d"
    name = "/".join([*parents, os.fsdecode(os.fsencode(name)[:_LONGEST_NAME])])
    while os.path.lexists(f"{folder}/{name}") or os.path.lexists(f"{failed}/{name}.rejects.csv"):
        name = f"{name}.{number}"
    return name


def _walk(top: Path) -> Iterator[Arrival]:
    folders = [(top, "")]
    while folders:
        folder, prefix = folders.pop()
        try:
            entries = list(os.scandir(folder))
        except (FileNotFoundError, NotADirectoryError):
            continue
        for entry in entries:
            if entry.name.startswith(".") or entry.name.lower().endswith(UPLOAD_SUFFIXES):
                continue
            try:
                if entry.is_dir(follow_symlinks=False):
                    # The system keeps this one, which is not ours to read, at the top of a disk.
                    if entry.name != "lost+found":
                        folders.append((folder / entry.name, f"{prefix}{entry.name}/"))
                elif entry.is_file():
                    yield Arrival(folder / entry.name, entry.stat(), prefix + entry.name)
            except FileNotFoundError:
                continue


def _has_writer(descriptor: int) -> bool | None:
    """Linux refuses a read lease on a file that is open for writing. None where there are no
    leases: on other systems and network disks, and on another user's files."""
    if not hasattr(fcntl, "F_SETLEASE"):
        return None
    try:
        # A writer that comes during the lease signals us, and the usual signal would be fatal.
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        return True if error.errno == errno.EAGAIN and _is_local(descriptor) else None
    fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    return False


def _is_local(descriptor: int) -> bool:
    """NFS and SMB refuse a lease in the same way whether or not there is a writer."""
    device = os.fstat(descriptor).st_dev
    number = f"{os.major(device)}:{os.minor(device)}"
    mounts = Path("/proc/self/mountinfo").read_text(errors="replace").splitlines()
    kinds = (line.partition(" - ")[2] for line in mounts if line.split()[2] == number)
    return not next(kinds, "").startswith(("nfs", "cifs", "smb"))
