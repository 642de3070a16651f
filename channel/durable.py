"""Local files and folders that appear whole, and outlast a power cut."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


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


def make_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync(folder.parent)


def sync(*paths: Path) -> None:
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
