"""The folders and small files through which a site and the centre talk.

At the site, in `staging/preaggregator.NAME/`:

    do/plan.parquet   the centre's newest plan
    do/receipt.json   what the centre has loaded or refused, and the replays that it asks for
    output/           summaries that the centre has not acknowledged
    done/             those that it has
    report.json       the latest statistics
    site/             a channel's home, with the site's readings

At the centre, in `staging/summaries/NAME/`: summaries in `do/`, those that the collector has given
a place among the batches in `output/`, and a copy of `report.json`.
"""

import json
from pathlib import Path
from typing import Any

from channel.spool.home import Home, Trays

PLAN = "do/plan.parquet"
RECEIPT = "do/receipt.json"
REPORT = "report.json"

# The ldr's record: `reported` (each source's newest reading), and for each of the `sites` the last
# summary it has dealt with (`through`) and the recent ones of those that it `refused`.
SOURCES = "sources"


def at_site(home: Home, name: str) -> Trays:
    return home.trays(f"preaggregator.{name}")


def site_home(home: Home, name: str) -> Home:
    return Home(at_site(home, name).root / "site")


def at_centre(home: Home, name: str) -> Trays:
    return home.trays(f"summaries/{name}")


def receipt(home: Home, name: str) -> dict[str, Any]:
    """What the centre has to tell a site. Call this inside `observe`."""
    dealt = home.memory(SOURCES).get("sites", {}).get(name, {"through": 0, "refused": []})
    return {**dealt, "replays": home.memory("collector").get("replays", [])}


def last_taken(home: Home, name: str) -> int:
    """The last summary that the collector has taken. Later ones are still to be fetched."""
    number: int = home.memory("collector").get("summaries", {}).get(name, 0)
    return number


def read(path: Path) -> dict[str, Any]:
    try:
        content: dict[str, Any] = json.loads(path.read_bytes())
    except FileNotFoundError:
        return {}
    return content
