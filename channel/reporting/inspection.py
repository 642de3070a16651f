"""What a staged or stored file holds, and where it came from."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from channel.errors import ChannelError
from channel.spool import parcels
from channel.store.parquet import FOOTER_KEY, stated_in
from channel.units import NEVER, iso

_NAMED_SOURCES = 20


def is_ours(path: Path) -> bool:
    if parcels.is_staged(path):
        return True
    try:
        return FOOTER_KEY.encode() in (pq.read_metadata(path).metadata or {})
    except (pa.ArrowInvalid, OSError):
        return False


def describe(path: Path, rows: int) -> tuple[dict[str, str], pa.Table]:
    """Facts about one of the channel's own files, and its first rows."""
    if parcels.is_staged(path) and not parcels.is_intact(path):
        raise parcels.DamagedFileError(path)
    try:
        with pa.OSFile(str(path)) as source:
            file = pq.ParquetFile(source, page_checksum_verification=True)
            metadata = file.metadata
            about = stated_in(source, metadata)
            shown = [field.name for field in file.schema_arrow if field.type != pa.binary()]
            head = file.read_row_groups(range(min(metadata.num_row_groups, 1)), shown)[:rows]
    except (ValueError, OSError) as error:
        raise ChannelError(f"{path} is damaged: {error}") from error
    facts = {
        "holds": about["table"],
        "rows": f"{metadata.num_rows:,}",
        "format": str(about["format"]),
    }
    if groups := about["groups"]:
        first, last = min(group[2] for group in groups), max(group[3] for group in groups)
        facts["names"] = f"{groups[0][0]} to {groups[-1][1]}"
        if last < NEVER:
            facts["times"] = f"{iso(first)} to {iso(last)}"
    label = about["label"]
    facts |= {key: str(label[key]) for key in ("batch", "plan") if key in label}
    if sources := label.get("sources"):
        more = (
            f" and {len(sources) - _NAMED_SOURCES:,} more" if len(sources) > _NAMED_SOURCES else ""
        )
        facts["raw files"] = ", ".join(sources[:_NAMED_SOURCES]) + more
    return facts, head
