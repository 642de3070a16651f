"""Graphite plaintext: `path[;tag=value…] value time`."""

import pyarrow.compute as pc

from channel.formats.buffers import text_array, to_flags
from channel.formats.linewise.catalogue import BadKeyError, tag_set
from channel.formats.linewise.points import PointReader, Points
from channel.formats.linewise.text import Lines, Text, replaced, words
from channel.formats.sieve import Sieve
from channel.formats.tabular import Context


class GraphiteReader(PointReader):
    def __init__(self, text: Text, context: Context) -> None:
        super().__init__(text, context, _split_path)
        self.facts = {
            "format": "graphite",
            "resource": "the tags, or the path less its last part",
            "metric": "the last part of the path, or with tags all of it",
        }

    def _points(self, lines: Lines, sieve: Sieve) -> Points:
        (paths, values, times), counts = words(lines.cells, 3)
        sieve.reject(counts != 3, "expected a path, a value and a time, with spaces between them")
        on_arrival = to_flags(pc.equal(times, text_array(["-1"])[0]))
        return self._one_each(paths, values, replaced(times, on_arrival, ""), sieve)


def _split_path(key: str) -> tuple[str, str]:
    if ";" not in key:
        resource, _, metric = key.rpartition(".")
        return resource, metric
    path, *parts = key.split(";")
    tags = [part.partition("=")[::2] for part in parts]
    if not all(map(all, tags)):
        raise BadKeyError("a tag is not written as ;name=value")
    return tag_set(tags, "tag"), path
