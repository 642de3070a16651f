"""Spoil a staged file while it waits."""

import fcntl


def spoil_one(rng, home, folder):
    """Gives the name of the file, or None if none is waiting in the folder just now."""
    work = home.staging / ".work"
    with open(work / "commit.lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        found = sorted(folder.glob("*.parquet"))
        # A file that a journal names may have been used already.
        if not found or (work / "journal.json").exists():
            return None
        path = rng.choice(found)
        content = _spoiled(rng, path.read_bytes())
        # A change in place to a file with two names would be damage to the other one too.
        if path.stat().st_nlink > 1 or rng.random() < 0.5:
            path.unlink()
        path.write_bytes(content)
    return path.name


def _spoiled(rng, content):
    at = rng.randrange(len(content))
    flipped = content[:at] + bytes([content[at] ^ 1 << rng.randrange(8)]) + content[at + 1 :]
    return rng.choice([flipped, flipped, content[:at], bytes(len(content)), b""])
