"""The notes in failed/ that say why a file was refused."""

import os
from collections.abc import Iterable
from pathlib import Path

from channel.intake.arrivals import Arrival


def clear_stale(failed: Path, found: Iterable[Arrival]) -> None:
    """Remove the notes of refused files that have left failed/ and are back in do/."""
    if not any(failed.iterdir()):
        return
    for arrival in found:
        path = f"{failed}/{arrival.relative}"
        # The reason goes last, so that a crash in between leaves the sign that both are stale.
        notes = f"{path}.rejects.csv", f"{path}.error.txt"
        if os.path.lexists(notes[1]) and not os.path.lexists(path):
            for note in notes:
                # A refused file may itself be named like a note.
                if os.path.lexists(note) and not os.path.lexists(f"{note}.error.txt"):
                    os.unlink(note)
