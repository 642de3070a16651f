"""A report as files."""

import re
import tempfile
from base64 import b64encode
from pathlib import Path

from channel.schedules.edition import Edition
from channel.schedules.page import page


def files_of(edition: Edition) -> dict[str, bytes]:
    """By name: one page, or a CSV file for each section."""
    # With its offset, a time that the clock shows twice makes two names.
    stem = f"{edition.report.name}-{edition.due:%Y-%m-%dT%H%M%z}"
    if edition.report.format == "html":
        html = page(edition, lambda image: f"data:image/png;base64,{b64encode(image).decode()}")
        return {f"{stem}.html": html.encode()}
    from channel.reports import write_csv

    files = {}
    with tempfile.TemporaryDirectory() as folder:
        for number, part in enumerate(edition.parts, 1):
            words = re.findall(r"[a-z0-9]+", part.title.lower()[:60])
            write_csv(part.rows, path := Path(folder, f"{number}.csv"))
            files["-".join([stem, str(number), *words]) + ".csv"] = path.read_bytes()
    return files
