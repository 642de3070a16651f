"""Readers of raw files. Every format gives the same `Readings`."""

from channel.formats.names import KeyMemo
from channel.formats.raw_file import RawFile
from channel.formats.readings import REJECTS, Readings

__all__ = ["REJECTS", "KeyMemo", "RawFile", "Readings"]
