"""Telling failures apart: those that pass, a full disk, and those that no input is to blame for."""

import errno
import json
import re

import pyarrow as pa

from channel.errors import ChannelError

_FULL = {errno.ENOSPC, errno.EDQUOT}
_PASSING = {
    errno.EAGAIN,
    errno.EBUSY,
    errno.ECONNRESET,
    errno.EINTR,
    errno.EIO,
    errno.EMFILE,
    errno.ENFILE,
    errno.ENOBUFS,
    errno.ENOLCK,
    errno.ENOMEM,
    errno.ESTALE,
    errno.ETIMEDOUT,
}


def system_error(error: BaseException | None) -> OSError | None:
    """The system's own error behind an exception, however that has been wrapped."""
    while error is not None:
        if isinstance(error, MemoryError):
            return OSError(errno.ENOMEM, "Out of memory")
        if isinstance(error, OSError):
            if error.errno:
                return error
            # Arrow's Parquet code keeps only the text.
            if quoted := re.search(r"Detail: \[errno (\d+)\]", str(error)):
                return OSError(int(quoted[1]), str(error))
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    return None


def is_full_disk(error: BaseException) -> bool:
    return (cause := system_error(error)) is not None and cause.errno in _FULL


def is_passing(error: BaseException) -> bool:
    return (cause := system_error(error)) is not None and cause.errno in _PASSING


def is_environmental(error: BaseException) -> bool:
    """Whether the machine, the installation or the store is at fault, and not the input in hand.

    Staged files are checked before they are read, and readers refuse bad raw files, so Parquet or
    JSON that cannot be decoded is the store's.
    """
    undecodable = pa.ArrowInvalid | json.JSONDecodeError | UnicodeDecodeError
    return isinstance(error, ChannelError | OSError | MemoryError | ImportError | undecodable)
