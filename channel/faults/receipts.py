"""What the collector put in each batch, kept apart from the batch until the dldr is past it.

A receipt is staging/.receipts/BATCH-ofN.json, for a batch cut into N parcels: a line with the
XXH3-64 of the rest, and then JSON.
"""

import json
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

import xxhash

from channel.spool.commit import Commit
from channel.spool.home import Home
from channel.spool.parcels import Shard

_NAME = re.compile(r"(\d+)-of(\d+)\.json")


class Receipt(NamedTuple):
    label: dict[str, Any]  # the first subchannel's, which has the ledger
    files: list[tuple[str, str]]  # for each of its entries: the path below do/, and below done/
    horizon: int  # readings before this were set aside
    piece: int  # which of a big file's batches this is
    readings: int

    def label_for(self, shard: Shard) -> dict[str, Any]:
        return self.label if shard.number == 1 else self.label | {"ledger": []}


def keep(commit: Commit, receipt: Receipt, subchannels: int) -> None:
    body = json.dumps(receipt).encode()
    path = _path(commit.home, receipt.label["batch"], subchannels)
    commit.put_bytes(_sum(body) + b"\n" + body, path)


def read(home: Home, batch: int, subchannels: int) -> Receipt | None:
    """None if it is gone or damaged."""
    try:
        checksum, _, body = _path(home, batch, subchannels).read_bytes().partition(b"\n")
    except FileNotFoundError:
        return None
    return Receipt(*json.loads(body)) if checksum == _sum(body) else None


def listed(home: Home) -> dict[int, int]:
    """The batches that are on their way, each with its number of subchannels."""
    names = os.listdir(home.receipts) if home.receipts.is_dir() else []
    return {int(found[1]): int(found[2]) for found in map(_NAME.fullmatch, names) if found}


def discard(home: Home, through: int) -> None:
    for batch, subchannels in listed(home).items():
        if batch <= through:
            _path(home, batch, subchannels).unlink(missing_ok=True)


def _path(home: Home, batch: int, subchannels: int) -> Path:
    return home.receipts / f"{batch:010d}-of{subchannels}.json"


def _sum(body: bytes) -> bytes:
    return xxhash.xxh3_64_hexdigest(body).encode()
