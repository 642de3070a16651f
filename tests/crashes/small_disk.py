"""A file system small enough to fill, mounted in a namespace that ends with the soak."""

import errno
import os
import shutil
import subprocess
import tempfile

SIZE = "256m"
_MOUNT = f'mount -t tmpfs -o size={SIZE} soak "$0" && exec "$@"'


def wrapper(folder):
    """What to put before a command for it to see a small disk at `folder`, or None if this user
    may not mount one, even in a user namespace."""
    for options in (["--mount"], ["--map-root-user", "--mount"]):
        words = ["unshare", *options, "sh", "-c", _MOUNT, str(folder)]
        if shutil.which("unshare"):
            trial = subprocess.run([*words, "true"], capture_output=True)
            if trial.returncode == 0:
                return words
    return None


def can_mount():
    with tempfile.TemporaryDirectory() as folder:
        return wrapper(folder) is not None


def fill(folder):
    """Take every free byte, in the file `filler`."""
    assert os.path.ismount(folder), f"{folder} is not a disk of its own"
    with open(folder / "filler", "ab", buffering=0) as filler:
        try:
            while True:
                filler.write(bytes(1 << 20))
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise


def free(folder):
    (folder / "filler").unlink()
