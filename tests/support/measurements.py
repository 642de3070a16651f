"""3GPP performance files of any size, and the plain lxml loop that the reader is held against."""

import random
from datetime import datetime, timedelta
from pathlib import Path

from lxml import etree

FORMS = ("list", "indexed")
NAMESPACE = "http://www.3gpp.org/ftp/specs/archive/32_series/32.435#measCollec"
_OBJECTS_IN_BLOCK = 1000


def write_file(path: Path, objects: int, counters: int, form: str) -> None:
    """One period with `objects` times `counters` readings. `form` is "list", or else p-indexed."""
    chance = random.Random(1)

    def spelt(cells: list[str], whole: str, each: str) -> str:
        if form == "list":
            return f"    <{whole}>{' '.join(cells)}</{whole}>\n"
        return "".join(f'    <{each} p="{p}">{cell}</{each}>\n' for p, cell in enumerate(cells, 1))

    with open(path, "w") as file:
        file.write(
            f'<?xml version="1.0" encoding="UTF-8"?>\n<measCollecFile xmlns="{NAMESPACE}">\n'
            '<fileHeader fileFormatVersion="32.435 V10.0"/>\n'
            '<measData>\n<managedElement localDn="ManagedElement=1"/>\n'
        )
        for first in range(0, objects, _OBJECTS_IN_BLOCK):
            file.write(
                '<measInfo measInfoId="cells">\n'
                '  <granPeriod duration="PT900S" endTime="2026-03-02T10:15:00+00:00"/>\n'
            )
            file.write(spelt([f"pmCounter{n}" for n in range(counters)], "measTypes", "measType"))
            for cell in range(first, min(first + _OBJECTS_IN_BLOCK, objects)):
                values = [str(chance.getrandbits(4 + n % 24)) for n in range(counters)]
                file.write(f'  <measValue measObjLdn="ENodeBFunction=1,EUtranCell={cell}">\n')
                file.write(spelt(values, "measResults", "r") + "  </measValue>\n")
            file.write("</measInfo>\n")
        file.write("</measData>\n</measCollecFile>\n")


def plain_loop(path: Path) -> list[tuple[datetime, str, str, float]]:
    """Each reading's time, resource, metric and value, as a short script would get them."""
    readings, node, start, names = [], None, None, {}
    tags = ("managedElement", "measEntity", "granPeriod", "measType", "measTypes", "measValue")
    for _, element in etree.iterparse(str(path), tag=[f"{{*}}{tag}" for tag in tags]):
        space, _, tag = element.tag.rpartition("}")
        if tag == "measValue":
            resource = f"{node},{element.get('measObjLdn')}"
            listed = element.findtext(f"{space}}}measResults")
            if listed is None:
                rows = element.iterchildren(f"{space}}}r")
                cells = [(names[r.get("p")], r.text) for r in rows]
            else:
                cells = zip(names.values(), listed.split(), strict=True)
            for name, text in cells:
                if not text or text in ("NIL", "NULL"):
                    continue
                if "," in text:
                    for at, part in enumerate(text.split(",")):
                        readings.append((start, resource, f"{name}.{at}", float(part)))
                else:
                    readings.append((start, resource, name, float(text)))
            element.clear()
        elif tag == "measType":
            names[element.get("p")] = element.text
        elif tag == "measTypes":
            names = {str(p): name for p, name in enumerate(element.text.split(), 1)}
        elif tag == "granPeriod":
            length = timedelta(seconds=int(element.get("duration")[2:-1]))
            start, names = datetime.fromisoformat(element.get("endTime")) - length, {}
        else:
            node = element.get("localDn")
    return readings
