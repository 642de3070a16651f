"""Feeds a file to Expat, less the runs of plainly spelt objects and counters.

Those are nearly all of a file, and a call from Expat for each element would be most of the cost.
They are lifted out by patterns that match only well-formed ASCII with no references, and only
where Expat stands between two children of a measInfo. Expat reads and checks everything else.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import cast
from xml.parsers import expat

from channel.errors import RefusedFileError
from channel.formats.advice import NeedsRuleError
from channel.formats.measurements.batch import Batch, Measured
from channel.formats.measurements.document import Document, past_limit

WINDOW = 1 << 20
MAX_MARKUP = 1 << 20  # of one tag or comment

_CANDIDATE = re.compile(rb"<(?:[\w.-]{1,32}:)?meas(?:Value|Type) ")
# Some equipment writes its stylesheet line, or a blank one, before the declaration.
_LATE_DECLARATION = re.compile(
    rb"\A(\xef\xbb\xbf|)((?:\s|<\?xml-stylesheet[^<>]*>)++)(<\?xml\s[^<>]*>)"
)
_PROLOG = 4096
_ENDED_EARLY = {
    expat.errors.XML_ERROR_NO_ELEMENTS,
    expat.errors.XML_ERROR_UNCLOSED_TOKEN,
    expat.errors.XML_ERROR_PARTIAL_CHAR,
    expat.errors.XML_ERROR_UNCLOSED_CDATA_SECTION,
}


@lru_cache(maxsize=16)
def _patterns(prefix: str) -> tuple[re.Pattern[bytes], re.Pattern[bytes]]:
    """A plain measValue, whose groups are a `Measured`, and a plain measType."""
    ns = re.escape(f"{prefix}:") if prefix else ""
    gap = r"[ \t\r\n]*+"
    text = r"[\t\r\n !#-%'-;=?-~]*+"  # no " & < >
    measured = (
        rf'<{ns}measValue measObjLdn="([ !#-%\'-;=-~]*+)" ?>{gap}'
        rf"(?:<{ns}measResults>({text})</{ns}measResults>{gap})?+"
        rf'((?:<{ns}r p="[0-9]{{1,9}}+"(?:>{text}</{ns}r>| ?/>){gap})*+)'
        rf"(?:<{ns}suspect>(?:(true|1)|false|0)</{ns}suspect>{gap})?+"
        rf"</{ns}measValue>{gap}"
    )
    counter = rf'<{ns}measType p="([0-9]{{1,9}})">({text})</{ns}measType>{gap}'
    return re.compile(measured.encode()), re.compile(counter.encode())


class Scanner:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._fed = 0
        self._lifted_lines = 0

    def batches(self, blocks: Iterator[bytes]) -> Iterator[Batch]:
        for window in _windows(blocks):
            self._scan(window)
            if (batch := self._document.take()).objects:
                yield batch
        self._feed(b"", final=True)
        if (batch := self._document.take()).objects:
            yield batch

    @property
    def _pending(self) -> int:
        """The bytes of unfinished markup that Expat holds."""
        return self._fed - max(self._document.parser.CurrentByteIndex, 0)

    def _scan(self, data: bytes) -> None:
        at = 0
        # Looking further ahead as a comment grows keeps Expat from reading it over and over.
        ahead = self._pending
        while candidate := _CANDIDATE.search(data, at + ahead):
            self._feed(data[at : candidate.start()])
            at = candidate.start()
            if self._document.in_block and not self._pending:
                at = self._lift(data, at)
            ahead = 1 + self._pending
        self._feed(data[at:])

    def _lift(self, data: bytes, start: int) -> int:
        """Take the plain counters and objects from here on, and say where they end."""
        document, at = self._document, start
        measured, counter = (pattern.match for pattern in _patterns(document.prefix))
        counters, objects = [], []
        while found := counter(data, at):
            counters.append((int(found[1]), found[2].decode().strip()))
            at = found.end()
        if counters:
            document.count_text(at - start)
            document.add_counters(counters)
        while found := measured(data, at):
            objects.append(found.groups())
            at = found.end()
        if objects:
            document.add_objects(cast(list[Measured], objects))
        self._lifted_lines += data.count(b"\n", start, at)
        return at

    def _feed(self, data: bytes, final: bool = False) -> None:
        try:
            self._document.parser.Parse(data, final)
        except expat.ExpatError as error:
            line, cause = error.lineno + self._lifted_lines, expat.errors.messages[error.code]
            if final and cause in _ENDED_EARLY:
                raise RefusedFileError(
                    f"The XML is cut short: it ends on line {line:,}, before its closing tag. "
                    "Deliver the whole file again."
                ) from None
            raise RefusedFileError(
                f"The XML is not well-formed on line {line:,}: {cause}."
            ) from None
        except (ValueError, LookupError) as error:
            raise NeedsRuleError(
                f"The encoding that the XML declares cannot be read unaided ({error}). Name it.",
                encoding="utf-8",
            ) from None
        self._fed += len(data)
        if self._pending > MAX_MARKUP:
            raise past_limit(f"A tag or comment has over {MAX_MARKUP >> 20} MiB")


def _windows(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """The bytes in short stretches, with the declaration first."""
    block = b""
    while len(block) < _PROLOG and (more := next(blocks, None)) is not None:
        block += more
    yield _LATE_DECLARATION.sub(rb"\1\3\2", block[:_PROLOG]) + block[_PROLOG:WINDOW]
    yield from _cut(block, max(WINDOW, _PROLOG))
    for block in blocks:
        yield from _cut(block, 0)


def _cut(block: bytes, start: int) -> Iterator[bytes]:
    return (block[at : at + WINDOW] for at in range(start, len(block), WINDOW))
