"""The notes in failed/, which show that input was set aside, whichever process did it."""

import os
from contextlib import suppress
from pathlib import Path

from channel.spool.commit import Identity, identity
from channel.spool.home import Home

REFUSED, REJECTS = ".error.txt", ".rejects.csv"


def notes(home: Home) -> dict[tuple[Path, Identity], str]:
    """Each note as it now is, here and at the sites, with the component that takes in its files."""
    homes = {site.parent.name: Home(site) for site in home.staging.glob("preaggregator.*/site")}
    found = {}
    for component, own in {"collector": home, **homes}.items():
        for folder, _, names in os.walk(own.failed):
            for path in (Path(folder, name) for name in names if name.endswith((REFUSED, REJECTS))):
                with suppress(OSError):  # an operator may be clearing the folder
                    found[path, identity(path.lstat())] = component
    return found
