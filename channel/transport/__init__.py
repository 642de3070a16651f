"""Folders here and on other hosts, behind one interface."""

from pathlib import Path

from channel.errors import missing_extra
from channel.plan.locations import check_location, parse_location
from channel.transport.folder import Entry, Folder, MissingError, TransportError
from channel.transport.local import LocalFolder

__all__ = ["Entry", "Folder", "MissingError", "TransportError", "check_location", "open_folder"]


def open_folder(location: str, base: Path) -> Folder:
    """A local path is relative to `base`. A host is not contacted until the folder is used."""
    try:
        place = parse_location(location)
    except ValueError as error:
        raise TransportError(f"A location cannot be used: {error}.") from None
    if not place.scheme:
        return LocalFolder(base / place.path)
    try:
        if place.scheme == "sftp":
            from channel.transport.sftp import SftpFolder

            return SftpFolder(location, place)
        from channel.transport.s3 import S3Folder

        return S3Folder(location, place)
    except ImportError as error:
        raise TransportError(missing_extra(location, "remote", error)) from None
