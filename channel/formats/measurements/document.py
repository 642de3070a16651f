"""Follows a measurement file's elements as Expat reports them, and gathers its objects."""

import re
from typing import NoReturn
from xml.parsers import expat

from channel.errors import RefusedFileError
from channel.formats.measurements.batch import Batch, Block, Measured
from channel.formats.measurements.naming import node_name

MAX_DEPTH = 32
MAX_ENTITY_LENGTH = 256
MAX_TEXT = 4 << 20  # of one object's results, or one block's counter names
MAX_NODE_NAME = 1024  # these two are repeated for each object or bin
MAX_COUNTER_NAME = 256
MAX_COUNTERS = 100_000  # in one block
MAX_NAMES = 10_000  # distinct names of elements, attributes and entities; Expat keeps them all

_ROOTS = ("measCollecFile", "measDataFile", "MeasDataFile")
# The elements that are read, by parent. Any other is passed over with all that is in it.
_CHILDREN = {
    "root": ("fileHeader", "measData"),
    "fileHeader": ("fileSender",),
    "measData": ("managedElement", "measEntity", "measInfo"),
    "measInfo": ("granPeriod", "measTypes", "measType", "measValue"),
    "measValue": ("measResults", "r", "suspect"),
}
_TEXTS = ("measTypes", "measType", "measResults", "r", "suspect")
_POSITION = re.compile(r"\s*\+?0*([0-9]{1,9})\s*")
_NESTED_ENTITY = re.compile(r"<|&(?!#|(?:amp|lt|gt|quot|apos);)")
_ESCAPES = str.maketrans({"<": "&lt;", '"': "&quot;"})


class Document:
    def __init__(self, encoding: str | None, unnamed: str) -> None:
        """`unnamed` stands for the node in a file that names none."""
        self.parser = parser = expat.ParserCreate(encoding, " ")
        parser.namespace_prefixes = parser.buffer_text = True
        parser.StartElementHandler = self._start
        parser.EndElementHandler = self._end
        parser.CharacterDataHandler = self._characters
        parser.StartCdataSectionHandler = parser.EndCdataSectionHandler = self._toggle_cdata
        parser.StartNamespaceDeclHandler = lambda prefix, _: self._remember(f"xmlns:{prefix}")
        parser.EntityDeclHandler = self._entity
        parser.NotStandaloneHandler = parser.AttlistDeclHandler = _refuse_dtd
        self.header: dict[str, str] = {}
        self.prefix = ""  # that the current measInfo has
        self.path: list[str] = []  # the open elements; "" for one that is passed over
        self._unnamed = unnamed
        self._namespace = ""
        self._names: set[str] = set()
        self._in_cdata = False
        self._sender = self._node = ""
        self._block = Block("", "")
        self._batch = Batch(1)
        self._text: list[str] = []
        self._size = self._batch_size = 0
        self._p: int | None = None
        self._object = ""
        self._parts: dict[str, list[str]] = {}

    @property
    def in_block(self) -> bool:
        """Whether an element that began here would be a child of a measInfo."""
        return self.path[-1:] == ["measInfo"] and not self._in_cdata

    def take(self) -> Batch:
        """The objects that have ended since the last call."""
        batch = self._batch
        self._batch, self._batch_size = Batch(batch.first + len(batch.objects)), 0
        return batch

    def add_objects(self, objects: list[Measured]) -> None:
        self._batch.add(self._block, objects)

    def add_counters(self, counters: list[tuple[int, str]]) -> None:
        block = self._heading()
        for p, name in counters:
            if len(block.id) + len(name) > MAX_COUNTER_NAME:
                raise past_limit(f"A counter's name and id have over {MAX_COUNTER_NAME} characters")
            block.declare(p, name)
        if len(block.counters) > MAX_COUNTERS:
            raise past_limit(f"A measInfo has over {MAX_COUNTERS:,} counters")

    def count_text(self, size: int) -> None:
        self._size += size
        if self._size > MAX_TEXT:
            raise past_limit(f"A measValue or a list of counters has over {MAX_TEXT >> 20} MiB")

    def _heading(self) -> Block:
        if self._block.objects:
            raise RefusedFileError(
                "A measInfo gives a period or counters after its first measValue, so it is not "
                "clear which objects they apply to."
            )
        return self._block

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        self._remember(name, *attributes)
        self._count_expansion(sum(map(len, attributes.values())))
        namespace, tag, prefix = [*name.split(" "), ""][:3] if " " in name else ("", name, "")
        if not self.path:
            if tag not in _ROOTS:
                raise RefusedFileError(
                    f"The file is XML with the root element <{tag}>. The XML that is read is 3GPP "
                    "performance data: <measCollecFile> (TS 32.435) or <measDataFile> (TS 28.532)."
                )
            self._namespace, tag = namespace, "root"
        elif len(self.path) == MAX_DEPTH:
            raise past_limit(f"Elements are nested over {MAX_DEPTH} deep")
        elif self.path[-1] in _TEXTS:
            self._characters(f"<{tag}>")  # so that the text around it is not taken for a number
            tag = ""
        elif namespace not in (self._namespace, ""):
            tag = ""
        elif tag not in _CHILDREN.get(self.path[-1], ()):
            if tag in ("measInfo", "measValue", "measResults", "r") and self.path[-1]:
                raise RefusedFileError(f"A <{tag}> stands where the 3GPP schemas allow none.")
            tag = ""
        self.path.append(tag)
        if tag in _TEXTS:
            position = _POSITION.fullmatch(attributes.get("p", ""))
            self._text, self._p = [], int(position[1]) if position else None
            self.count_text(16)
        elif tag == "measValue":
            self._object, self._parts, self._size = attributes.get("measObjLdn", ""), {}, 0
        elif tag == "measInfo":
            node = node_name(self.header.get("dnPrefix", ""), self._node, self._unnamed)
            if len(node) > MAX_NODE_NAME:
                raise past_limit(f"A node's name has over {MAX_NODE_NAME:,} characters")
            self._block = Block(node, attributes.get("measInfoId", "").strip())
            self.prefix, self._size = prefix, 0
        elif tag == "granPeriod":
            block = self._heading()
            block.end = attributes.get("endTime", "").strip()
            block.duration = attributes.get("duration", "").strip()
        elif tag in ("managedElement", "measEntity"):
            self._node = attributes.get("localDn") or self._node or attributes.get("userLabel", "")
        elif tag == "measData":
            self._node = self._sender
        elif tag == "fileSender":
            self._sender = attributes.get("localDn") or attributes.get("senderName", "")
        elif tag == "fileHeader":
            self.header = attributes

    def _characters(self, text: str) -> None:
        if self.path and self.path[-1] in _TEXTS:
            self.count_text(len(text))
            self._count_expansion(len(text))
            self._text.append(text)

    def _end(self, name: str) -> None:
        tag = self.path.pop()
        if tag == "measValue":
            listed = self._parts.get("measResults")
            measured = (
                self._object.encode(),
                None if listed is None else " ".join(listed).encode(),
                "".join(self._parts.get("r", ())).encode(),
                b"true" if {"true", "1"} & set(self._parts.get("suspect", ())) else None,
            )
            self.add_objects([measured])
        elif tag in _TEXTS:
            text = "".join(self._text).strip()
            if tag == "measTypes":
                self.add_counters(list(enumerate(text.split(), len(self._block.counters) + 1)))
            elif tag == "measType":
                self.add_counters([] if self._p is None else [(self._p, text)])
            elif tag == "r":
                p = -1 if self._p is None else self._p
                self._parts.setdefault(tag, []).append(f'<r p="{p}">{text.translate(_ESCAPES)}</r>')
            else:
                self._parts.setdefault(tag, []).append(text)

    def _count_expansion(self, size: int) -> None:
        """A batch comes of at most 2 MiB of the file, so only entities can make it this large."""
        self._batch_size += size
        if self._batch_size > MAX_TEXT:
            raise past_limit(f"Entities expand a part of the file to over {MAX_TEXT >> 20} MiB")

    def _toggle_cdata(self) -> None:
        self._in_cdata = not self._in_cdata

    def _remember(self, *names: str) -> None:
        self._names.update(names)
        if len(self._names) > MAX_NAMES:
            raise past_limit(f"The XML has over {MAX_NAMES:,} different names")

    def _entity(self, name: str, is_parameter: bool, value: str | None, *_: str | None) -> None:
        if value is None:
            raise RefusedFileError(
                f"The XML declares the external entity {name!r}. No external entity is ever read."
            )
        if is_parameter or len(value) > MAX_ENTITY_LENGTH or _NESTED_ENTITY.search(value):
            raise RefusedFileError(
                f"The XML entity {name!r} is past the limit. An entity may hold up to "
                f"{MAX_ENTITY_LENGTH} characters of text, with no markup and no other entity."
            )
        self._remember(f"&{name}")


def past_limit(what: str) -> RefusedFileError:
    return RefusedFileError(f"{what}, which is the limit.")


def _refuse_dtd(*_: object) -> NoReturn:
    raise RefusedFileError(
        "The XML depends on a DTD, and no DTD is ever read. The XML that is read is 3GPP "
        "performance data (TS 32.435 or TS 28.532), which needs no DOCTYPE."
    )
