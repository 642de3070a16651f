"""Local files and folders that appear whole, and outlast a power cut."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

_sync_file_range = getattr(ctypes.CDLL(None), "sync_file_range", None)
_START_WRITING = 2
_SLOW_TO_SYNC = 1 << 20  # bytes


@contextmanager
def whole(path: Path, draft_name: str) -> Iterator[BinaryIO]:
    """Write a file that appears only when it is complete. Until then it has the draft's name."""
    make_folder(path.parent)
    draft = path.with_name(draft_name)
    try:
        with draft.open("wb") as file:
            yield file
        publish(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def publish(draft: Path, path: Path) -> None:
    sync(draft)
    os.rename(draft, path)
    sync(path.parent)


def make_folder(*folders: Path) -> None:
    parents = {folder.parent for folder in folders if not folder.is_dir()}
    if parents:
        make_folder(*parents)
        for folder in folders:
            folder.mkdir(exist_ok=True)
        sync(*parents)


def begin_sync(path: Path) -> None:
    """Where the system allows, set the disk to work on a file now, so that `sync` waits less."""
    if _sync_file_range and path.stat().st_size > _SLOW_TO_SYNC:
        with path.open("rb", buffering=0) as file:
            _sync_file_range(file.fileno(), ctypes.c_int64(0), ctypes.c_int64(0), _START_WRITING)


def sync(*paths: Path) -> None:
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
